// Wraps any Verilated design in the interface of harness.h. It is compiled with the design, at run time, beside
// pins.inc, which has a line PIN(name, member, bits, is_input) for each port and probe.
#include "harness.h"

#include "Vtop.h"
#include "Vtop__Syms.h"
#include "Vtop___024root.h"
#if SLUICE_TRACE
#include "verilated_vcd_c.h"
#endif

namespace
{

VerilatedContext *prepared(VerilatedContext *context, int seed)
{
    context->threads(1);
    context->randReset(2);
    context->randSeed(seed);
    context->traceEverOn(SLUICE_TRACE);
    return context;
}

#define PIN(name, member, bits, is_input) +1
constexpr int PIN_COUNT = 0
#include "pins.inc"
    ;
#undef PIN

struct Instance {
    VerilatedContext context;
    Vtop top;
    pin pins[PIN_COUNT + 1] = {
#define PIN(name, member, bits, is_input) {name, &top.member, bits, is_input},
#include "pins.inc"
    };
#if SLUICE_TRACE
    VerilatedVcdC trace;
#endif

    Instance(int seed, [[maybe_unused]] const char *trace_path) : top{prepared(&context, seed)}
    {
#if SLUICE_TRACE
        top.trace(&trace, 99);
        trace.open(trace_path);
#endif
    }

    void set_clock(bool level)
    {
        top.aclk = level;
        top.eval();
#if SLUICE_TRACE
        trace.dump(context.time());
        context.timeInc(5);
#endif
    }

    unsigned long long toggles()
    {
        unsigned long long sum = 0;
#if SLUICE_TOGGLES
        for (const auto &count : top.rootp->vlSymsp->__Vcoverage)
            sum += count;
#endif
        return sum;
    }
};

} // namespace

extern "C" __attribute__((visibility("default"))) const harness sluice_harness = {
    [](int seed, const char *trace) -> void * {
        return new Instance{seed, trace};
    },
    [](void *instance) -> const pin * { return static_cast<Instance *>(instance)->pins; },
    [](void *instance) { static_cast<Instance *>(instance)->set_clock(false); },
    [](void *instance) { static_cast<Instance *>(instance)->set_clock(true); },
    [](void *instance) { return static_cast<Instance *>(instance)->toggles(); },
    [](void *instance) { delete static_cast<Instance *>(instance); },
};
