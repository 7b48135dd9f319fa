/* Reads of inputs that stay in external memory. An item hands its address to a cache, and takes the answer
 * GATHER_CLOCKS levels later. If that is late, the whole stage waits. Reads that lie close together are one request. */
#include "hls/operators/operators.h"
#include "hls/pipeliner/pipeliner.h"
#include "hls/stages/stages.h"

struct gather {
    struct lane *lane; /* of its first read, which has the lowest address */
    const struct term *read;
    struct cache_shape shape;
    struct common_unit *unit;
    struct net *answer, *elements; /* a wire of the top module, and the same in the graph */
};

static int word_elements(const struct lowering *l, const sl_func *func)
{
    return l->builder->design->options.bus_bits / 8 / type_bytes(func->types[0]);
}

/* The elements between neighbours along dimension d, if that is a constant below those of a bus word. Else 0. */
static int64_t short_stride(const struct lowering *l, const sl_func *func, int d)
{
    if (d == 0)
        return 1;
    const sl_expr *extent = func->extents[d - 1];
    int64_t stride = extent->op == OP_CONST ? short_stride(l, func, d - 1) * (int64_t)extent->value : 0;
    return stride < word_elements(l, func) ? stride : 0;
}

/* Where neighbours may share a request, an index must be right even outside the buffer. */
static struct term *index_of(const struct lane *lane, const struct term *read, int d)
{
    const struct lowering *l = lane->lowering;
    return short_stride(l, read->source->func, d) ? term_unconfined(l->builder->terms, read->args[d]) : read->args[d];
}

/* ---- Neighbours ---- */

static bool is_clamp(const struct term *term)
{
    return term->kind == TERM_OP && (term->op == OP_MIN || term->op == OP_MAX);
}

/* Bounds on a - b, for two terms of a lane that are one value, plus constants, under the same clamps. */
static bool clamped_gap(struct lane *lane, struct term *a, struct term *b, struct range *gap)
{
    struct terms *t = lane->lowering->builder->terms;
    int64_t distance = 0;
    if (!type_equal(a->type, TYPE_INDEX))
        return false;
    if (term_is_number(linear_term(t, linear_of(t, index_sub(t, a, b))), &distance)) {
        *gap = (struct range){distance, distance};
        return distance >= 0 && (!distance || net_range(lower_term(lane, b)).hi + distance <= INT32_MAX);
    }
    for (int swap = 0; swap < 2 && is_clamp(a) && is_clamp(b) && a->op == b->op; swap++) {
        struct range other;
        if (clamped_gap(lane, a->args[0], b->args[swap], gap) &&
            clamped_gap(lane, a->args[1], b->args[!swap], &other)) {
            *gap = range_union(*gap, other);
            return true;
        }
    }
    return false;
}

/* Bounds on how far the read's index lies beyond the gather's. */
static bool index_gap(const struct gather *gather, struct lane *lane, const struct term *read, int d, struct range *gap)
{
    struct terms *t = lane->lowering->builder->terms;
    struct term *own = index_of(lane, read, d), *first = index_of(gather->lane, gather->read, d);
    struct term *difference = index_sub(t, lane_control(lane, own), lane_control(gather->lane, first));
    int64_t distance = 0;
    if (lane != gather->lane && own->uses & USES_PARTIAL)
        return false;
    if (!term_is_number(linear_term(t, linear_of(t, difference)), &distance))
        return lane == gather->lane && clamped_gap(lane, own, first, gap);
    *gap = (struct range){distance, distance};
    return true;
}

/* The read's place in the gather's answer, or NULL if it lies too far away. */
static struct net *place_in(const struct gather *gather, struct lane *lane, const struct term *read)
{
    struct lowering *l = lane->lowering;
    struct module *g = l->graph;
    struct net *place = net_const(g, 0);
    if (read->source != gather->read->source || lane->statement != gather->lane->statement)
        return NULL;
    for (int d = 0; d < read->count; d++) {
        struct range gap;
        int64_t stride = short_stride(l, read->source->func, d);
        if (!index_gap(gather, lane, read, d, &gap) || (!stride && (gap.lo || gap.hi)))
            return NULL;
        struct net *beyond = gap.lo == gap.hi ? net_const(g, gap.lo)
                                              : net_assume(g,
                                                           net_sub(g, lower_term(lane, index_of(lane, read, d)),
                                                                   lower_term(lane, index_of(lane, gather->read, d))),
                                                           gap);
        place = net_add(g, place, net_mul(g, beyond, net_const(g, stride)));
    }
    return net_range(place).lo >= 0 && net_range(place).hi < word_elements(l, read->source->func) ? place : NULL;
}

/* ---- Requests ---- */

static const struct port *port_of(const struct builder *b, const struct statement *source)
{
    if (source->port)
        return b->ports[source->port->id];
    int at = 0;
    while (b->design->ports.at[at]->func != source->func)
        at++;
    return b->design->ports.at[at];
}

/* The product of the first `count` extents, as a net of the top module. A scratch buffer has its largest ones. */
static struct net *elements_within(struct builder *b, const struct statement *source, int count)
{
    const sl_func *func = source->func;
    struct term *product = term_const(b->terms, SL_I(64), 1);
    for (int d = 0; d < count; d++) {
        struct term *extent = port_of(b, source)->func ? term_of_sizes(b->terms, func->extents[d])
                                                       : index_const(b->terms, source->port->extents[d]);
        product = term_op(b->terms, OP_MUL, SL_I(64), product, term_op(b->terms, OP_CAST, SL_I(64), extent, NULL, NULL),
                          NULL);
    }
    struct net *value = walker_value(b->sizes, product);
    return net_assume(b->top, value, (struct range){0, MAX(MIN(net_range(value).hi, func_elements(func)), 0)});
}

