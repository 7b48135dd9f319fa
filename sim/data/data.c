/* Binds files to buffers: picks the format by which each is read or written. */
#include "frontends/onnx/onnx.h"
#include "sim/data/formats.h"

#include <string.h>
#include <strings.h>

static bool tensor_decode(const struct encoded *file, struct decoded *stored)
{
    return onnx_tensor_decode(file->arena, file->diag, file->where, file->bytes, file->size, &stored->array);
}

static bool tensor_encode(struct text *out, struct diag *diag, const struct array *array)
{
    onnx_tensor_encode(out, NULL, array);
    return diag_ok(diag);
}

static const struct format {
    const char *extension, *magic; /* a format with no magic is known by its name */
    bool (*decode)(const struct encoded *, struct decoded *);
    bool (*encode)(struct text *, struct diag *, const struct array *);
    const char *channels; /* the counts that it can hold, as digits; NULL where it holds any array */
    int bits;
} formats[] = {
    {".npy", "\x93NUMPY", npy_decode, npy_encode, NULL, 64}, {".png", "\x89PNG", png_decode, png_encode, "1234", 16},
    {".jpg", "\xff\xd8", jpeg_decode, jpeg_encode, "13", 8}, {".jpeg", "\xff\xd8", jpeg_decode, jpeg_encode, "13", 8},
    {".pgm", "P5", pnm_decode, pnm_encode, "1", 16},         {".pgm", "P2", pnm_decode, pnm_encode, "1", 16},
    {".ppm", "P6", pnm_decode, pnm_encode, "3", 16},         {".ppm", "P3", pnm_decode, pnm_encode, "3", 16},
    {".pb", NULL, tensor_decode, tensor_encode, NULL, 64},
};

static const char known_formats[] = "Sluice reads and writes .npy, .png, .jpg, .pgm, .ppm and .pb";

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static const struct format *format_of_name(const char *path)
{
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (has_extension(path, formats[i].extension))
            return &formats[i];
    return NULL;
}

static const struct format *format_of_contents(const struct encoded *file)
{
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].magic ? strncmp((const char *)file->bytes, formats[i].magic, strlen(formats[i].magic)) == 0
                             : has_extension(file->where.file, formats[i].extension))
            return &formats[i];
    return NULL;
}

void swap_bytes(void *data, int64_t count, int item_bytes)
{
    for (uint8_t *item = data; count-- > 0; item += item_bytes) {
        for (int low = 0, high = item_bytes - 1; low < high; low++, high--) {
            uint8_t byte = item[low];
            item[low] = item[high];
            item[high] = byte;
        }
    }
}

/* ---- Reading ---- */

static bool unknown_format(struct diag *diag, const char *path, const char *cause)
{
    diag_error(diag, (struct location){path, 0}, "%s", cause);
    return diag_hint(diag, "%s", known_formats);
}

static bool load(struct encoded *file, struct decoded *stored)
{
    const char *path = file->where.file;
    file->bytes = (const uint8_t *)file_read(file->arena, file->diag, path, &file->size);
    if (!file->bytes)
        return false;
    const struct format *format = format_of_contents(file);
    if (!format)
        return unknown_format(file->diag, path,
                              file->size ? "the file's contents are in no known format" : "the file is empty");
    return format->decode(file, stored);
}

bool data_load(struct arena *arena, struct diag *diag, const char *path, struct array *stored, bool *is_picture)
{
    struct decoded decoded = {0};
    bool ok = load(&(struct encoded){.arena = arena, .diag = diag, .where = {path, 0}}, &decoded);
    *stored = decoded.array;
    *is_picture = decoded.white;
    if (ok && stored->type.kind == SL_FLOAT && !type_is_c_float(stored->type)) {
        stored->type = SL_F(type_is_wide(stored->type) ? 64 : 32);
        *stored = array_shaped(arena, *stored);
        for (int64_t at = array_count(stored) - 1; at >= 0; at--)
            array_set(stored, at, float_convert(stored->type, decoded.array.type, array_get(&decoded.array, at)));
    }
    return ok;
}

