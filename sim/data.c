/* Binds files to buffers: picks the format, and fits what a file holds to what the kernel declares. */
#include "sim/formats.h"

#include <string.h>
#include <strings.h>

#define MAX_PICTURE_BYTES ((wide)1 << 32)

static bool tensor_decode(const struct encoded *file, struct array *array)
{
    return onnx_tensor_decode(file->arena, file->diag, file->where, file->bytes, file->size, array);
}

static bool tensor_encode(struct text *out, struct diag *diag, const struct array *array)
{
    onnx_tensor_encode(out, NULL, array);
    return diag_ok(diag);
}

static const struct format {
    const char *extension, *magic; /* a format with no magic is known by its name */
    bool (*decode)(const struct encoded *, struct array *);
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

static const char *const channel_names[] = {NULL, "grey", "grey with alpha", "RGB", "RGBA"};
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

bool picture_new(const struct encoded *file, int bits, int channels, int64_t width, int64_t height,
                 struct array *picture)
{
    if ((wide)width * height * channels * bits / 8 > MAX_PICTURE_BYTES)
        return diag_error(file->diag, file->where, "a picture of %lld x %lld pixels is over the limit of 4 GiB",
                          (long long)width, (long long)height);
    *picture = (struct array){{SL_UINT, bits}, 3, {channels, width, height}, NULL};
    picture->data = arena_alloc(file->arena, data_bytes(picture));
    return true;
}

/* ---- Pictures as buffers ---- */

/* Which of a buffer's dimensions a picture's are. `c` is -1 for a grey picture in two dimensions. */
struct picture_axes {
    int c, x, y;
    int channels;
};

static bool picture_axes_of(const struct array *shape, struct picture_axes *axes)
{
    /* A model's picture is a batch of one. */
    int rank = shape->rank == 4 && shape->extents[3] == 1 ? 3 : shape->rank;
    if (rank == 2)
        *axes = (struct picture_axes){-1, 0, 1, 1};
    else if (rank == 3 && shape->extents[0] <= 4)
        *axes = (struct picture_axes){0, 1, 2, (int)shape->extents[0]};
    else if (rank == 3 && shape->extents[2] <= 4)
        *axes = (struct picture_axes){2, 0, 1, (int)shape->extents[2]};
    else
        return false;
    return true;
}

static int64_t sample_place(const struct array *buffer, struct picture_axes axes, int64_t pixel, int channel)
{
    return axes.c == 2 ? channel * buffer->extents[0] * buffer->extents[1] + pixel : pixel * axes.channels + channel;
}

static bool not_a_picture(struct diag *diag, const char *path, const sl_func *func, const struct array *shape)
{
    diag_error(diag, (struct location){path, 0}, "'%s' is %s, which is not the shape of a picture", func->name,
               data_extents_text(diag->arena, shape));
    return diag_hint(diag, "a picture is W x H, or has up to 4 channels as well; a .npy file holds any array");
}

/* One channel of a pixel, as it would be in a picture of `channels`. Grey from colour is BT.601 luma. */
static uint64_t converted_sample(const struct array *picture, int64_t pixel, int channel, int channels)
{
    int64_t present = picture->extents[0], at = pixel * present;
    if (channels % 2 == 0 && channel == channels - 1)
        return present % 2 == 0 ? array_get(picture, at + present - 1) : (1U << picture->type.bits) - 1;
    if (present <= 2)
        return array_get(picture, at);
    if (channels >= 3)
        return array_get(picture, at + channel);
    return (19595 * array_get(picture, at) + 38470 * array_get(picture, at + 1) + 7471 * array_get(picture, at + 2) +
            32768) >>
           16;
}

static bool value_outside_type(const struct encoded *file, const sl_func *input, const struct array *array, int64_t at,
                               const char *value)
{
    struct text limits = {.arena = file->arena};
    text_wide(&limits, type_range(array->type).lo);
    text_format(&limits, " to ");
    text_wide(&limits, type_range(array->type).hi);
    diag_error(file->diag, file->where, "the value %s at %s does not fit '%s', which is %s", value,
               data_coordinates_text(file->arena, array, at), input->name, type_name(file->arena, array->type));
    return diag_hint(file->diag, "scale or clip the data to %s, or declare it with a wider type", text_string(&limits));
}

static const char *conversion_note(const struct encoded *file, const sl_func *input, const struct array *picture,
                                   int channels, bool is_scaled)
{
    if (picture->extents[0] == channels && !is_scaled)
        return NULL;
    return arena_format(file->arena, "%s is %s%s, and was converted to %s%s for '%s'", file->where.file,
                        is_scaled ? "16-bit " : "", channel_names[picture->extents[0]], is_scaled ? "8-bit " : "",
                        channel_names[channels], input->name);
}

static bool fit_picture(const struct encoded *file, const struct array *picture, const sl_func *input,
                        struct array *array, const char **note)
{
    struct picture_axes axes;
    *array = data_shape(input, NULL);
    if (!picture_axes_of(array, &axes))
        return not_a_picture(file->diag, file->where.file, input, array);
    array->extents[axes.x] = picture->extents[1];
    array->extents[axes.y] = picture->extents[2];
    array->data = arena_alloc(file->arena, data_bytes(array));

    sl_type type = array->type;
    bool is_scaled = picture->type.bits == 16 && type_equal(type, (sl_type){SL_UINT, 8});
    bool is_mask = type_equal(type, TYPE_BOOL);
    wide largest = type_range(type).hi, white = type_range(picture->type).hi;
    for (int64_t pixel = 0, count = picture->extents[1] * picture->extents[2]; pixel < count; pixel++) {
        for (int channel = 0; channel < axes.channels; channel++) {
            uint64_t sample = converted_sample(picture, pixel, channel, axes.channels);
            int64_t at = sample_place(array, axes, pixel, channel);
            if (is_mask && sample == white)
                sample = 1;
            else if (is_scaled)
                sample = (sample + 128) / 257;
            if (sample > largest)
                return value_outside_type(file, input, array, at, data_value_text(file->arena, picture->type, sample));
            array_set(array, at, type.kind == SL_FLOAT ? value_of_real(type, (double)sample) : sample);
        }
    }
    *note = conversion_note(file, input, picture, axes.channels, is_scaled);
    return true;
}

/* ---- Reading ---- */

static bool fit_array(const struct encoded *file, const struct array *stored, const sl_func *input, struct array *array)
{
    struct arena *arena = file->arena;
    sl_type type = input->types[0];
    if (stored->type.kind != type.kind || type_bytes(stored->type) != type_bytes(type)) {
        diag_error(file->diag, file->where, "the file holds %s, but '%s' is %s", npy_type_name(arena, stored->type),
                   input->name, type_name(arena, type));
        return diag_hint(file->diag, "convert it with astype(numpy.%s)", npy_type_name(arena, type));
    }
    if (stored->rank != input->rank) {
        struct array shape = data_shape(input, NULL);
        diag_error(file->diag, file->where, "the file has %d dimensions (%s), but '%s' has %d (%s)", stored->rank,
                   data_extents_text(arena, stored), input->name, input->rank, data_extents_text(arena, &shape));
        return diag_hint(file->diag, "reshape it; a NumPy shape is these extents reversed");
    }
    *array = *stored;
    array->type = type;
    for (int64_t at = 0, count = type.bits < stored->type.bits ? array_count(array) : 0; at < count; at++) {
        uint64_t value = array_get(stored, at);
        if (value_wrap(type, value) != value)
            return value_outside_type(file, input, array, at, data_value_text(arena, stored->type, value));
    }
    if (input->has_file_dims) {
        int inverse[MAX_RANK];
        for (int d = 0; d < input->rank; d++)
            inverse[input->file_dims[d]] = d;
        *array = data_transposed(arena, array, inverse);
    }
    return true;
}

static bool unknown_format(struct diag *diag, const char *path, const char *cause)
{
    diag_error(diag, (struct location){path, 0}, "%s", cause);
    return diag_hint(diag, "%s", known_formats);
}

static bool load(struct encoded *file, struct array *stored, bool *is_picture)
{
    const char *path = file->where.file;
    file->bytes = (const uint8_t *)file_read(file->arena, file->diag, path, &file->size);
    if (!file->bytes)
        return false;
    const struct format *format = format_of_contents(file);
    if (!format)
        return unknown_format(file->diag, path,
                              file->size ? "the file's contents are in no known format" : "the file is empty");
    *stored = (struct array){0};
    *is_picture = format->channels;
    return format->decode(file, stored);
}

bool data_load(struct arena *arena, struct diag *diag, const char *path, struct array *stored, bool *is_picture)
{
    return load(&(struct encoded){.arena = arena, .diag = diag, .where = {path, 0}}, stored, is_picture);
}

bool data_read(struct arena *arena, struct diag *diag, const char *path, const sl_func *input, struct array *array,
               const char **note)
{
    struct encoded file = {.arena = arena, .diag = diag, .where = {path, 0}};
    struct array stored;
    bool is_picture = false;
    *note = NULL;
    if (load(&file, &stored, &is_picture))
        return is_picture ? fit_picture(&file, &stored, input, array, note) : fit_array(&file, &stored, input, array);
    if (!file.bytes)
        diag_hint(diag, "'%s' is %s, so this must name a file that holds its data", input->name,
                  input->kind == FUNC_TABLE ? "a table" : "an input");
    return false;
}

/* ---- Writing ---- */

bool data_check_output(struct diag *diag, const char *path, const sl_func *output, const struct array *shape)
{
    const struct format *format = format_of_name(path);
    struct location where = {path, 0};
    struct picture_axes axes;
    if (!format)
        return unknown_format(diag, path, "the name does not end in a known extension");
    if (!format->channels)
        return true;
    if (!picture_axes_of(shape, &axes))
        return not_a_picture(diag, path, output, shape);
    if (shape->type.kind != SL_UINT || shape->type.bits > format->bits) {
        diag_error(diag, where, "'%s' is %s, and a %s file holds unsigned integers of up to %d bits", output->name,
                   type_name(diag->arena, shape->type), format->extension, format->bits);
        return diag_hint(diag, "write a .npy file, or convert the output in the kernel, as with sat_u8(...)");
    }
    if (!strchr(format->channels, '0' + axes.channels)) {
        diag_error(diag, where, "'%s' is %s, which a %s file cannot hold", output->name, channel_names[axes.channels],
                   format->extension);
        return diag_hint(diag, "write a .png or .npy file");
    }
    return true;
}

static struct array as_picture(struct arena *arena, const struct array *array)
{
    struct picture_axes axes = {0};
    picture_axes_of(array, &axes);
    struct array picture = {
        array->type, 3, {axes.channels, array->extents[axes.x], array->extents[axes.y]}, array->data};
    if (axes.c != 2)
        return picture;
    picture.data = arena_alloc(arena, data_bytes(array));
    for (int64_t at = 0, count = array_count(array); at < count; at++)
        array_set(&picture, at,
                  array_get(array, sample_place(array, axes, at / axes.channels, (int)(at % axes.channels))));
    return picture;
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
