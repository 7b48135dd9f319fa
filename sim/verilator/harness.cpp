// Wraps any Verilated design in the interface of harness.h. It is compiled with the design, at run time, beside
// pins.inc, which has a line PORT(name, member, bits, is_input) or PROBE(name, bits) for each declared pin.
#include "harness.h"

#include "Vtop.h"
#include "Vtop___024root.h"
#include "verilated_syms.h"
#if SLUICE_TRACE
#include "verilated_vcd_c.h"
#endif

#include <cerrno>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

// The two regions of a step: what follows from the inputs, and what follows from the clock's edge. They are Verilator's
// internals, which change from release to release, so only the release that they were checked with takes the short cut.
#define CALLS_REGIONS (VERILATOR_VERSION_INTEGER == 5006000)
#if CALLS_REGIONS
void Vtop___024root___eval_ico(Vtop___024root *root);
void Vtop___024root___eval_nba(Vtop___024root *root);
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

#if CALLS_REGIONS
// Vtop::eval looks for edges and iterates until nothing changes, which costs as much as a small design does. With one
// clock, each region is due once a step, so it can be called directly. Where a design has more than one trigger, the
// templates drop out and the whole of eval runs.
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
    -> std::enable_if_t<std::is_same_v<decltype(std::declval<Triggers &>().at(0)), bool &> && sizeof(Triggers) == 1,
                        bool>
{
    if (is_edge) {
        root->__VnbaTriggered.at(0) = true;
        Vtop___024root___eval_nba(root);
    } else {
        run_input_region(root, 0);
    }
    return true;
}
#endif

template <typename Root> bool run_region(Root *, bool, long)
{
    return false;
}

// Verilator's symbol table lists the public variables of each instance of a module.
void *find_probe(VerilatedContext &context, const char *name)
{
    for (const auto &[path, scope] : *context.scopeNameMap())
        if (const VerilatedVar *variable = scope->varFind(name))
            return variable->datap();
    return nullptr;
}

#if SLUICE_TOGGLES
// Verilator's own toggle coverage tests and counts each bit by itself, which is fifty times slower than comparing the
// words that hold the nets with those of the clock before.
class Toggles
{
    struct Word {
        const char *address;
        uint64_t mask, last;
    };
    std::vector<Word> words;

    // Memories are left out, and so is what synthesis would drop: probes, and the wires that only silence linters.
    static bool counts(const VerilatedVar &variable, const pin *pins)
    {
        for (; pins->name; pins++)
            if (pins->value == variable.datap())
                return false;
        return !variable.isParam() && !variable.udims() && strncmp(variable.name(), "unused", strlen("unused")) != 0;
    }

  public:
    unsigned long long count = 0;

    // Every net is public in a design that is built to count toggles. The top module has its own copies of the ports.
    Toggles(VerilatedContext &context, const pin *pins)
    {
        std::map<const char *, uint64_t> masks;
        for (const auto &[path, scope] : *context.scopeNameMap()) {
            if (!scope->varsp())
                continue;
            for (const auto &[name, variable] : *scope->varsp())
                for (size_t i = 0; i < variable.entSize() && counts(variable, pins); i++) {
                    const char *byte = static_cast<const char *>(variable.datap()) + i;
                    size_t place = reinterpret_cast<uintptr_t>(byte) % 8;
                    masks[byte - place] |= uint64_t{0xff} << place * 8;
                }
        }
        for (const auto &[address, mask] : masks)
            words.push_back({address, mask, 0});
    }

    void sample()
    {
        for (Word *word = words.data(), *end = word + words.size(); word < end; word++) {
            uint64_t now;
            memcpy(&now, word->address, sizeof now);
            if (uint64_t changed = (now ^ word->last) & word->mask)
                count += __builtin_popcountll(changed);
            word->last = now;
        }
    }
};
#endif

#if SLUICE_TRACE
// Verilator aborts if it cannot write. This file takes note of the error instead.
struct Waveform : VerilatedVcdFile {
    int error = 0;

    ssize_t write(const char *bytes, ssize_t size) override
    {
        ssize_t written = error ? size : VerilatedVcdFile::write(bytes, size);
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            error = errno;
        return error ? size : written;
    }
};
#endif

#define PORT(name, member, bits, is_input) +1
#define PROBE(name, bits) +1
constexpr int PIN_COUNT = 0
#include "pins.inc"
    ;
#undef PORT
#undef PROBE

struct Instance {
    VerilatedContext context;
    Vtop top;
    pin pins[PIN_COUNT + 1] = {
#define PORT(name, member, bits, is_input) {name, &top.member, bits, is_input},
#define PROBE(name, bits) {name, find_probe(context, name), bits, false},
#include "pins.inc"
    };
#if SLUICE_TRACE
    Waveform waveform;
    VerilatedVcdC trace{&waveform};
#endif
#if SLUICE_TOGGLES
    Toggles toggles{context, pins};
#endif

    Instance(int seed, [[maybe_unused]] const char *trace_path) : top{prepared(&context, seed)}
    {
#if SLUICE_TRACE
        top.trace(&trace, 99);
        trace.open(trace_path);
#endif
    }

    // Verilator's destructors use the thread's context, which is that of the design that was opened last.
    ~Instance()
    {
        Verilated::threadContextp(&context);
    }

    bool has_begun = false;

    template <bool level> void set_clock()
    {
#if SLUICE_TOGGLES
        if (level)
            toggles.sample();
#endif
        if (!SLUICE_TRACE && has_begun && run_region(top.rootp, level, 0))
            return;
        has_begun = true;
        top.aclk = level;
        top.eval();
#if SLUICE_TRACE
        trace.dump(context.time());
        context.timeInc(5);
#endif
    }

    unsigned long long toggle_count() const
    {
#if SLUICE_TOGGLES
        return toggles.count;
#else
        return 0;
#endif
    }

    int close_trace()
    {
#if SLUICE_TRACE
        trace.close();
        return waveform.error;
#else
        return 0;
#endif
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
    [](void *instance) { return static_cast<Instance *>(instance)->toggle_count(); },
    [](void *instance) {
        return std::unique_ptr<Instance>
        {
            static_cast<Instance *>(instance)
            } -> close_trace();
    },
};
