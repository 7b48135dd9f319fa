/* The file formats behind data.h. */
#ifndef SIM_DATA_FORMATS_H
#define SIM_DATA_FORMATS_H

#include "sim/data/data.h"

/* A picture is an array of u8 or u16 with extents (channels, width, height). One or two channels are grey, three or
 * four are RGB, and the second or fourth is alpha. */

/* A file in memory, and where its errors go. */
struct encoded {
    struct arena *arena;
    struct diag *diag;
    struct location where;
    const uint8_t *bytes;
    size_t size;
    bool may_be_empty;
};

/* What a file holds. */
struct decoded {
    struct array array;
    uint32_t white;   /* a picture's largest sample; 0 if this is no picture */
    int padding_bits; /* the low bits of each sample that the file calls insignificant */
};

void swap_bytes(void *data, int64_t count, int item_bytes);

bool npy_decode(const struct encoded *file, struct decoded *stored);
bool png_decode(const struct encoded *file, struct decoded *picture);
bool jpeg_decode(const struct encoded *file, struct decoded *picture);
bool pnm_decode(const struct encoded *file, struct decoded *picture);

bool npy_encode(struct text *out, struct diag *diag, const struct array *array);
bool png_encode(struct text *out, struct diag *diag, const struct array *picture);
bool jpeg_encode(struct text *out, struct diag *diag, const struct array *picture);
bool pnm_encode(struct text *out, struct diag *diag, const struct array *picture);

/* NumPy's name for the type in which an element is stored. */
const char *npy_type_name(struct arena *arena, sl_type type);

/* ---- conversion.c ---- */

/* As data_read, for a file that holds an array. */
bool fit_array(const struct encoded *file, const struct array *stored, const sl_func *input, struct array *array,
               const char **note);
/* Reports that `value` does not fit element `at` of the input's array. */
bool value_outside_type(const struct encoded *file, const sl_func *input, const struct array *array, int64_t at,
                        const char *value);

/* ---- pictures.c ---- */

/* Zeroed data for a picture, unless its header asks for an absurd amount. */
bool picture_new(const struct encoded *file, int bits, int channels, int64_t width, int64_t height,
                 struct decoded *picture);
/* Turns and mirrors a picture as its EXIF data tells a viewer to. The data begins with "Exif". */
void picture_orient(struct arena *arena, const uint8_t *exif, size_t size, struct array *picture);
const char *channels_name(int channels);

/* Which of a buffer's dimensions a picture's are. `c` is -1 for a grey picture in two dimensions. */
struct picture_axes {
    int c, x, y;
    int channels;
};

bool picture_axes_of(const struct array *shape, struct picture_axes *axes);
/* Reports a shape that has no such axes. */
bool not_a_picture(struct diag *diag, const char *path, const sl_func *func, const struct array *shape);
/* As data_read, for a file that holds a picture. */
bool fit_picture(const struct encoded *file, const struct decoded *picture, const sl_func *input, struct array *array,
                 const char **note);
/* An array that has such axes, as a picture. */
struct array as_picture(struct arena *arena, const struct array *array);

#endif
