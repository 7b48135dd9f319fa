/* The strongly connected components of the statements' dependences. */
#include "polyhedral/scheduler/parts.h"

static int place_in(model_statements group, const struct model_statement *s)
{
    int at = 0;
    while (group.at[at] != s)
        at++;
    return at;
}

/* Entry from * count + to says whether a chain of edges leads from one to the other. */
static bool *closure_of(struct search *search, model_statements group, edge_vec edges)
{
    int count = group.count;
    bool *leads = NEW_ARRAY(search->arena, bool, count *count);
    VEC_EACH(edge, edges)
        leads[place_in(group, edge.from) * count + place_in(group, edge.to)] = true;
    for (int via = 0; via < count; via++)
        for (int from = 0; from < count; from++)
            for (int to = 0; to < count && leads[from * count + via]; to++)
                leads[from * count + to] |= leads[via * count + to];
    return leads;
}

group_list strong_groups(struct search *search, model_statements group, edge_vec edges)
{
    int count = group.count;
    const bool *leads = closure_of(search, group, edges);
    bool *is_placed = NEW_ARRAY(search->arena, bool, count);
    group_list groups = {0};
    for (int next = 0; next < count; next++) {
        bool is_ready = !is_placed[next];
        for (int other = 0; other < count && is_ready; other++)
            is_ready = is_placed[other] || !leads[other * count + next] || leads[next * count + other];
        if (!is_ready)
            continue;
        model_statements component = {0};
        for (int other = 0; other < count; other++)
            if (other == next || (leads[other * count + next] && leads[next * count + other])) {
                is_placed[other] = true;
                VEC_PUSH(search->arena, component, group.at[other]);
            }
        VEC_PUSH(search->arena, groups, component);
        next = -1;
    }
    return groups;
}
