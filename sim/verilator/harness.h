/* What a Verilated design, built as a shared object, offers to the bus models. Both C and C++ read this. */
#ifndef SIM_VERILATOR_HARNESS_H
#define SIM_VERILATOR_HARNESS_H

/* `value` is Verilator's own variable: little-endian, with every bit above `bits` zero. */
struct pin {
    const char *name;
    void *value;
    int bits;
    int is_input;
};

struct harness {
    /* Registers and memories start with random bits. `trace` names a VCD file, or is null. */
    void *(*open)(int seed, const char *trace);
    /* Ends with a pin that has no name. A probe that the design lacks has no value. */
    const struct pin *(*pins)(void *instance);
    /* Lowers the clock, and brings the outputs up to date with the inputs. */
    void (*settle)(void *instance);
    /* Raises the clock. */
    void (*tick)(void *instance);
    /* The changes of every net's bits from one clock to the next, so far, if the design was built to count them. */
    unsigned long long (*toggles)(void *instance);
    /* Returns 0, or the errno of a failure to write the waveform. */
    int (*close)(void *instance);
};

#endif
