/* isl's coalescing, with its answer checked.
 *
 * When isl 0.25 merges two parts of a set that have integer divisions, it sometimes adds points that were in neither.
 * A condition in the hardware or a proof could then be wrong. So such a result is used only if it equals its source.
 * Now and then isl also gives up, over a constraint that it has found redundant. The set then stays as it is. */
#include "polyhedral/solver/context.h"

/* Takes the set. */
static bool is_at_risk(isl_set *points)
{
    bool is_risky = isl_set_n_basic_set(points) > 1 && isl_set_involves_locals(points) == isl_bool_true;
    isl_set_free(points);
    return is_risky;
}

isl_set *coalesced_set(isl_set *points)
{
    isl_ctx *isl = isl_set_get_ctx(points);
    if (isl_set_n_basic_set(points) <= 1 || isl_ctx_last_error(isl) != isl_error_none)
        return isl_set_coalesce(points);
    isl_set *merged = isl_set_coalesce(isl_set_copy(points));
    if (!merged && isl_ctx_last_error(isl) == isl_error_invalid) {
        isl_ctx_reset_error(isl);
        return points;
    }
    bool is_sound = !is_at_risk(isl_set_copy(points)) || isl_set_plain_is_equal(merged, points) == isl_bool_true ||
                    isl_set_is_subset(merged, points) == isl_bool_true;
    isl_set_free(is_sound ? points : merged);
    return is_sound ? merged : points;
}

isl_map *coalesced_map(isl_map *relation)
{
    return isl_set_unwrap(coalesced_set(isl_map_wrap(relation)));
}

isl_pw_aff *coalesced_function(isl_pw_aff *function)
{
    if (!is_at_risk(isl_pw_aff_domain(isl_pw_aff_copy(function))))
        return isl_pw_aff_coalesce(function);
    isl_pw_aff *merged = isl_pw_aff_coalesce(isl_pw_aff_copy(function));
    bool is_sound = isl_pw_aff_is_equal(merged, function) == isl_bool_true;
    isl_pw_aff_free(is_sound ? function : merged);
    return is_sound ? merged : function;
}

isl_pw_multi_aff *coalesced_functions(isl_pw_multi_aff *functions)
{
    if (!is_at_risk(isl_pw_multi_aff_domain(isl_pw_multi_aff_copy(functions))))
        return isl_pw_multi_aff_coalesce(functions);
    isl_pw_multi_aff *merged = isl_pw_multi_aff_coalesce(isl_pw_multi_aff_copy(functions));
    bool is_sound = isl_pw_multi_aff_is_equal(merged, functions) == isl_bool_true;
    isl_pw_multi_aff_free(is_sound ? functions : merged);
    return is_sound ? merged : functions;
}
