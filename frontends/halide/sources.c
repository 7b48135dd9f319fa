/* The importer's C++, which is compiled when a generator first needs it. */
#include "frontends/halide/import.h"

EMBED(halide_importer_text, "frontends/halide/importer.cpp");
EMBED(halide_program_text, "frontends/halide/program.hpp");
EMBED(halide_lower_text, "frontends/halide/lower.hpp");
EMBED(halide_describe_text, "frontends/halide/describe.hpp");
EMBED(halide_versions_text, "frontends/halide/versions.hpp");
EMBED(halide_judge_text, "frontends/halide/judge.hpp");

const struct halide_source *halide_importer_sources(struct arena *arena)
{
    const struct halide_source sources[] = {
        {"importer.cpp", halide_importer_text},
        {"program.hpp", halide_program_text},
        {"lower.hpp", halide_lower_text},
        {"describe.hpp", halide_describe_text},
        {"Halide.h", halide_versions_text},
        {"judge.hpp", halide_judge_text},
        {NULL, NULL},
    };
    return arena_copy(arena, sources, sizeof sources);
}
