/* Writes a model in LLVM's assembly language, for Polly to read: the loops of the source, and each statement's domain
 * and accesses. From C, Polly would see the dimensions of an array only after passes that also reshape the loops.
 *
 * Arithmetic does not matter to a schedule, so a statement writes the float sum of its reads. An access counts whatever
 * its guard is, and a dimension with an index that Polly cannot follow is left out. Both can only add dependences. */
#include "polyhedral/scheduler/parts.h"

struct printer {
    struct model *m;
    struct polly_source *source;
    struct text body;
    const struct model_statement *s;
    int values;
    const char *counters[DEEPEST_NEST]; /* of the open loops */
    uint32_t *left_out;                 /* by the id of an array's source: its dimensions */
};

/* ---- Terms ---- */

static bool polly_follows(const struct term *index)
{
    bool follows = !index->coords || index->kind == TERM_COORD || (solver_understands(index) && index->op != OP_SELECT);
    for (int i = 0; follows && index->coords && i < index->count; i++)
        follows = polly_follows(index->args[i]);
    return follows;
}

/* Returns the name of its result. */
static const char *print_value(struct printer *p, const char *instruction)
{
    const char *name = arena_format(p->body.arena, "%%v%d", p->values++);
    text_format(&p->body, "%s = %s\n", name, instruction);
    return name;
}

static const char *print_binary(struct printer *p, const char *operation, const char *a, const char *b)
{
    return print_value(p, arena_format(p->body.arena, "%s %s, %s", operation, a, b));
}

static const char *number(struct printer *p, int64_t value)
{
    return arena_format(p->body.arena, "%lld", (long long)value);
}

static const char *size_name(struct printer *p, struct term *size)
{
    term_list *sizes = &p->source->sizes;
    int at = 0;
    while (at < sizes->count && sizes->at[at] != size)
        at++;
    if (at == sizes->count)
        VEC_PUSH(p->body.arena, *sizes, size);
    return arena_format(p->body.arena, "%%size%d", at);
}

/* LLVM rounds towards zero, so the dividend is first raised by a multiple of the divisor until it is never negative. */
static const char *print_division(struct printer *p, const struct term *term, const char *dividend)
{
    struct range range;
    int64_t divisor = (int64_t)term->args[1]->value;
    solver_range(p->m->solver, term->args[0], p->s->domain, &range);
    int64_t raise = ceil_div((int64_t)MIN(MAX(-range.lo, 0), INT32_MAX), divisor);
    const char *raised = print_binary(p, "add nsw i64", dividend, number(p, raise * divisor));
    const char *result = print_binary(p, term->op == OP_DIV ? "sdiv i64" : "srem i64", raised, number(p, divisor));
    return term->op == OP_DIV ? print_binary(p, "sub nsw i64", result, number(p, raise)) : result;
}

static const char *print_index(struct printer *p, struct term *term)
{
    if (term->kind == TERM_CONST)
        return number(p, (int64_t)term->value);
    if (term->kind == TERM_COORD)
        return print_binary(p, "add nsw i64", p->counters[term->index],
                            number(p, p->source->origins[p->s->id][term->index]));
    if (!solver_understands(term) || term->op == OP_SELECT)
        return size_name(p, term);
    const char *a = print_index(p, term->args[0]);
    if (term->op == OP_NEG)
        return print_binary(p, "sub nsw i64", "0", a);
    if (term->op == OP_DIV || term->op == OP_MOD)
        return print_division(p, term, a);
    const char *b = print_index(p, term->args[1]);
    if (term->op != OP_MIN && term->op != OP_MAX)
        return print_binary(p,
                            term->op == OP_ADD   ? "add nsw i64"
                            : term->op == OP_SUB ? "sub nsw i64"
                                                 : "mul nsw i64",
                            a, b);
    const char *is_first = print_binary(p, term->op == OP_MIN ? "icmp slt i64" : "icmp sgt i64", a, b);
    return print_value(p, arena_format(p->body.arena, "select i1 %s, i64 %s, i64 %s", is_first, a, b));
}

/* Polly reads no negation, so that goes into the comparisons. */
static const char *print_condition(struct printer *p, struct term *term, bool is_negated)
{
    static const char *const TESTS[][2] = {[OP_EQ] = {"icmp eq i64", "icmp ne i64"},
                                           [OP_NE] = {"icmp ne i64", "icmp eq i64"},
                                           [OP_LT] = {"icmp slt i64", "icmp sge i64"},
                                           [OP_LE] = {"icmp sle i64", "icmp sgt i64"},
                                           [OP_AND] = {"and i1", "or i1"},
                                           [OP_OR] = {"or i1", "and i1"}};
    if (term->kind == TERM_CONST)
        return (term->value != 0) != is_negated ? "true" : "false";
    if (term->op == OP_NOT)
        return print_condition(p, term->args[0], !is_negated);
    const char *operands[2];
    for (int i = 0; i < 2; i++)
        operands[i] = term->op == OP_AND || term->op == OP_OR ? print_condition(p, term->args[i], is_negated)
                                                              : print_index(p, term->args[i]);
    return print_binary(p, TESTS[term->op][is_negated], operands[0], operands[1]);
}

/* ---- Statements ---- */

/* Polly is told to trust that indices are within bounds, so the extents only keep the dimensions apart. */
static const char *array_type(struct printer *p, const struct model_array *array)
{
    const char *type = "float";
    for (int d = __builtin_popcount(p->left_out[array->source->id]); d < array->rank; d++)
        type = arena_format(p->body.arena, "[2 x %s]", type);
    return type;
}

