/* Tiles reach an input and an output in registers by way of scratch buffers. */
// case: --schedule 'tile(out, x, 4)'
#include <sluice.h>

SL_KERNEL(tiled_registers, p)
{
    sl_input(p, in, u8, 25);
    sl_def(p, out(x) = in(24 - x) * 3);
    sl_output(p, out, 25);
    sl_port(p, in, registers);
    sl_port(p, out, registers);
}
