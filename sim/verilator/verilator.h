/* A Verilated design: Verilog that Verilator has turned into C++, compiled, cached and loaded into this process. */
#ifndef SIM_VERILATOR_VERILATOR_H
#define SIM_VERILATOR_VERILATOR_H

#include "sim/verilator/harness.h"
#include "support/support.h"

/* A port of the top module; or a probe, which is a wire that the simulator reads and whose name no other wire has. */
struct pin_declaration {
    const char *name;
    int bits;
    enum pin_kind { PIN_INPUT, PIN_OUTPUT, PIN_PROBE } kind;
};

struct verilated_options {
    bool is_optimised; /* slower to compile, faster to run; taken anyway if the cache has it */
    uint64_t seed;
    const char *trace; /* a VCD file to write, or NULL */
    struct observer observer;
    bool counts_toggles;
    VEC(struct pin_declaration) pins; /* all that the caller will drive or read */
};

struct verilated {
    struct diag *diag;
    const struct harness *harness;
    void *instance, *library;
    const struct pin *pins;
    bool is_optimised;
};

/* The Verilog's top module has a clock `aclk`. Its other inputs start at 0. */
bool verilated_open(struct verilated *verilated, struct diag *diag, const char *verilog,
                    struct verilated_options options);
/* Reports a waveform that could not be written. */
void verilated_close(struct verilated *verilated);

/* NULL if there is none. */
const struct pin *verilated_find_pin(const struct verilated *verilated, const char *name);
/* The pin called `prefix` and then `name`. After an error, a stand-in of 64 bits. */
const struct pin *verilated_pin(const struct verilated *verilated, struct diag *diag, const char *prefix,
                                const char *name);

static inline size_t pin_bytes(const struct pin *pin)
{
    return (size_t)(pin->bits + 7) / 8;
}

static inline bool pin_is_set(const struct pin *pin)
{
    return *(const uint8_t *)pin->value;
}

static inline void pin_set_bit(const struct pin *pin, bool level)
{
    *(uint8_t *)pin->value = level;
}

/* For pins of up to 64 bits. pin_set cuts the value to fit. */
uint64_t pin_get(const struct pin *pin);
void pin_set(const struct pin *pin, uint64_t value);

#endif
