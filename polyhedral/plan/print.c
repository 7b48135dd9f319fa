/* Prints terms and plans for people. */
#include "polyhedral/plan/plan.h"

/* Terms share their parts, so in full they can be endless. */
enum { LONGEST_TERM = 400 };
enum { INDENT = 2 };

struct printer {
    struct text text;
    const struct statement *s;
    const struct stage *stage;
};

const char *dim_spelling(const struct dim *dim)
{
    return dim->is_rvar ? dim->rvar->name : dim->name;
}

static void print_term(struct printer *p, const struct term *term, bool is_operand);

static void print_call(struct printer *p, const char *name, const struct term *term)
{
    text_format(&p->text, "%s(", name);
    for (int i = 0; i < term->count; i++) {
        text_format(&p->text, "%s", i ? ", " : "");
        print_term(p, term->args[i], false);
    }
    text_format(&p->text, ")");
}

static bool binds_as_tightly_as_sum(const struct term *term)
{
    return term->kind == TERM_OP && term->op >= OP_ADD && term->op <= OP_MOD;
}

static void print_operator(struct printer *p, const struct term *term, bool is_operand)
{
    int64_t number = 0;
    if (!op_is_infix(term->op) || term->count != 2) {
        print_call(p, term->op == OP_CAST ? type_name(p->text.arena, term->type) : op_name(term->op), term);
        return;
    }
    if (term->op == OP_MUL && term->type.kind == SL_INT && term_is_number(term->args[1], &number) && number == -1) {
        text_format(&p->text, "-");
        print_term(p, term->args[0], true);
        return;
    }
    text_format(&p->text, "%s", is_operand ? "(" : "");
    print_term(p, term->args[0], term->op != OP_ADD || !binds_as_tightly_as_sum(term->args[0]));
    if (term->op == OP_ADD && term->type.kind == SL_INT && term_is_number(term->args[1], &number) && number < 0)
        text_format(&p->text, " - %llu", 0ULL - (unsigned long long)number);
    else {
        text_format(&p->text, " %s ", op_name(term->op));
        print_term(p, term->args[1], true);
    }
    text_format(&p->text, "%s", is_operand ? ")" : "");
}

static void print_leaf(struct printer *p, const struct term *term)
{
    if (term->kind == TERM_CONST && term->type.kind == SL_FLOAT)
        text_format(&p->text, "%.9g", value_real(term->type, term->value));
    else if (term->kind == TERM_CONST)
        text_wide(&p->text, value_number(term->type, term->value));
    else if (term->kind == TERM_COORD && p->s)
        text_format(&p->text, "%s", dim_spelling(&p->s->dims[term->index]));
    else if (term->kind == TERM_LOOP && p->stage)
        text_format(&p->text, "#%s", p->stage->loops[term->index].name);
    else if (term->kind == TERM_SCALAR)
        text_format(&p->text, "%s", term->scalar->name);
    else
        text_format(&p->text, "%s%d",
                    term->kind == TERM_TILE      ? "tile"
                    : term->kind == TERM_PARTIAL ? "partial"
                                                 : "#",
                    term->index);
}

static void print_term(struct printer *p, const struct term *term, bool is_operand)
{
    if (p->text.length > LONGEST_TERM)
        text_format(&p->text, "...");
    else if (term->kind == TERM_OP)
        print_operator(p, term, is_operand);
    else if (term->kind == TERM_READ) {
        print_call(p, term->source->name, term);
        if (term->source->value_count > 1)
            text_format(&p->text, "[%d]", term->index);
    } else if (term->kind == TERM_BOUNDARY && term->index != BOUNDARY_NONE && term->index != BOUNDARY_CONSTANT)
        print_call(p, "boundary", term);
    else if (term->kind == TERM_CHOICE)
        print_call(p, "approximate", term);
    else if (term->count)
        print_term(p, term->args[0], is_operand);
    else
        print_leaf(p, term);
}

