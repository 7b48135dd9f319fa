/* sluice doctor. */
#include "cli/cli.h"

#include <string.h>

static const struct tool {
    const char *name, *version_option, *purpose;
    bool is_essential;
} tools[] = {
    {"cc", "--version", "compiles kernels", true},
    {"verilator", "--version", "sluice run", true},
    {"g++", "--version", "sluice run", true},
    {"yosys", "-V", "sluice synth", false},
    {"nextpnr-ice40", "--version", "sluice synth --device ice40-hx8k", false},
    {"clang-14", "--version", "--scheduler polly, --target cpu", false},
    {"opt-14", "--version", "--scheduler polly", false},
};

/* The first line with a digit in it, or NULL if the tool does not run. */
static const char *version_of(struct arena *arena, const struct tool *tool)
{
    struct diag quiet = {.arena = arena};
    struct tool_result result;
    if (!tool_run(arena, &quiet, (const char *[]){tool->name, tool->version_option, NULL}, NULL, &result) ||
        result.exit_status != 0)
        return NULL;
    const char *line = result.output + strcspn(result.output, "0123456789");
    while (line > result.output && line[-1] != '\n')
        line--;
    line += strspn(line, " ");
    return arena_format(arena, "%.*s", (int)strcspn(line, "\n"), line);
}

bool command_doctor(struct session *session)
{
    struct text packages = {.arena = session->arena};
    const char *essential = NULL;
    json_t *list = json_array();
    for (const struct tool *tool = tools; tool < tools + COUNT_OF(tools); tool++) {
        const char *version = version_of(session->arena, tool), *package = tool_package(tool->name);
        text_format(&session->listing, "%-14s %s\n%-14s for: %s\n", tool->name, version ? version : "MISSING", "",
                    tool->purpose);
        json_array_append_new(list, json_pack("{ss so ss ss}", "name", tool->name, "version",
                                              version ? json_of_text(session, version) : json_null(), "purpose",
                                              tool->purpose, "package", package));
        if (!version)
            text_format(&packages, " %s", package);
        if (!version && tool->is_essential && !essential)
            essential = tool->name;
    }
    json_object_set_new(session->json, "tools", list);
    if (!packages.length)
        return true;
    const char *remedy = arena_format(session->arena, "on Debian or Ubuntu: sudo apt-get install%s", packages.data);
    if (!essential) {
        text_format(&session->text, "to get the rest, %s\n", remedy);
        return true;
    }
    diag_report(session->diag, STATUS_FAILURE, NOWHERE, "%s is missing", essential);
    return diag_hint(session->diag, "%s", remedy);
}
