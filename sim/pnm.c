/* Netpbm's PGM and PPM files, plain or raw. */
#include "sim/formats.h"

#include <ctype.h>
#include <string.h>

/* The next decimal number, after any space and comments, or -1. */
static int64_t next_number(const struct encoded *file, size_t *at)
{
    for (bool in_comment = false; *at < file->size; ++*at) {
        int c = file->bytes[*at];
        in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
        if (!in_comment && !isspace(c))
            break;
    }
    int64_t number = -1;
    for (; *at < file->size && isdigit(file->bytes[*at]) && number <= INT32_MAX; ++*at)
        number = MAX(number, 0) * 10 + (file->bytes[*at] - '0');
    return number;
}

static bool truncated(const struct encoded *file)
{
    diag_error(file->diag, file->where, "the file is truncated: it has fewer samples than its header says");
    return diag_hint(file->diag, "save or copy it again");
}

static bool read_plain(const struct encoded *file, size_t at, int64_t largest, struct array *picture)
{
    for (int64_t i = 0, count = array_count(picture); i < count; i++) {
        int64_t sample = next_number(file, &at);
        if (sample < 0 && at == file->size)
            return truncated(file);
        if (sample < 0 || sample > largest)
            return diag_error(file->diag, file->where, "sample %lld is not a number from 0 to %lld", (long long)i,
                              (long long)largest);
        array_set(picture, i, (uint64_t)sample);
    }
    return true;
}

static bool read_raw(const struct encoded *file, size_t at, struct array *picture)
{
    /* One space ends the header, though programs on Windows write two. */
    size_t size = data_bytes(picture);
    at += file->size - at == size + 2 && memcmp(file->bytes + at, "\r\n", 2) == 0 ? 2 : 1;
    if (file->size < at + size)
        return truncated(file);
    memcpy(picture->data, file->bytes + at, size);
    swap_bytes(picture->data, array_count(picture), type_bytes(picture->type));
    return true;
}

bool pnm_decode(const struct encoded *file, struct array *picture)
{
    int kind = file->bytes[1];
    size_t at = 2;
    int64_t width = next_number(file, &at), height = next_number(file, &at), largest = next_number(file, &at);
    if (width < 1 || height < 1 || largest < 1 || largest > UINT16_MAX) {
        diag_error(file->diag, file->where, "the PGM or PPM header is damaged");
        return diag_hint(file->diag, "it gives a width, a height and a largest sample of at most 65535");
    }
    if (!picture_new(file, largest > UINT8_MAX ? 16 : 8, kind == '3' || kind == '6' ? 3 : 1, width, height, picture))
        return false;
    return kind < '5' ? read_plain(file, at, largest, picture) : read_raw(file, at, picture);
}

bool pnm_encode(struct text *out, struct diag *diag, const struct array *picture)
{
    (void)diag;
    int bytes = type_bytes(picture->type);
    text_format(out, "P%d\n%lld %lld\n%d\n", picture->extents[0] == 1 ? 5 : 6, (long long)picture->extents[1],
                (long long)picture->extents[2], (1 << picture->type.bits) - 1);
    size_t start = out->length;
    text_append(out, picture->data, data_bytes(picture));
    swap_bytes(out->data + start, array_count(picture), bytes);
    return true;
}
