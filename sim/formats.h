/* The file formats behind data.h. */
#ifndef SIM_FORMATS_H
#define SIM_FORMATS_H

#include "sim/data.h"

/* A picture is an array of u8 or u16 with extents (channels, width, height). One or two channels are grey, three or
 * four are RGB, and the second or fourth is alpha. */

/* A file in memory, and where its errors go. */
struct encoded {
    struct arena *arena;
    struct diag *diag;
    struct location where;
    const uint8_t *bytes;
    size_t size;
};

/* Zeroed data for a picture, unless its header asks for an absurd amount. */
bool picture_new(const struct encoded *file, int bits, int channels, int64_t width, int64_t height,
                 struct array *picture);
void swap_bytes(void *data, int64_t count, int item_bytes);

bool npy_decode(const struct encoded *file, struct array *array);
bool png_decode(const struct encoded *file, struct array *picture);
bool jpeg_decode(const struct encoded *file, struct array *picture);
bool pnm_decode(const struct encoded *file, struct array *picture);

bool npy_encode(struct text *out, struct diag *diag, const struct array *array);
bool png_encode(struct text *out, struct diag *diag, const struct array *picture);
bool jpeg_encode(struct text *out, struct diag *diag, const struct array *picture);
bool pnm_encode(struct text *out, struct diag *diag, const struct array *picture);

/* NumPy's name for the type in which an element is stored. */
const char *npy_type_name(struct arena *arena, sl_type type);

#endif
