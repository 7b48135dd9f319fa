/* Adds up a design's area, by source line. */
#include "autotune/area.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct share {
    struct location where;
    const char *name;
    struct amount amount;
    int order;
};

struct survey {
    struct arena *arena;
    const struct device *device;
    VEC(struct share) shares;
    struct map known; /* from a line or a name to its share's number */
};

static void add_share(struct survey *survey, const struct section *section, struct amount amount)
{
    struct arena *arena = survey->arena;
    const char *name = section->comment ? section->comment : section->prefix ? section->prefix : "Ports";
    const char *key = section->where.file ? arena_format(arena, "%s:%d", section->where.file, section->where.line) : name;
    if (amount.on_chip_bits + amount.luts + amount.ffs + amount.dsps + amount.brams == 0)
        return;
    void **slot = map_slot(arena, &survey->known, key, strlen(key));
    if (!*slot) {
        *slot = arena_copy(arena, &survey->shares.count, sizeof(int));
        VEC_PUSH(arena, survey->shares, {.where = section->where, .name = name, .order = survey->shares.count});
    }
    amount_add(&survey->shares.at[*(int *)*slot].amount, amount);
}

static void add_memories(const struct gates *g)
{
    int *read_ports = NEW_ARRAY(g->arena, int, g->module->memories.count);
    VEC_EACH(net, g->module->live)
        if (net->op == NET_READ)
            read_ports[net->memory->id]++;
    VEC_EACH(memory, g->module->memories) {
        if (!memory->is_live)
            continue;
        struct amount amount =
            memory_amount(g->family, memory->width, memory->depth, read_ports[memory->id], !memory->writers.count);
        amount.on_chip_bits = (double)memory->width * (double)memory->depth;
        amount_add(&g->sections[memory->section], amount);
    }
}

static void survey_module(struct survey *survey, const struct module *module)
{
    struct gates g = {.arena = survey->arena,
                      .family = family_of(survey->device),
                      .device = survey->device,
                      .module = module,
                      .sections = NEW_ARRAY(survey->arena, struct amount, module->sections.count)};
    gates_of_module(&g);
    map_gates(&g);
    add_memories(&g);
    VEC_EACH(instance, module->instances) {
        if (instance->is_live && instance->inner)
            survey_module(survey, instance->inner);
        else if (instance->is_live)
            amount_add(&g.sections[instance->section], block_amount(g.family, instance));
    }
    VEC_EACH(section, module->sections)
        add_share(survey, &section, g.sections[section_at]);
}

static int by_line(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    if (!a->where.file || !b->where.file)
        return a->where.file ? -1 : b->where.file ? 1 : a->order - b->order;
    int files = strcmp(a->where.file, b->where.file);
    return files ? files : a->where.line - b->where.line;
}

struct area_estimate estimate_area(const struct design *design)
{
    struct survey survey = {.arena = arena_new(), .device = design->options.device};
    struct area_estimate estimate = {0};
    struct area *total = &estimate.total;
    survey_module(&survey, design->top);
    if (survey.shares.count)
        qsort(survey.shares.at, (size_t)survey.shares.count, sizeof(struct share), by_line);
    VEC_EACH(share, survey.shares) {
        struct amount a = share.amount;
        struct area area = {llround(a.on_chip_bits), llround(a.luts), llround(a.ffs), llround(a.dsps), llround(a.brams)};
        VEC_PUSH(design->arena, estimate.parts, {share.where, share.name, area});
        *total = (struct area){total->on_chip_bits + area.on_chip_bits, total->luts + area.luts, total->ffs + area.ffs,
                               total->dsps + area.dsps, total->brams + area.brams};
    }
    arena_free(survey.arena);
    return estimate;
}
