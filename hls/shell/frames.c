/* The granting of frames to the parties that share the work on each. */
#include "hls/shell/parts.h"

enum { STREAM_COUNT_BITS = 4 };

void frames_new(struct shell *shell)
{
    struct module *m = shell->m;
    shell->design->grants_frames = true;
    shell->events = (struct frame_events){.commit = net_wire(m, "values_commit", FLAG),
                                          .settling = net_wire(m, "values_settling", FLAG),
                                          .grant = net_wire(m, "frame_grant", FLAG),
                                          .done = net_wire(m, "frame_done", FLAG),
                                          .running = net_wire(m, "frame_running", FLAG)};
}

void shell_settle(struct shell *shell, int settle)
{
    shell->settle = MAX(shell->settle, settle);
}

void shell_hold_frames(struct shell *shell, struct net *holds)
{
    shell->may_grant = net_and(shell->m, shell->may_grant, net_not(shell->m, holds));
}

/* The values after a reset take effect as written ones do. */
struct values_in_flux shell_values_in_flux(struct shell *shell)
{
    struct module *m = shell->m;
    struct net *has_values = flag_new(m, "values_are_set");
    flag_drive(m, has_values, net_or(m, has_values, shell->events.commit));
    shell->tables_in_flux = net_wire(m, "tables_are_restored", FLAG);
    return (struct values_in_flux){net_or(m, net_not(m, has_values), shell->events.settling), shell->tables_in_flux};
}

struct net *shell_join(struct shell *shell, struct frame_party party)
{
    if (!shell->design->grants_frames)
        return net_const(shell->m, 1);
    struct net *granted = net_wire(shell->m, "frame_granted", FLAG);
    VEC_PUSH(shell->arena, shell->parties, party);
    VEC_PUSH(shell->arena, shell->grants, granted);
    return granted;
}

/* What makes a party want a frame. */
static struct net *party_asks(struct shell *shell, struct frame_party party, struct net *start)
{
    if (shell->bus)
        return start;
    if (shell->waits_for_start)
        return net_or(shell->m, start, net_not(shell->m, shell->waits_for_start));
    return design_is_unpaced(shell->design) ? net_const(shell->m, 1) : party.asks;
}

struct instance *frames_finish(struct shell *shell, struct net *start, struct net *hold, struct net *written)
{
    struct module *m = shell->m;
    struct bundle asks = {0};
    struct bundle issued = {0};
    struct bundle finished = {0};
    if (shell->tables_in_flux)
        net_drive(shell->tables_in_flux, shell->restoring);
    VEC_EACH(party, shell->parties) {
        bundle_add(m, &asks, net_and(m, party_asks(shell, party, start), shell->may_grant), 1);
        bundle_add(m, &issued, party.issued, 1);
        for (int i = 0; i < shell->linger; i++)
            party.finished = net_delay(m, "frame_lingers", party.finished);
        bundle_add(m, &finished, party.finished, 1);
    }
    int count = shell->parties.count;
    struct instance *frames = instance_of_block(m, "frames", "frames", 0);
    instance_parameter(frames, "PARTIES", count);
    instance_parameter(frames, "COUNT_BITS", shell->bus ? 1 : STREAM_COUNT_BITS);
    instance_parameter(frames, "SETTLE", shell->settle);
    instance_input(frames, "asks", count, bundle_net(m, &asks));
    instance_input(frames, "issued", count, bundle_net(m, &issued));
    instance_input(frames, "finished", count, bundle_net(m, &finished));
    struct net *granted = instance_output(frames, "granted", count);
    for (int i = 0; i < count; i++)
        net_drive(shell->grants.at[i], net_slice(m, granted, i, 1));
    instance_input(frames, "drained", 1, shell->drained);
    instance_input(frames, "written", 1, written);
    instance_input(frames, "hold", 1, hold);
    instance_output(frames, "values_wait", 1);
    net_drive(shell->events.commit, instance_output(frames, "commit", 1));
    net_drive(shell->events.settling, instance_output(frames, "settling", 1));
    net_drive(shell->events.grant, instance_output(frames, "grant", 1));
    net_drive(shell->events.done, instance_output(frames, "done", 1));
    net_drive(shell->events.running, instance_output(frames, "running", 1));
    return frames;
}
