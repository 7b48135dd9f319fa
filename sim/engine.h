/* Runs a model layer by layer on the shared engine. Include sim.h, not this. */
#ifndef SIM_ENGINE_H
#define SIM_ENGINE_H

struct built_design {
    const struct design *design;
    const char *verilog;
};

/* A model's program, with its hardware. */
struct engine_system {
    const struct engine_program *program;
    struct built_design engine;
    struct built_design *own; /* by layer, for those that have a design of their own */
    /* What external memory holds as a run begins: the layer table, and from `base` on the program's memory. */
    struct text image;
    int64_t base;
};

/* The version of the image's format, which docs/onnx.md describes. */
enum { ENGINE_IMAGE_VERSION = 1 };

/* Fills `image` and `base`, given the rest. */
bool engine_link(struct engine_system *system);

/* One inference. Inputs and outputs are those of `interface`, the model's onnx_interface; the outputs' data is made in
 * `arena`. Each layer's results must equal the interpreter's, and its clocks are added to its entry of `clocks`. */
bool engine_run(const struct engine_system *system, const sl_pipeline *interface, const struct sim_options *options,
                struct arena *arena, const struct array *inputs, struct array *outputs, int64_t *clocks);

#endif
