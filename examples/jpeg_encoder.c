/* A whole JPEG encoder for grey pictures, at a pixel a clock. The list `file` is the bytes of a baseline JPEG file.
 * W and H are multiples of 8. Each row of blocks ends with a restart marker, so every scan below runs along one row.
 *
 *     sluice run examples/jpeg_encoder.c in=photo.png file=bytes.npy */
#include "jpeg.h"

#include <math.h>
#include <sluice.h>

enum { HEADER_BYTES = 328, END_OF_BLOCK = 0x00, SIXTEEN_ZEROS = 0xf0 };

struct tables {
    int zigzag[64][2];              /* the column and the row of each coefficient */
    int codes[2][256], bits[2][256]; /* for the mean, and for the other coefficients; by run of zeros and size */
    unsigned char header[HEADER_BYTES];
    int header_length;
};

static void put(struct tables *t, int count, const int *bytes)
{
    for (int i = 0; i < count; i++)
        t->header[t->header_length++] = (unsigned char)bytes[i];
}
#define PUT(t, ...) put(t, sizeof((int[]){__VA_ARGS__}) / sizeof(int), (int[]){__VA_ARGS__})

/* Each further zero, and each further bit of the value, is taken to be half as likely. 0 for a symbol that is never used. */
static int code_length(int is_mean, int symbol)
{
    int run = symbol / 16, size = symbol % 16, length = 1 + size + run + (run > 0);
    if (is_mean)
        return symbol < 12 ? 4 : 0;
    if (size == 0 || size > 10)
        return symbol == END_OF_BLOCK ? 3 : symbol == SIXTEEN_ZEROS ? 8 : 0;
    return length < 16 ? length : 16;
}

static void put_huffman_table(struct tables *t, int number)
{
    int start = t->header_length, code = 0;
    PUT(t, 0xff, 0xc4, 0, 0, number << 4);
    t->header_length += 16;
    for (int length = 1; length <= 16; length++, code *= 2)
        for (int symbol = 0; symbol < 256; symbol++)
            if (code_length(number == 0, symbol) == length) {
                t->header[start + 4 + length]++;
                t->codes[number][symbol] = code++;
                t->bits[number][symbol] = length;
                PUT(t, symbol);
            }
    t->header[start + 3] = (unsigned char)(t->header_length - start - 2);
}

static void fill_tables(struct tables *t, int width, int height)
{
    PUT(t, 0xff, 0xd8, 0xff, 0xdb, 0, 67, 0);
    for (int diagonal = 0, k = 0; diagonal < 15; diagonal++)
        for (int i = 0; i <= diagonal; i++) {
            int u = diagonal % 2 ? diagonal - i : i, v = diagonal - u;
            if (u > 7 || v > 7)
                continue;
            t->zigzag[k][0] = u;
            t->zigzag[k++][1] = v;
            PUT(t, JPEG_STEP(v, u));
        }
    PUT(t, 0xff, 0xc0, 0, 11, 8, height >> 8, height, width >> 8, width, 1, 1, 0x11, 0);
    put_huffman_table(t, 0);
    put_huffman_table(t, 1);
    PUT(t, 0xff, 0xdd, 0, 4, width / 8 >> 8, width / 8);
    PUT(t, 0xff, 0xda, 0, 8, 1, 1, 0, 0, 63, 0);
}

/* coefficient(n, y) is number n % 64, in zigzag order, of block n / 64 in row y. */
static void transform(sl_pipeline *p, const struct tables *t)
{
    long cosines[8][8], reciprocals[64];
    for (int i = 0; i < 64; i++) {
        int u = i / 8;
        cosines[u][i % 8] = lround(512 * (u ? cos((2 * (i % 8) + 1) * u * acos(-1) / 16) : sqrt(0.5)));
        reciprocals[i] = lround(16384.0 / JPEG_STEP(t->zigzag[i][1], t->zigzag[i][0]));
    }
    sl_table(p, basis, i10, &cosines[0][0], 8, 8);
    sl_table(p, reciprocal, u11, reciprocals, 64);
    sl_table(p, zigzag, u3, &t->zigzag[0][0], 2, 64);
    sl_rdom(p, r, 0, 8);
    sl_def(p, rows(x, y) = i11(sum(basis(r, x % 8) * (i32(in(x / 8 * 8 + r, y)) - 128)) + 512 >> 10));
    sl_def(p, dct(n, y) = sum(basis(r, zigzag(1, n % 64)) * i32(rows(n / 64 * 8 + zigzag(0, n % 64), 8 * y + r))));
    sl_def(p, coefficient(n, y) = i12((dct(n, y) >> 7) * reciprocal(n % 64) + (1 << 16) >> 17));
}