bool data_read(struct arena *arena, struct diag *diag, const char *path, const sl_func *input, struct array *array,
               const char **note)
{
    struct encoded file = {.arena = arena, .diag = diag, .where = {path, 0}};
    struct decoded stored = {0};
    *note = NULL;
    if (load(&file, &stored))
        return stored.white ? fit_picture(&file, &stored, input, array, note)
                            : fit_array(&file, &stored.array, input, array, note);
    if (!file.bytes)
        diag_hint(diag, "'%s' is %s, so this must name a file that holds its data", input->name,
                  input->kind == FUNC_TABLE ? "a table" : "an input");
    return false;
}

static struct array own_shape(const struct decoded *stored)
{
    const int64_t *extents = stored->array.extents;
    struct array grey = {.type = stored->array.type, .rank = 2, .extents = {extents[1], extents[2]}};
    return stored->white && extents[0] == 1 ? grey : stored->array;
}

bool data_peek(struct diag *diag, const char *path, struct array *shape)
{
    struct arena *scratch = arena_new();
    struct decoded stored = {0};
    bool ok =
        load(&(struct encoded){.arena = scratch, .diag = diag, .where = {path, 0}, .may_be_empty = true}, &stored);
    *shape = own_shape(&stored);
    shape->data = NULL;
    arena_free(scratch);
    return ok;
}

bool data_read_any_shape(struct arena *arena, struct diag *diag, const char *path, const sl_func *input,
                         struct array *array, const char **note)
{
    struct encoded file = {.arena = arena, .diag = diag, .where = {path, 0}, .may_be_empty = true};
    struct decoded stored = {0};
    *note = NULL;
    if (!load(&file, &stored))
        return false;
    /* A picture is converted to the buffer's channels, if the buffer has a picture's shape. */
    struct array declared = data_shape(input, NULL), own = own_shape(&stored);
    sl_func shaped = *input;
    if (!stored.white || !picture_axes_of(&declared, &(struct picture_axes){0})) {
        shaped.rank = own.rank;
        for (int d = 0; d < own.rank; d++)
            shaped.extents[d] =
                arena_copy(arena, &(sl_expr){.op = OP_CONST, .type = TYPE_INDEX, .value = (uint64_t)own.extents[d]},
                           sizeof(sl_expr));
    }
    return stored.white ? fit_picture(&file, &stored, &shaped, array, note)
                        : fit_array(&file, &stored.array, &shaped, array, note);
}

/* ---- Writing ---- */

bool data_is_file_name(const char *path)
{
    return format_of_name(path);
}

bool data_check_output(struct diag *diag, const char *path, const sl_func *output, const struct array *shape)
{
    const struct format *format = format_of_name(path);
    struct location where = {path, 0};
    struct picture_axes axes;
    if (!format)
        return unknown_format(diag, path, "the name does not end in a known extension");
    if (!format->channels)
        return true;
    if (output->list.capacity) {
        diag_error(diag, where, "'%s' is a list, which a picture cannot hold", output->name);
        return diag_hint(diag, "write a .npy file");
    }
    if (!picture_axes_of(shape, &axes))
        return not_a_picture(diag, path, output, shape);
    if (shape->type.kind != SL_UINT || shape->type.bits > format->bits) {
        diag_error(diag, where, "'%s' is %s, and a %s file holds unsigned integers of up to %d bits", output->name,
                   type_name(diag->arena, shape->type), format->extension, format->bits);
        return diag_hint(diag, "write a .npy file, or convert the output in the kernel, as with sat_u8(...)");
    }
    if (!strchr(format->channels, '0' + axes.channels)) {
        diag_error(diag, where, "'%s' is %s, which a %s file cannot hold", output->name, channels_name(axes.channels),
                   format->extension);
        return diag_hint(diag, "write a .png or .npy file");
    }
    return true;
}

struct array data_in_file_order(struct arena *arena, const char *path, const sl_func *output, const struct array *array)
{
    return output->has_file_dims && !format_of_name(path)->channels ? data_transposed(arena, array, output->file_dims)
                                                                    : *array;
}

bool data_encode(struct arena *arena, struct diag *diag, const char *path, const struct array *array,
                 struct file_contents *file)
{
    const struct format *format = format_of_name(path);
    struct array stored = format->channels ? as_picture(arena, array) : *array;
    struct text out = {.arena = arena};
    bool ok = format->encode(&out, diag, &stored);
    *file = (struct file_contents){path, out.data, out.length};
    return ok;
}