static const char *print_address(struct printer *p, const struct model_access *access)
{
    const struct model_array *array = access->array;
    const char *type = array_type(p, array);
    struct text address = {.arena = p->body.arena};
    text_format(&address, "getelementptr %s, %s* @array%d, i64 0", type, type, array->source->id);
    for (int d = array->rank - 1; d >= 0; d--)
        if (!(p->left_out[array->source->id] >> d & 1))
            text_format(&address, ", i64 %s", print_index(p, access->indices[d]));
    return print_value(p, address.data);
}

static void print_statement(struct printer *p, const struct model_statement *s)
{
    struct solver *solver = p->m->solver;
    p->s = s;
    /* In isl's spelling the domain has no selects. */
    struct term *domain = solver_condition(solver, isl_set_copy(s->instances),
                                           solver_points(solver, term_truth(p->m->t, true), s->depth));
    const char *runs = print_condition(p, domain, false), *sum = "1.0";
    text_format(&p->body, "br i1 %s, label %%s%d, label %%after%d\ns%d:\n", runs, s->id, s->id, s->id);
    VEC_EACH(read, s->reads)
        sum =
            print_binary(p, "fadd float", sum,
                         print_value(p, arena_format(p->body.arena, "load float, float* %s", print_address(p, read))));
    VEC_EACH(write, s->writes)
        text_format(&p->body, "store float %s, float* %s\n", sum, print_address(p, write));
    /* Polly drops a statement that writes nothing, such as one that only checks values. */
    if (!s->writes.count)
        text_format(&p->body, "store float %s, float* @checked\n", sum);
    text_format(&p->body, "br label %%after%d\nafter%d:\n", s->id, s->id);
}

/* A loop runs up to `end`, of which nothing is known, so the statements' domains alone bound it. */
static void open_loop(struct printer *p, int depth)
{
    const char *i = p->counters[depth] = arena_format(p->body.arena, "%%i%d", p->values++);
    text_format(&p->body, "br label %s.start\n%s.start:\nbr label %s.body\n%s.body:\n", i, i + 1, i, i + 1);
    text_format(&p->body, "%s = phi i64 [0, %s.start], [%s.next, %s.latch]\n", i, i, i, i);
}

static void close_loop(struct printer *p, int depth)
{
    const char *i = p->counters[depth];
    text_format(&p->body, "br label %s.latch\n%s.latch:\n%s.next = add nsw i64 %s, 1\n", i, i + 1, i, i);
    text_format(&p->body, "%s.more = icmp slt i64 %s.next, %%end\n", i, i);
    text_format(&p->body, "br i1 %s.more, label %s.body, label %s.exit\n%s.exit:\n", i, i, i, i + 1);
}

static void print_loops(struct printer *p)
{
    int open = 0;
    VEC_EACH(s, p->m->statements) {
        for (int common = s_at ? model_common_loops(p->m->statements.at[s_at - 1], s) : 0; open > common;)
            close_loop(p, --open);
        while (open < s->depth)
            open_loop(p, open++);
        print_statement(p, s);
    }
    while (open > 0)
        close_loop(p, --open);
}

/* ---- The function ---- */

static void find_origins(struct model *m, struct polly_source *source)
{
    source->origins = NEW_ARRAY(m->pl->arena, int64_t *, m->statements.count);
    VEC_EACH(s, m->statements)
        source->origins[s->id] = NEW_ARRAY(m->pl->arena, int64_t, DEEPEST_NEST);
    VEC_EACH(s, m->statements)
        for (int d = 0; d < s->depth; d++) {
            int64_t least = (int64_t)solver_span(m->solver, isl_set_copy(s->instances), d).lo;
            VEC_EACH(other, m->statements)
                if (model_common_loops(s, other) > d)
                    source->origins[other->id][d] = MIN(source->origins[other->id][d], least);
        }
}

static void leave_out_dimensions(struct printer *p)
{
    p->left_out = NEW_ARRAY(p->body.arena, uint32_t, p->m->pl->statement_count);
    VEC_EACH(s, p->m->statements)
        for (int i = 0; i < access_count(s); i++) {
            const struct model_access *access = access_at(s, i);
            for (int d = 0; d < access->array->rank; d++)
                if (!model_is_affine(p->m, access->indices[d]) || !polly_follows(access->indices[d]))
                    p->left_out[access->array->source->id] |= 1U << d;
        }
}

struct polly_source polly_source_of(struct model *m)
{
    struct polly_source source = {0};
    struct printer p = {.m = m, .source = &source, .body = {.arena = m->pl->arena}};
    struct text text = {.arena = m->pl->arena};
    find_origins(m, &source);
    leave_out_dimensions(&p);
    print_loops(&p);
    VEC_EACH(array, m->arrays)
        text_format(&text, "@array%d = external global %s\n", array->source->id, array_type(&p, array));
    text_format(&text, "@checked = external global float\ndefine void @nest(i64 %%end");
    for (int i = 0; i < source.sizes.count; i++)
        text_format(&text, ", i64 %%size%d", i);
    /* The test makes all the statements one region. */
    text_format(&text, ") {\nentry:\nbr label %%test\ntest:\n%%runs = icmp sgt i64 %%end, 0\n");
    text_format(&text, "br i1 %%runs, label %%all, label %%exit\nall:\n%sbr label %%exit\nexit:\nret void\n}\n",
                p.body.data);
    source.text = text.data;
    return source;
}
