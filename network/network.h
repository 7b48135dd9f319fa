/* Runs a model layer by layer on one shared design, the engine. */
#ifndef NETWORK_NETWORK_H
#define NETWORK_NETWORK_H

#include "frontends/onnx/onnx.h"
#include "sim/board/board.h"

/* ---- A model as layers ---- */

enum { ENGINE_RANK = 5 };

/* A value that passes between layers. */
struct engine_tensor {
    const char *name;
    struct array shape;
    int64_t offset;            /* of its first element in the engine's memory, or -1 if the engine never meets it */
    int64_t strides[MAX_RANK]; /* in bytes */
};

struct engine_view {
    int64_t offset, strides[ENGINE_RANK];
};

/* One frame of the engine. */
struct engine_step {
    uint64_t *scalars;
    struct engine_view *views; /* for each of the kernel's inputs, then for its output */
};

typedef VEC(int) engine_tensor_list;

struct engine_layer {
    const char *name, *operators;
    int64_t products;
    engine_tensor_list inputs, outputs;
    VEC(struct engine_step) steps;
    sl_pipeline *own; /* what the engine cannot compute gets a design of its own, and no steps */
    const struct part *part;
};

struct engine_program {
    struct onnx_model *model;
    sl_pipeline *kernel; /* with its default directives; NULL if no layer of the model suits an engine */
    VEC(struct engine_tensor) tensors;
    engine_tensor_list inputs, outputs; /* in the order of onnx_interface's */
    VEC(struct engine_layer) layers;
    struct text memory; /* as a run begins: the tensors, with their borders filled, and the weights */
};

/* NULL after an error. */
struct engine_program *onnx_engine_program(struct onnx_model *model);
/* What the interpreter makes of the model's own nodes in this layer, in `arena`. */
bool onnx_layer_reference(const struct engine_program *program, const struct engine_layer *layer,
                          const struct array *inputs, struct array *outputs, struct arena *arena);

/* ---- Running it ---- */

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
