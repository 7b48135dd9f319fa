/* Encodes one picture at three levels of approximation, as level0.jpg, level8.jpg and level24.jpg:
 *
 *     sluice run examples/jpeg.c --host examples/jpeg_host.c in=examples/images/camera.png
 */
#include "jpeg.h"
#include "jpeg_driver.h"

#include <sluice_host.h>
#include <stdio.h>
#include <stdlib.h>

enum { END_OF_BLOCK = 0x00, SIXTEEN_ZEROS = 0xf0 };

struct huffman {
    int count;
    uint8_t symbols[256], length[256];
    uint16_t code[256];
};

struct encoder {
    FILE *file;
    uint32_t bits;
    int bit_count;
    int zigzag[64]; /* 8 * v + u */
    struct huffman dc, ac;
};

static void put_word(FILE *file, int word)
{
    fputc(word >> 8, file);
    fputc(word & 0xff, file);
}

static void put_bits(struct encoder *e, uint32_t bits, int count)
{
    e->bits = e->bits << count | (bits & ((1U << count) - 1));
    for (e->bit_count += count; e->bit_count >= 8; e->bit_count -= 8)
        if (fputc((int)(e->bits >> (e->bit_count - 8) & 0xff), e->file) == 0xff)
            fputc(0, e->file);
}

/* Gives the symbols their codes, `counts[n]` of them n + 1 bits long, and writes the table. */
static void put_table(FILE *file, struct huffman *table, int kind, const uint8_t counts[16])
{
    put_word(file, 0xffc4);
    put_word(file, 19 + table->count);
    fputc(kind << 4, file);
    fwrite(counts, 1, 16, file);
    fwrite(table->symbols, 1, (size_t)table->count, file);
    for (int bits = 1, code = 0, at = 0; bits <= 16; bits++, code <<= 1)
        for (int i = 0; i < counts[bits - 1]; i++, at++) {
            table->code[table->symbols[at]] = (uint16_t)code++;
            table->length[table->symbols[at]] = (uint8_t)bits;
        }
}

/* Small values after short runs of zeros are the most common, and get the shortest codes. */
static void put_tables(struct encoder *e)
{
    for (int size = 0; size < 12; size++)
        e->dc.symbols[e->dc.count++] = (uint8_t)size;
    e->ac.symbols[e->ac.count++] = END_OF_BLOCK;
    for (int rarity = 1; rarity <= 25; rarity++)
        for (int run = 0; run < 16; run++)
            if (rarity - run >= 1 && rarity - run <= 10)
                e->ac.symbols[e->ac.count++] = (uint8_t)(run << 4 | (rarity - run));
    e->ac.symbols[e->ac.count++] = SIXTEEN_ZEROS;
    put_table(e->file, &e->dc, 0, (uint8_t[16]){[2] = 6, [4] = 6});
    put_table(e->file, &e->ac, 1, (uint8_t[16]){[1] = 2, [2] = 1, [3] = 2, [4] = 4, [6] = 8, [11] = 145});
}

static void put_headers(struct encoder *e, int width, int height)
{
    for (int diagonal = 0, at = 0; diagonal < 15; diagonal++)
        for (int i = 0; i <= diagonal; i++) {
            int u = diagonal % 2 ? diagonal - i : i;
            if (u < 8 && diagonal - u < 8)
                e->zigzag[at++] = 8 * (diagonal - u) + u;
        }
    fwrite("\xff\xd8\xff\xdb\x00\x43\x00", 1, 7, e->file);
    for (int i = 0; i < 64; i++)
        fputc(JPEG_STEP(e->zigzag[i] % 8, e->zigzag[i] / 8), e->file);
    fwrite("\xff\xc0\x00\x0b\x08", 1, 5, e->file);
    put_word(e->file, height);
    put_word(e->file, width);
    fwrite("\x01\x01\x11\x00", 1, 4, e->file);
    put_tables(e);
    fwrite("\xff\xda\x00\x08\x01\x01\x00\x00\x3f\x00", 1, 10, e->file);
}

static void put_value(struct encoder *e, const struct huffman *table, int run, int value)
{
    int size = 0;
    while (abs(value) >> size)
        size++;
    put_bits(e, table->code[run << 4 | size], table->length[run << 4 | size]);
    put_bits(e, (uint32_t)(value < 0 ? value - 1 : value), size);
}

static void put_block(struct encoder *e, const int16_t *block, int width, int previous_dc)
{
    int run = 0;
    put_value(e, &e->dc, 0, block[0] - previous_dc);
    for (int i = 1; i < 64; i++) {
        int value = block[e->zigzag[i] / 8 * width + e->zigzag[i] % 8];
        for (; value && run >= 16; run -= 16)
            put_value(e, &e->ac, 15, 0);
        if (value)
            put_value(e, &e->ac, run, value);
        run = value ? 0 : run + 1;
    }
    if (run)
        put_value(e, &e->ac, 0, 0);
}

static int write_jpeg(const char *path, const int16_t *coefficients, int width, int height)
{
    struct encoder e = {.file = fopen(path, "wb")};
    if (!e.file) {
        perror(path);
        return 1;
    }
    put_headers(&e, width, height);
    for (int y = 0, dc = 0; y < height; y += 8)
        for (int x = 0; x < width; x += 8) {
            put_block(&e, coefficients + y * width + x, width, dc);
            dc = coefficients[y * width + x];
        }
    put_bits(&e, 0x7f, 7);
    put_word(e.file, 0xffd9);
    return fclose(e.file) != 0;
}

int sluice_host(const sluice_board *board)
{
    static const int LEVELS[] = {0, 8, 24};
    jpeg_device device = jpeg_open(board->read, board->write, board->context);
    int width = (int)board->extent(board->context, "in", 0);
    int height = (int)board->extent(board->context, "in", 1);
    uint8_t *picture = malloc((size_t)width * height);
    int16_t *coefficients = malloc(sizeof *coefficients * width * height);
    int status = !picture || !coefficients;
    for (int i = 0; i < 3 && !status; i++) {
        char path[32];
        board->read_file(board->context, "in", 0, picture, (size_t)width * height);
        jpeg_approximate(&device, LEVELS[i]);
        uint64_t start = board->clock(board->context);
        board->send(board->context, "in", picture);
        board->receive(board->context, "out", coefficients);
        board->wait_for_streams(board->context);
        snprintf(path, sizeof path, "level%d.jpg", LEVELS[i]);
        printf("%s: %llu clocks\n", path, (unsigned long long)(board->clock(board->context) - start));
        status = write_jpeg(path, coefficients, width, height);
    }
    free(picture);
    free(coefficients);
    return status;
}