static struct net *address_of(struct lane *lane, const struct term *read, const struct port *port)
{
    struct lowering *l = lane->lowering;
    struct module *g = l->graph;
    struct net *base = shell_element_address(l->builder->shell, port, read->type),
               *address = pipeline_steady(l->pipeline, base);
    for (int d = 0; d < read->count; d++) {
        struct net *stride = pipeline_steady(l->pipeline, elements_within(l->builder, read->source, d));
        address = net_add(g, address, net_mul(g, lower_term(lane, index_of(lane, read, d)), stride));
    }
    return net_describe(net_slice(g, address, 0, net_width(base)), "%s_address", port->name);
}

/* What the loops go through along the dimensions that no data indexes. */
static int64_t run_bytes(const struct term *read)
{
    const sl_func *func = read->source->func;
    int64_t bytes = type_bytes(func->types[0]);
    for (int d = 0; d < read->count && read->args[d]->coords && !(read->args[d]->uses & USES_DATA); d++)
        bytes *= extent_value(func->extents[d], NULL);
    return bytes;
}

static struct gather *gather_new(struct lane *lane, const struct term *read)
{
    struct lowering *l = lane->lowering;
    struct builder *b = l->builder;
    const sl_func *func = read->source->func;
    struct gather *gather = NEW(b->arena, struct gather);
    struct term *matters = map_get(&l->gathers_matter, &read->source->id, sizeof read->source->id);
    struct net *operands[] = {address_of(lane, read, port_of(b, read->source)),
                              matters ? lower_term(lane, matters) : ALL_AXES(l, lane->statement, active)};
    const char *name = arena_format(b->arena, "%s_%s_gather%d", l->name, func->name, l->gathers.count);
    *gather = (struct gather){.lane = lane,
                              .read = read,
                              .shape = {.name = name,
                                        .port = port_of(b, read->source),
                                        .type = read->type,
                                        .span = 1,
                                        .run_bytes = run_bytes(read),
                                        .requests = GATHER_CLOCKS + 1,
                                        .elements = elements_within(b, read->source, func->rank),
                                        .is_changing = !can_be_gathered(func)},
                              .answer = net_bus_wire(b->top, name, word_elements(l, func) * func->types[0].bits)};
    gather->unit = remote_unit_new(l->pipeline, gather->answer, GATHER_CLOCKS);
    gather->elements = net_describe(pipeline_use(l->pipeline, gather->unit, operands), "%s_gathered", func->name);
    VEC_PUSH(b->arena, l->gathers, gather);
    return gather;
}

struct net *gathered_read(struct lane *lane, const struct term *read)
{
    struct lowering *l = lane->lowering;
    struct module *g = l->graph;
    const sl_func *func = read->source->func;
    if (!word_elements(l, func)) {
        diag_error(l->builder->diag, func->where,
                   "'%s' cannot be gathered through a bus that is narrower than its elements", func->name);
        diag_hint(l->builder->diag, "give --bus-bits 64");
        return net_const(g, 0);
    }
    struct gather *gather = NULL;
    struct net *place = NULL;
    for (int i = 0; i < l->gathers.count && !place; i++)
        place = place_in(gather = l->gathers.at[i], lane, read);
    gather = place ? gather : gather_new(lane, read);
    place = place ? place : net_const(g, 0);
    int count = (int)net_range(place).hi + 1;
    gather->shape.span = MAX(gather->shape.span, count);
    struct net **elements = NEW_ARRAY(l->builder->arena, struct net *, count);
    for (int i = 0; i < count; i++)
        elements[i] = net_slice(g, gather->elements, i * read->type.bits, read->type.bits);
    return decode(g, net_choose(g, place, elements, count), 0, type_range(read->type));
}

/* ---- The stage ---- */

struct net *gathers_have_answers(struct lowering *l)
{
    struct builder *b = l->builder;
    return l->gathers.count ? net_wire(b->top, arena_format(b->arena, "%s_has_answers", l->name), (struct range){0, 1})
                            : net_const(b->top, 1);
}

void gathers_close(struct lowering *l, struct net *have_answers, struct net *enable)
{
    struct module *m = l->builder->top;
    struct net *all = net_const(m, 1);
    VEC_EACH(gather, l->gathers) {
        const struct unit_use *use = remote_unit_use(gather->unit);
        if (!use) {
            net_drive(gather->answer, net_const(m, 0));
            continue;
        }
        struct cache_ports cache = shell_cache(l->builder->shell, &gather->shape);
        net_drive(cache.requests.data, net_concat(m, use->operands, (int[]){net_width(cache.requests.data) - 1, 1}, 2));
        net_drive(cache.requests.valid, net_and(m, use->is_valid, enable));
        net_drive(cache.answers.ready, net_and(m, use->is_due, enable));
        net_drive(gather->answer, cache.answers.data);
        cache.facts.stage = l->copy->phase->stages.at[l->stage->id];
        VEC_PUSH(l->builder->arena, l->builder->design->gathers, cache.facts);
        all = net_and(m, all, net_or(m, cache.answers.valid, net_not(m, use->is_due)));
    }
    if (l->gathers.count)
        net_drive(have_answers, all);
}
