// Wraps any Verilated design in the interface of harness.h. It is compiled with the design, at run time, beside
// pins.inc, which has a line PIN(name, member, bits, is_input) for each port and probe.
#include "harness.h"

#include "Vtop.h"
#include "Vtop__Syms.h"
#include "Vtop___024root.h"
#if SLUICE_TRACE
#include "verilated_vcd_c.h"
#endif

// The two regions of a step: what follows from the inputs, and what follows from the clock's edge.
void Vtop___024root___eval_ico(Vtop___024root *root);
void Vtop___024root___eval_nba(Vtop___024root *root);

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

// Vtop::eval looks for edges and iterates until nothing changes, which costs as much as a small design does. With one
// clock, each region is due once a step, so it can be called directly. Where a model has more than one trigger, or
// another version of Verilator lays them out differently, the templates drop out and the whole of eval runs.
template <typename Root> auto run_input_region(Root *root, int) -> decltype(void(root->__VicoTriggered.at(0) = true))
{
    root->__VicoTriggered.at(0) = true;
    Vtop___024root___eval_ico(root);
}

// No logic hangs on the inputs.
template <typename Root> void run_input_region(Root *, long)
{
}

template <typename Root, typename Triggers = decltype(Root::__VnbaTriggered)>
auto run_region(Root *root, bool is_edge, int)
    -> std::enable_if_t<std::is_same_v<decltype(std::declval<Triggers &>().at(0)), bool &> && sizeof(Triggers) == 1, bool>
{
    if (is_edge) {
        root->__VnbaTriggered.at(0) = true;
        Vtop___024root___eval_nba(root);
    } else {
        run_input_region(root, 0);
    }
    return true;
}

template <typename Root> bool run_region(Root *, bool, long)
{
    return false;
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

    bool has_begun = false;

    template <bool level> void set_clock()
    {
        if (!SLUICE_TRACE && !SLUICE_TOGGLES && has_begun && run_region(top.rootp, level, 0))
            return;
        has_begun = true;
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
    [](void *instance) { static_cast<Instance *>(instance)->set_clock<false>(); },
    [](void *instance) { static_cast<Instance *>(instance)->set_clock<true>(); },
    [](void *instance) { return static_cast<Instance *>(instance)->toggles(); },
    [](void *instance) { delete static_cast<Instance *>(instance); },
};
