/* Names that Verilog, Verilator, C or the simulator's own code could take for theirs. */
// case: reg=-7 device=2.5 open=0xffffffffffffffff
#include <sluice.h>

SL_KERNEL(module, p)
{
    sl_input(p, wire_, u8, 6);
    sl_param(p, reg, i40, 1);
    sl_param(p, device, f64, 0);
    sl_param(p, open, u64, 0);
    sl_def(p, is_computing(x) = wire_(x) > 9);
    sl_def(p, _end__(x) = is_computing(x) && device > 2 ? u64(reg) : open);
    sl_output(p, _end__, 6);
}
