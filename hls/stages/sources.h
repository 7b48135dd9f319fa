/* What stands behind a plan's ports besides pins. Only the files of this folder include this. */
#ifndef HLS_STAGES_SOURCES_H
#define HLS_STAGES_SOURCES_H

#include "hls/shell/shell.h"
#include "hls/stages/stages.h"

/* The pixels in a beat of an input or output. */
int port_lanes(const struct statement *s);
bool port_is_state(const struct plan_port *port);

/* A DMA that moves the statement's region: of each tile, or once a frame. */
struct channel port_dma(struct lowering *l, const struct statement *s);
/* The loop of a state that stays on the chip. */
struct state_loop port_state_loop(struct lowering *l, const struct statement *s);
/* In the graph: the number of the first element of a lane's pixel, in a buffer that is dense at its largest extents. */
struct net *port_element(struct lowering *l, const struct statement *s, int lane);

/* frame_start.c. Whether the stage of a streamed input must wait for a beat before it takes the steps that need none.
 */
bool frame_start_awaits(const struct lowering *l, const struct statement *input);
/* The beats that the input may have to queue at the start of a frame. 0 if those are few, or if frames begin with a
 * start. */
int64_t frame_start_lag(const struct lowering *l, const struct statement *input);

/* table.c. In the graph: element `index` of a loadable table, or of an input in registers. */
struct net *loaded_read(struct lowering *l, const sl_func *func, struct net *index);

#endif
