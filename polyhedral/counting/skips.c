/* Makes an approximate body save something: clocks where a serial loop can jump over what it skips, and elsewhere the
 * switching of the exact datapath. */
#include "polyhedral/counting/counting.h"
#include "polyhedral/regions/regions.h"

/* ---- Jumps ---- */

static bool skips_serially(const struct statement *s)
{
    return s->tallies.count && s->definition->approx && s->definition->approx->is_skip &&
           (s->kind == STATEMENT_REDUCE || s->kind == STATEMENT_SCATTER);
}

bool can_jump(const struct statement *s)
{
    bool has_lanes = s->schedule.is_systolic;
    for (int d = 0; d < s->dim_count; d++)
        has_lanes |= s->dims[d].lanes > 1;
    return skips_serially(s) && !has_lanes && only_choice(s) && !(only_choice(s)->guard->uses & USES_DATA);
}

/* Who reads a statement, among the approximated ones and what is inlined into them. */
struct readers {
    const struct statement *approximated; /* the one that they all belong to */
    const struct term *read;              /* the first */
    bool has_others;                      /* or it is read at several points */
    double skipped_steps;                 /* the most that a reader which skips takes */
};

static void note_reader(struct planner *pl, struct readers *readers, const struct statement *approximated,
                        const struct term *read, double skipped_steps)
{
    bool is_here = read == term_read_here(pl->terms, read->source, read->index);
    bool was_here = readers->read && readers->read == term_read_here(pl->terms, read->source, readers->read->index);
    readers->has_others |=
        !approximated || (readers->read && (readers->approximated != approximated || !is_here || !was_here));
    readers->approximated = approximated;
    readers->read = read;
    readers->skipped_steps = MAX(readers->skipped_steps, skipped_steps);
}

/* A function that only one approximated point reads is inlined into its body, so that it too holds still when the
 * point is skipped. A function with a point for nearly every step of a skipping loop is inlined as well, since as a
 * statement of its own it would keep that loop from going faster. */
bool inline_into_bodies(struct planner *pl)
{
    enum { LEAST_REUSE = 4 };
    if (!pl->algorithm->approximations.count)
        return true;
    bool *inlined = NEW_ARRAY(pl->arena, bool, pl->statement_count);
    struct readers *all = NEW_ARRAY(pl->arena, struct readers, pl->statement_count);
    for (int i = pl->statements.count - 1; i >= 0; i--) {
        const struct statement *s = pl->statements.at[i];
        struct readers own = all[s->id];
        double points = statement_points(pl, s, s->dim_count);
        bool is_private = own.read && !own.has_others &&
                          points >= statement_points(pl, own.approximated, own.approximated->dim_count);
        inlined[s->id] =
            may_inline(s) && (is_private || (own.skipped_steps > 0 && LEAST_REUSE * points > own.skipped_steps));
        if (s->tallies.count && s->definition->approx)
            own =
                (struct readers){.approximated = s, .skipped_steps = skips_serially(s) && only_choice(s) ? points : 0};
        else if (!inlined[s->id])
            own = (struct readers){0};
        VEC_EACH(read, s->reads)
            note_reader(pl, &all[read->source->id], own.approximated, read, own.skipped_steps);
    }
    return inline_marked(pl, inlined);
}

bool choose_jumps(struct planner *pl)
{
    VEC_EACH(s, pl->statements) {
        if (!can_jump(s))
            continue;
        double clocks = statement_beats(pl, s) * (s->rank ? 1 : MAX(recurrence_latency(pl, s), 1));
        const struct statement *pacer = NULL;
        VEC_EACH(read, s->reads)
            if (!reads_itself(s, read) && read->source->kind != STATEMENT_TABLE &&
                1.25 * statement_beats(pl, read->source) > clocks * (read->source->schedule.jumps ? JUMPING_PACE : 1))
                pacer = read->source;
        s->schedule.jumps = !pacer;
        if (pacer)
            plan_note(pl, "skipping steps of '%s' saves no clocks, since '%s' takes as many", s->definition->text,
                      pacer->name);
    }
    return true;
}

/* ---- Holding the exact datapath still ---- */

struct holding {
    const struct statement *s;
    struct term *choice;
    struct map shared; /* what the approximate body needs too */
};

static struct term *hold_operand(struct rewriter *r, struct term *term)
{
    const struct holding *holding = r->context;
    bool is_shared = map_get(&holding->shared, &term->id, sizeof term->id);
    bool is_index = type_equal(term->type, TYPE_INDEX) || type_equal(term->type, TYPE_BOOL);
    if (term->kind == TERM_PARTIAL || term->kind == TERM_HELD || term->uses & USES_CHOICE ||
        (!term->coords && !(term->uses & USES_STATEMENT)))
        return term;
    /* A register on the way from one step to the next would slow the clock. */
    if (term->uses & USES_PARTIAL || (term->kind == TERM_READ && reads_itself(holding->s, term)))
        return is_shared || term->kind == TERM_READ ? term : NULL;
    bool is_operand =
        term->kind == TERM_READ ? term->source->kind != STATEMENT_TABLE : is_index && !(term->uses & USES_DATA);
    if (term->kind == TERM_BOUNDARY || (!is_operand && !is_shared))
        return NULL;
    return term_like(r->terms, &(struct term){.kind = TERM_HELD, .type = term->type, .count = 2},
                     (struct term *[]){term, holding->choice});
}

