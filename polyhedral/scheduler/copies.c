/* `parallel`: copies of a datapath that work in lockstep, each on a tile of its own.
 *
 * The copies are the lanes of a loop over tiles. Where tiles depend on their neighbours along every loop, two of those
 * loops become a wavefront: the outer one counts the diagonals, and the tiles on one diagonal are independent. The
 * loops inside are then counted from each tile's corner, so that all the copies take the same iterations. */
#include "polyhedral/scheduler/parts.h"

#include <math.h>

/* The loops over the tiles of one band, outermost first. */
struct tile_loops {
    struct search *search;
    struct prefix outer;
    struct schedule_node *nodes[MAX_DIMS];
    int count;
    int lane, wave; /* places among the nodes; the second is -1 without a wavefront */
};

static const struct tiling *tiling_at(const struct tile_loops *loops, int place)
{
    return loops->nodes[place]->row->tiling;
}

/* ---- Counting from a tile's corner ---- */

struct equation {
    double factors[DEEPEST_NEST], value;
    int pivot;
};

/* Gauss and Jordan's elimination. An equation that brings no new unknown is dropped. */
static void add_equation(struct equation *known, int *count, struct equation next)
{
    for (int i = 0; i < *count; i++) {
        double share = next.factors[known[i].pivot] / known[i].factors[known[i].pivot];
        for (int d = 0; d < DEEPEST_NEST; d++)
            next.factors[d] -= share * known[i].factors[d];
        next.value -= share * known[i].value;
    }
    for (next.pivot = DEEPEST_NEST - 1; next.pivot >= 0 && fabs(next.factors[next.pivot]) < 1e-9;)
        next.pivot--;
    if (next.pivot < 0)
        return;
    for (int i = 0; i < *count; i++) {
        double share = known[i].factors[next.pivot] / next.factors[next.pivot];
        for (int d = 0; d < DEEPEST_NEST; d++)
            known[i].factors[d] -= share * next.factors[d];
        known[i].value -= share * next.value;
    }
    known[(*count)++] = next;
}

/* How much a value grows from a point of one copy's tile to the same point of the next copy's. */
static int64_t growth_by_copy(const struct tile_loops *loops, const struct model_statement *s, struct term *value)
{
    const struct tiling *lane = tiling_at(loops, loops->lane);
    const struct tiling *wave = loops->wave < 0 ? NULL : tiling_at(loops, loops->wave);
    struct equation known[DEEPEST_NEST], next = {0};
    int count = 0;
    for (int i = -loops->outer.count; i < lane->band.count; i++) {
        const struct schedule_row *row = i < 0 ? loops->outer.rows[-1 - i] : lane->band.rows[i];
        factors_of(loops->search->t, row->values[s->id], next.factors);
        next.value = i == lane->place ? lane->size : wave && i == wave->place ? -wave->size : 0;
        add_equation(known, &count, next);
    }
    double growth = 0;
    factors_of(loops->search->t, value, next.factors);
    for (int i = 0; i < count; i++)
        growth += next.factors[known[i].pivot] * known[i].value / known[i].factors[known[i].pivot];
    return llround(growth);
}

/* A row of strips or of smaller tiles is a quotient, and it is the dividend that moves. */
static struct term *dividend_of(const struct schedule_row *row, const struct model_statement *s)
{
    struct term *value = row->values[s->id];
    return row->is_tile && value->kind == TERM_OP && value->op == OP_DIV ? value->args[0] : value;
}

static const struct schedule_row *from_corner(const struct tile_loops *loops, const struct schedule_node *node)
{
    struct terms *t = loops->search->t;
    const struct schedule_row *row = node->row, *copies = loops->nodes[loops->lane]->row;
    const struct model_statement *lead = group_lead(node->statements);
    int64_t growth = growth_by_copy(loops, lead, dividend_of(row, lead));
    struct schedule_row *relative = row_new(loops->search, row->name);
    *relative = (struct schedule_row){
        .values = relative->values, .name = row->name, .lanes = row->lanes, .is_tile = row->is_tile};
    VEC_EACH(s, node->statements) {
        struct term *value = row->values[s->id], *dividend = dividend_of(row, s);
        struct term *moved = index_sub(t, dividend, index_times(t, copies->values[s->id], growth));
        relative->values[s->id] = value == dividend ? moved : index_div(t, moved, (int64_t)value->args[1]->value);
    }
    return relative;
}

static void count_from_corners(const struct tile_loops *loops, const struct schedule_node *node)
{
    VEC_EACH(child, node->children) {
        child->row = child->row ? from_corner(loops, child) : NULL;
        count_from_corners(loops, child);
    }
}

/* ---- Choosing the loops ---- */

static bool is_independent(struct search *search, const struct prefix *prefix, const struct schedule_row *row)
{
    struct prefix ordered = *prefix;
    ordered.edges = (edge_vec){0};
    VEC_EACH(edge, prefix->edges)
        if (!edge.is_free)
            VEC_PUSH(search->arena, ordered.edges, edge);
    return !row_carries_edges(search, &ordered, row);
}

/* The share of the copies that have work, if there are so many tiles side by side. */
static double busy_share(double tiles, int copies)
{
    return tiles / (ceil(tiles / copies) * copies);
}

