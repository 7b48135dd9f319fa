/* Finds an operator by its name. */
#include "frontends/onnx/operators/operators.h"

#include <string.h>

const struct onnx_operator *operator_named(const char *name)
{
    const struct onnx_operator *const tables[] = {
        elementwise_operators, maths_operators,         movement_operators,  layer_operators,    pool_operators,
        reduction_operators,   normalization_operators, quantized_operators, indexing_operators, resizing_operators,
        attention_operators,   einsum_operators,        recurrent_operators};
    for (int i = 0; i < COUNT_OF(tables); i++)
        for (const struct onnx_operator *op = tables[i]; op->name; op++)
            if (strcmp(op->name, name) == 0)
                return op;
    return NULL;
}
