/* What stands behind a plan's ports besides pins. Only ports.c, reach.c and memory.c include this. */
#ifndef HLS_REACH_H
#define HLS_REACH_H

#include "hls/lowering.h"

/* The pixels in a beat of an input or output. */
int port_lanes(const struct statement *s);
bool port_is_state(const struct plan_port *port);

/* A DMA engine that moves the statement's region: of each tile, or once a frame. */
struct channel reach_memory(struct lowering *l, const struct statement *s);
/* The loop of a state that stays on the chip. */
struct state_loop reach_state(struct lowering *l, const struct statement *s);
/* In the graph: the number of the first element of a lane's pixel, in a buffer that is dense at its largest extents. */
struct net *reach_element(struct lowering *l, const struct statement *s, int lane);
/* The beats that an input stream may have to wait at the start of a frame, while its stage or another takes in state or
 * registers. 0 if those are few, or if frames begin with a start. */
int64_t reach_start_lag(struct lowering *l, const struct statement *s);

/* memory.c. In the graph: element `index` of a loadable table, or of an input in registers. */
struct net *loaded_read(struct lowering *l, const sl_func *func, struct net *index);

#endif
