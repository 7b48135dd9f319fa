/* The register that counts the points at which fixed point has saturated. */
#include "hls/shell/parts.h"

enum { COUNTER_BITS = 32 };

struct saturations {
    int offset;
    net_vec counts;
};

void saturations_new(struct shell *shell)
{
    struct design_register reg = {.name = "saturations",
                                  .meaning = "points since reset at which fixed point has saturated",
                                  .role = ROLE_SATURATION,
                                  .bits = COUNTER_BITS};
    register_list(shell, &reg);
    shell->saturations = NEW(shell->arena, struct saturations);
    shell->saturations->offset = reg.offset;
}

void shell_saturate(struct shell *shell, struct net *count)
{
    VEC_PUSH(shell->arena, shell->saturations->counts, count);
}

/* The counter stops at its first carry out, and that bit makes it read as all ones. */
void saturations_finish(struct shell *shell)
{
    struct module *m = shell->m;
    net_vec counts = shell->saturations->counts;
    int outer = module_section(m, "saturations", "The count of saturations", NOWHERE);
    struct net *counter = net_bus_register(m, "saturations", COUNTER_BITS + 1);
    register_reset(counter, 0);
    register_drive(counter,
                   net_slice(m, net_add(m, counter, nets_sum(m, "saturations_merged", counts.at, counts.count)), 0,
                             COUNTER_BITS + 1),
                   net_not(m, net_slice(m, counter, COUNTER_BITS, 1)));
    register_show_word(shell, shell->saturations->offset, counter);
    shell->linger = MAX(shell->linger, ceil_log2(MAX(counts.count, 1)));
    module_resume(m, outer);
}