/* code(n, y) is what stands for a coefficient, and its length, which is mostly 0. */
static void encode(sl_pipeline *p, const struct tables *t)
{
    sl_table(p, huffman_code, u16, &t->codes[0][0], 256, 2);
    sl_table(p, huffman_bits, u5, &t->bits[0][0], 256, 2);
    sl_boundary(p, coefficient, constant(0), 8 * W, H / 8);
    sl_def(p, value(n, y) = coefficient(n, y) - (n % 64 == 0 ? coefficient(n - 64, y) : 0));
    sl_def(p, size(n, y) = u4(12 - clz(abs(value(n, y)))));

    sl_rdom(p, k, 0, 64);
    sl_def(p, last(block, y) = maximum(value(64 * block + k, y) != 0 ? u7(k) : 0));
    sl_rdom(p, i, 0, 8 * W);
    sl_def(p, zeros(n, y) = u4(0));
    sl_def(p, zeros(i, y) = i % 64 == 0 || value(i, y) != 0 ? 0 : zeros(i - 1, y) + 1);

    sl_def(p, has_ended(n, y) = n % 64 > last(n / 64, y));
    sl_def(p, symbol(n, y) = u8(n % 64 == 0 || has_ended(n, y) ? 0 : zeros(n - 1, y)) << 4 | size(n, y));
    sl_def(p, is_coded(n, y) = has_ended(n, y) ? n % 64 == last(n / 64, y) + 1 : n % 64 == 0 || value(n, y) != 0 || zeros(n - 1, y) == 15);
    sl_def(p, digits(n, y) = u32(value(n, y) - (value(n, y) < 0)) & (u32(1) << size(n, y)) - 1);
    sl_def(p, code(n, y) = is_coded(n, y) ? {u32(huffman_code(symbol(n, y), n % 64 > 0)) << size(n, y) | digits(n, y), u32(huffman_bits(symbol(n, y), n % 64 > 0) + size(n, y))} : {u32(0), u32(0)});
    sl_boundary(p, code, repeat_edge, 8 * W, H / 8);
}

/* packed(n, y) is the up to four bytes that code n completes, the first highest, and their number. */
static void pack(sl_pipeline *p)
{
    /* Seven ones fill a row's last byte, if it has been begun. */
    sl_def(p, padded(n, y) = n < 8 * W ? {u26(code(n, y)[0]), u26(code(n, y)[1])} : {u26(127), u26(7)});
    sl_rdom(p, m, 0, 8 * W + 1);
    sl_def(p, used(n, y) = u3(0));
    sl_def(p, used(m, y) = used(m - 1, y) + u3(padded(m, y)[1]));
    sl_def(p, end(n, y) = u6(used(n - 1, y)) + u5(padded(n, y)[1]));
    sl_def(p, placed(n, y) = u40(padded(n, y)[0]) << 40 - end(n, y));
    sl_def(p, begun(n, y) = u8(0));
    sl_def(p, begun(m, y) = (end(m, y) < 8 ? begun(m - 1, y) : 0) | u8(placed(m, y) >> 32 - (end(m, y) & 56)));
    sl_def(p, packed(n, y) = {u32(placed(n, y) >> 8) | u32(begun(n - 1, y)) << 24, u32(end(n, y) >> 3)});
    sl_boundary(p, packed, repeat_edge, 8 * W + 1, H / 8);
}

SL_KERNEL(jpeg_encoder, p)
{
    sl_const(p, W, 512);
    sl_const(p, H, 512);
    sl_input(p, in, u8, W, H);
    struct tables tables = {0};
    fill_tables(&tables, W, H);
    transform(p, &tables);
    encode(p, &tables);
    pack(p);

    /* A step has places j for eight bytes. In a row, the header's steps come first, and the marker's last. The odd places
     * of the others are for the 0 that must follow each 0xff. */
    int head = HEADER_BYTES / 8, header_length = tables.header_length;
    sl_let(p, head), sl_let(p, header_length);
    sl_table(p, header, u8, tables.header, 8, head);
    sl_def(p, byte(j, n, y) = u8(packed(n - head, y)[0] >> 24 - j / 2 * 8));
    sl_def(p, file(j, n, y) = select(n < head, header(j, min(n, head - 1)), n - head <= 8 * W, j % 2 == 1 ? 0 : byte(j, n, y), j == 0, 0xff, u8(y == H / 8 - 1 ? 0xd9 : 0xd0 + y % 8)));
    sl_def(p, is_byte(j, n, y) = select(n < head, y == 0 && 8 * n + j < header_length, n - head <= 8 * W, j / 2 < i32(packed(n - head, y)[1]) && (j % 2 == 0 || byte(j, n, y) == 0xff), j < 2));
    sl_list(p, file, is_byte, 2 * W * H + 1024, 8, head + 8 * W + 2, H / 8);
    sl_schedule(p, vectorize(file, j, 8));
}