struct holder {
    struct planner *pl;
    const struct statement *s;
    struct map rewriters; /* by choice */
};

static struct rewriter *rewriter_for(struct holder *holder, struct term *choice)
{
    struct arena *arena = holder->pl->arena;
    void **slot = map_slot(arena, &holder->rewriters, &choice->id, sizeof choice->id);
    if (!*slot) {
        struct holding *holding = NEW(arena, struct holding);
        *holding = (struct holding){.s = holder->s, .choice = choice};
        *slot = arena_copy(arena,
                           &(struct rewriter){.terms = holder->pl->terms, .before = hold_operand, .context = holding},
                           sizeof(struct rewriter));
    }
    return *slot;
}

static struct term *hold_exact_body(struct rewriter *r, struct term *term)
{
    if (term->kind != TERM_OP || term->op != OP_SELECT || term->args[0]->kind != TERM_CHOICE ||
        term->args[2]->kind != TERM_OP)
        return NULL;
    struct rewriter *holding = rewriter_for(r->context, term->args[0]);
    term_collect(r->terms->arena, term->args[1], &((struct holding *)holding->context)->shared, &(term_list){0});
    return term_select(r->terms, term->args[0], term->args[1], term_rewrite(holding, term->args[2]));
}

static void hold_bodies(struct planner *pl, struct statement *s)
{
    struct holder holder = {.pl = pl, .s = s};
    statement_rewrite(pl, s, &(struct rewriter){.terms = pl->terms, .after = hold_exact_body, .context = &holder});
    /* A step's sites follow its choice, and watch the adders that the datapath has. */
    struct rewriter *holding = NULL;
    for (int i = 0; i < s->tallies.count; i++) {
        struct tally *tally = &s->tallies.at[i];
        if (!tally->site)
            holding = map_get(&holder.rewriters, &tally->result->id, sizeof tally->result->id);
        struct term *sum = tally->site && !site_saturates(tally->site) && holding && !tally->site->is_in_approx
                               ? term_rewrite(holding, tally->result)
                               : NULL;
        if (sum && sum->kind == TERM_OP && tally->result->kind == TERM_OP)
            *tally = (struct tally){tally->site, tally->guard, sum, {sum->args[0], sum->args[1]}, NULL};
    }
}

/* ---- Reusing earlier points ---- */

bool reuses_points(const struct statement *s)
{
    return s->is_recurrence && s->definition == s->func->definitions.at[0];
}

struct reuse {
    struct statement *s;
    struct term *is_computed; /* each point that the approximate body reads */
};

static struct term *confine_reuse(struct rewriter *r, struct term *term)
{
    const struct reuse *reuse = r->context;
    struct term *args[MAX_RANK];
    if (term->kind == TERM_CHOICE)
        return term_and(r->terms, term, reuse->is_computed);
    if (term->kind != TERM_READ || term->source != reuse->s || !statement_reads_ahead(reuse->s))
        return NULL;
    for (int d = 0; d < term->count; d++)
        args[d] = term_boundary(r->terms, BOUNDARY_NONE, term->args[d], reuse->s->dims[d].lo, reuse->s->dims[d].hi);
    return term_like(r->terms, term, args);
}

/* Now that its region is settled, the statement becomes a recurrence over that. */
static void reuse_within_region(struct planner *pl, struct statement *s)
{
    struct terms *t = pl->terms;
    struct reuse reuse = {s, term_truth(t, true)};
    VEC_EACH(read, s->reads)
        for (int d = 0; read->source == s && d < s->rank; d++) {
            struct dim *dim = &s->dims[d];
            int64_t ahead = 0;
            term_is_number(index_sub(t, read->args[d], term_leaf(t, TERM_COORD, d)), &ahead);
            if (!ahead)
                continue;
            dim->whole_lo = dim->lo;
            dim->whole_hi = dim->hi;
            dim->distance = MAX(dim->distance, -ahead);
            dim->reads_ahead |= ahead > 0;
            struct term *inside = term_and(t, term_between(t, read->args[d], dim->lo, dim->hi),
                                           term_between(t, read->args[d], dim->counted_lo, dim->counted_hi));
            reuse.is_computed =
                term_and(t, reuse.is_computed, solver_simplify(pl->solver, inside, statement_domain(pl, s, 1U << d)));
        }
    statement_rewrite(pl, s, &(struct rewriter){.terms = t, .after = confine_reuse, .context = &reuse});
}

bool finish_bodies(struct planner *pl)
{
    VEC_EACH(s, pl->statements) {
        if (!s->tallies.count || !s->definition->approx)
            continue;
        if (!s->schedule.jumps)
            hold_bodies(pl, s);
        if (reuses_points(s))
            reuse_within_region(pl, s);
    }
    return diag_ok(pl->diag);
}