static const char *text_in(struct arena *arena, const struct statement *s, const struct stage *stage,
                           const struct term *term)
{
    struct printer p = {.text = {.arena = arena}, .s = s, .stage = stage};
    print_term(&p, term, false);
    return text_string(&p.text);
}

const char *term_text(struct arena *arena, const struct statement *s, const struct term *term)
{
    return text_in(arena, s, s ? s->schedule.stage : NULL, term);
}

static void print_pick(struct text *text, const struct statement *s, const struct pick *pick)
{
    static const char *const SPECIAL[] = {[-TAP_FILL] = "fill", [-TAP_FIRST] = "first", [-TAP_LAST] = "last"};
    VEC_EACH(choice, pick->choices) {
        if (choice.condition)
            text_format(text, "%s ? ", term_text(text->arena, s, choice.condition));
        if (choice.tap < 0)
            text_format(text, "%s", SPECIAL[-choice.tap]);
        else
            text_format(text, "%lld", (long long)choice.tap);
        if (choice.lane)
            text_format(text, " lane %d", choice.lane);
        text_format(text, "%s", choice.condition ? " : " : "");
    }
}

static void print_windows(struct text *text, const struct statement *s, int indent)
{
    VEC_EACH(read, s->reads) {
        const struct window_read *window = statement_window(s, read);
        if (!window || !s->schedule.stage)
            continue;
        text_format(text, "%*s%s at distance (", indent, "", term_text(text->arena, s, read));
        for (int loop = 0; loop < s->schedule.stage->loop_count; loop++) {
            print_pick(text, s, window->picks[loop][0]);
            text_format(text, "%s", loop + 1 < s->schedule.stage->loop_count ? ", " : ")\n");
        }
    }
}

static void print_array(struct text *text, const struct plan_array *array, int indent)
{
    text_format(text, "%*sarray %s of %d x (", indent, "", array->values->name, array->copies);
    for (int d = 0; d < array->values->rank; d++) {
        const struct array_dim *dim = &array->dims[d];
        text_format(text, "%s%lld words%s in %d banks", d ? ", " : "", (long long)dim->words,
                    dim->is_folded ? " folded" : "", dim->banks);
    }
    text_format(text, "): %s\n", array->reason);
}

static void print_dim(struct text *text, struct terms *terms, const struct statement *s, int d, int indent)
{
    struct arena *arena = text->arena;
    const struct dim *dim = &s->dims[d];
    text_format(text, "%*s%s", indent, "", dim_spelling(dim));
    if (dim->lo)
        text_format(text, " from %s to %s", term_text(arena, s, dim_first(dim)), term_text(arena, s, dim_last(dim)));
    if (dim->lanes > 1)
        text_format(text, ", %d lanes", dim->lanes);
    if (s->schedule.axes) {
        const struct term *active = s->schedule.axes[statement_loop(s, d)].active;
        text_format(text, ": %s", term_text(arena, s, statement_coordinate(terms, s, d, 0)));
        if (active->kind != TERM_CONST)
            text_format(text, " when %s", term_text(arena, s, active));
    }
    text_format(text, "\n");
}

