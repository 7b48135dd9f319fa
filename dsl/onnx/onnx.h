/* ONNX models as algorithms, and ONNX's tensor files. Include dsl.h, not this. */
#ifndef DSL_ONNX_ONNX_H
#define DSL_ONNX_ONNX_H

/* ---- Tensor files (.pb) ---- */

/* The extents are ONNX's dimensions reversed, and a bool is a u1. Errors name `where`. */
bool onnx_tensor_decode(struct arena *arena, struct diag *diag, struct location where, const void *bytes, size_t size,
                        struct array *array);
/* Appends the file's contents. An integer type that ONNX lacks is written as the next wider one. */
void onnx_tensor_encode(struct text *out, const char *name, const struct array *array);

#endif
