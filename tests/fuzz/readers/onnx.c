/* An ONNX model, imported in both its forms; and the same bytes as a tensor file. */
#include "network/network.h"
#include "tests/fuzz/readers/reader.h"

enum { FOLDING_STEPS = 1 << 20, MOST_ELEMENTS = 1 << 14, MOST_PRODUCTS = 1 << 20 };

/* The engine's memory is as large as the tensors, so a large model would only run out of it. */
static bool is_small(const struct onnx_model *model)
{
    return model->largest_tensor <= MOST_ELEMENTS && model->products <= MOST_PRODUCTS;
}

static bool read_bytes(struct arena *arena, struct diag *diag, char *bytes, size_t size)
{
    struct array array;
    onnx_tensor_decode(arena, &(struct diag){.arena = arena}, NOWHERE, bytes, size, &array);
    /* In a folder that does not exist, so that no external data is found. */
    struct onnx_model *model = onnx_open(arena, diag, "no such folder/model.onnx", bytes, size);
    if (!model)
        return false;
    model->folding_budget = FOLDING_STEPS;
    return onnx_import(model) && onnx_interface(model) && onnx_algorithm(model, ONNX_BLOCKS_BALANCED) &&
           (!is_small(model) || onnx_engine_program(model));
}