/* The dimensions are in the order of their loops, innermost first, once that is chosen. */
static void print_statement(struct text *text, struct terms *terms, const struct statement *s, int indent)
{
    static const char *const KINDS[] = {"table", "input", "output", "map", "reduce", "updated", "scatter"};
    struct arena *arena = text->arena;
    const struct axis *axes = s->schedule.axes;
    text_format(text, "%*s%s %s, %d bits\n", indent, "", KINDS[s->kind], s->name,
                statement_bits(s->target ? s->target : s));
    indent += INDENT;
    for (int i = 0; i < s->dim_count; i++)
        print_dim(text, terms, s, s->schedule.steps_wanted ? s->schedule.order[i] : i, indent);
    int loop_count = axes && s->schedule.stage ? s->schedule.stage->loop_count : 0;
    for (int loop = 0; loop < loop_count; loop++)
        if (axes[loop].dim < 0)
            text_format(text, "%*sonly when %s\n", indent, "", term_text(arena, s, axes[loop].active));
    if (s->schedule.cadence.spacing > 1)
        text_format(text, "%*sat most once in %lld steps\n", indent, "", (long long)s->schedule.cadence.spacing);
    for (int i = 0; s->values && i < s->value_count; i++)
        text_format(text, "%*s= %s\n", indent, "", term_text(arena, s, s->values[i]));
    VEC_EACH(tally, s->tallies)
        text_format(text, "%*scounts %s when %s\n", indent, "", tally.site ? tally.site->text : "the choice",
                    term_text(arena, s, tally.guard));
    print_windows(text, s, indent);
}

static void print_stage(struct text *text, struct terms *terms, const struct phase *phase, const struct stage *stage,
                        int indent)
{
    text_format(text, "%*sstage %d %s%s:", indent, "", stage->id, stage->name,
                stage->depth < phase->depth ? ", once a tile" : "");
    for (int l = stage->loop_count - 1; l >= 0 && stage->loops[l].last; l--)
        text_format(text, " for %s to %s", stage->loops[l].name, term_text(text->arena, NULL, stage->loops[l].last));
    text_format(text, "\n");
    if (stage_interval(stage) > 1)
        text_format(text, "%*sa step every %d clocks\n", indent + INDENT, "", stage_interval(stage));
    if (stage->pace.turns)
        text_format(text, "%*sa step waits for turn %s of %d\n", indent + INDENT, "",
                    text_in(text->arena, NULL, stage, stage->pace.turn), stage->pace.turns);
    VEC_EACH(wait, stage->waits)
        text_format(text, "%*swaits until stage %d is at %s of %lld\n", indent + INDENT, "", wait.on->id,
                    text_in(text->arena, NULL, stage, wait.need), (long long)wait_period(&wait));
    VEC_EACH(s, stage->statements)
        print_statement(text, terms, s, indent + INDENT);
}

static void print_phase(struct text *text, struct terms *terms, const struct phase *phase, int indent)
{
    text_format(text, "%*sphase %s, %d %s:\n", indent, "", phase->name, phase->copies,
                phase->copies > 1 ? "copies" : "copy");
    VEC_EACH(s, phase->statements)
        if (!s->schedule.stage)
            print_statement(text, terms, s, indent + INDENT);
    VEC_EACH(array, phase->arrays)
        print_array(text, array, indent + INDENT);
    VEC_EACH(stage, phase->stages)
        print_stage(text, terms, phase, stage, indent + INDENT);
}

/* The loops inside a node, down to its first phase. */
static int loops_inside(const struct plan_node *node)
{
    return node->children.count ? (node->children.at[0]->kind == PLAN_LOOP) + loops_inside(node->children.at[0]) : 0;
}

static void print_node(struct text *text, struct terms *terms, const struct plan_node *node, int indent)
{
    if (node->kind == PLAN_PHASE)
        print_phase(text, terms, node->phase, indent);
    else if (node->kind == PLAN_SEQUENCE)
        text_format(text, "%*ssequence:\n", indent, "");
    else
        text_format(text, "%*sloop tile%d over %s to %s:\n", indent, "", loops_inside(node), node->loop->name,
                    term_text(text->arena, NULL, node->loop->last));
    VEC_EACH(child, node->children)
        print_node(text, terms, child, indent + INDENT);
}

void plan_print(struct text *text, const struct plan *plan)
{
    if (plan->algorithm->blocks.count) {
        nest_print(text, plan);
        return;
    }
    if (plan->refill)
        print_node(text, terms_new(text->arena, plan->terms), plan->refill->node, 0);
    print_node(text, terms_new(text->arena, plan->terms), plan->root, 0);
}