/* Of equally good loops the inner ones win, since those leave the arrays streaming. False if there is none. */
static bool choose_loops(struct tile_loops *loops, int copies)
{
    const double wave_handicap = 0.9, slightly = 0.95;
    struct search *search = loops->search;
    struct prefix prefix = loops->outer;
    double tiles[MAX_DIMS], best = 0;
    for (int lane = 0; lane < loops->count; lane++) {
        const struct schedule_node *node = loops->nodes[lane];
        tiles[lane] = fmax(model_volume(search->m, group_steps(search, node->statements, &node->row, 1)), 1);
        bool is_free = is_independent(search, &prefix, node->row);
        prefix = prefix_extended(search, &prefix, node->row, true);
        for (int wave = is_free ? -1 : 0; wave < (is_free ? 0 : lane); wave++) {
            double share = is_free ? busy_share(tiles[lane], copies)
                                   : wave_handicap * tiles[lane] * tiles[wave] /
                                         ((tiles[lane] + copies - 1) * (tiles[wave] + copies - 1));
            if (share < slightly * best)
                continue;
            best = share;
            loops->lane = lane;
            loops->wave = wave;
        }
    }
    return best > 0;
}

static void make_copies(struct tile_loops *loops, int copies)
{
    struct search *search = loops->search;
    struct schedule_node *lane = loops->nodes[loops->lane];
    count_from_corners(loops, lane);
    if (loops->wave >= 0) {
        struct schedule_node *wave = loops->nodes[loops->wave];
        struct schedule_row *sum =
            row_sum(search, wave->statements, (const struct schedule_row *[]){wave->row, lane->row}, 2);
        sum->is_tile = wave->row->is_tile;
        wave->row = sum;
    }
    struct schedule_row *row = arena_copy(search->arena, lane->row, sizeof *lane->row);
    row->lanes *= copies;
    lane->row = row;
}

/* ---- The tree ---- */

struct copy_walk {
    struct search *search;
    const struct directive *directive;
    int bands, copied; /* those that are tiled within the directive's scope, and those of them that got copies */
    double saved;      /* clocks */
};

static bool is_in_scope(const struct directive *directive, model_statements group)
{
    VEC_EACH(s, group)
        VEC_EACH(loop, directive->loops)
            if (s->depth && s->counters[s->depth - 1] == loop)
                return true;
    return false;
}

static struct tile_loops tile_loops_from(struct search *search, struct schedule_node *node, const struct prefix *outer)
{
    struct tile_loops loops = {.search = search, .outer = *outer, .nodes = {node}, .count = 1};
    while (node->children.count == 1) {
        node = node->children.at[0];
        const struct tiling *tiling = node->row ? node->row->tiling : NULL;
        if (!tiling || tiling->band.rows[0] != tiling_at(&loops, 0)->band.rows[0])
            break;
        loops.nodes[loops.count++] = node;
    }
    return loops;
}

static void copy_within(struct copy_walk *walk, struct schedule_node *node, const struct prefix *outer)
{
    struct search *search = walk->search;
    struct prefix prefix = prefix_for(search, outer, node->statements);
    /* The loops in a band that has copies count from its corners, and have no tilings any more. */
    if (!is_in_scope(walk->directive, node->statements) || (node->row && node->row->is_tile && node->row->lanes > 1))
        return;
    if (node->row && node->row->tiling) {
        struct tile_loops loops = tile_loops_from(search, node, &prefix);
        walk->bands++;
        if (choose_loops(&loops, walk->directive->count)) {
            make_copies(&loops, walk->directive->count);
            walk->copied++;
            walk->saved += node->clocks * (1 - 1.0 / walk->directive->count);
            return;
        }
    }
    prefix = node->row ? prefix_extended(search, &prefix, node->row, true) : prefix;
    VEC_EACH(child, node->children)
        copy_within(walk, child, &prefix);
}

static bool refuse_copies(struct diag *diag, const struct copy_walk *walk)
{
    const struct directive *directive = walk->directive;
    if (walk->bands) {
        diag_error(diag, directive->where, "%s: each tile needs the results of the one before it", directive->text);
        return diag_hint(diag, "tile two loops, so that the tiles on a diagonal can run at once");
    }
    diag_error(diag, directive->where, "%s: the copies work on tiles, and '%s' has none to give them", directive->text,
               directive->subject);
    return diag_hint(diag, "add a directive such as tile(%s, y, 32, x, 32), and give its tiles to one parallel",
                     directive->subject);
}

bool add_copies(struct search *search, struct schedule_node *root)
{
    struct model *m = search->m;
    VEC_EACH(directive, m->pl->algorithm->directives) {
        if (directive.kind != DIRECTIVE_PARALLEL || directive.count == 1)
            continue;
        struct copy_walk walk = {.search = search, .directive = &directive};
        copy_within(&walk, root, &(struct prefix){.edges = m->edges});
        if (!walk.copied)
            return refuse_copies(m->pl->diag, &walk);
        root->clocks = fmax(root->clocks - walk.saved, root->clocks / directive.count);
    }
    return true;
}
