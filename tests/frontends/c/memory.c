/* Pointers, structs, tables and globals. The cases are as in loops.c. */
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// case: w=6 h=4 => input rgb: u8 extents(3, max(w, 1), max(h, 1)) => rgb(c, x, y) => grey(i, i_row)
void interleaved(const uint8_t *restrict rgb, uint8_t *restrict grey, int w, int h)
{
    assert(rgb && w > 0);
    memset(grey, 0, (size_t)w * h);
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            for (int c = 0; c < 3; c++)
                grey[y * w + x] += rgb[(y * w + x) * 3 + c] / 3;
    for (int i = 0; i < w * h; i++)
        grey[i] ^= i % w + i / w;
}

// case: w=6 h=4 stride=8 => in((x * 2) + 1, (y * 2) + 1)
void strided(const uint8_t *in, int stride, uint8_t *out, int w, int h)
{
    for (int y = 0; y < h / 2; y++) {
        const uint8_t *row = in + 2 * y * stride;
        for (int x = 0; x < w / 2; x++)
            out[y * (w / 2) + x] = (uint8_t)((row[2 * x] + row[stride + 2 * x + 1] + 1) >> 1);
    }
}

static float dot(const float *a, const float *b, int n)
{
    float sum = 0;
    while (n-- > 0)
        sum += *a++ * *b++;
    return sum;
}

static void swap(float *a, float *b)
{
    float kept = *a;
    *a = *b;
    *b = kept;
}

static void scale_rows(int n, float m[][n], float by)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            m[i][j] *= by;
}

// case: n=5 => input flat: f32 extents(n, n)
void rows_as_pointers(int n, float a[n][n], float *flat, float y[n])
{
    float(*view)[n] = (float(*)[n])flat;
    float scratch[n], low = y[0], high = y[n - 1];
    for (int i = 0; i < n; i++)
        scratch[i] = dot(a[i], view[i], n);
    if (low > high)
        swap(&low, &high);
    scale_rows(n, a, high - low);
    memcpy(y, scratch, sizeof scratch);
    memmove(y + 1, y, (size_t)(n - 1) * sizeof *y);
    memmove(a[0], &a[0][1], (size_t)(n - 1) * sizeof(float));
    float *all = &a[0][0];
    for (int i = 0; i < n * n; i++)
        all[i] += flat[i];
}

typedef struct {
    float re, im;
} complex_t;

struct particle {
    float place[2];
    int16_t charge;
    bool is_alive;
};

struct image {
    int width, height;
    uint8_t *pixels;
    struct {
        float gain;
    };
    long total;
};

static complex_t times(complex_t a, complex_t b)
{
    return (complex_t){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// case: n=7 image_width=5 image_height=3 image_gain=0.5 turn_re=0.6 turn_im=0.8 => input z: f32 extents(2, n) => input
// particles_charge: i16
void structs(int n, complex_t z[n], complex_t turn, struct particle *particles, struct image *image)
{
    complex_t sum = {0}, recent[2] = {[1] = {.im = 1}};
    for (int i = 0; i < n; i++) {
        z[i] = times(z[i], i % 2 ? turn : recent[1]);
        recent[i & 1] = z[i];
        sum.re += z[i].re;
        struct particle *p = &particles[i];
        if (p->is_alive)
            p->place[i % 2] += z[i].im * p->charge;
    }
    particles[0] = particles[n - 1];
    z[0] = sum;
    for (int y = 0; y < image->height; y++)
        for (int x = 0; x < image->width; x++) {
            uint8_t *pixel = image->pixels + y * image->width + x;
            *pixel = (uint8_t)(*pixel * image->gain);
            image->total += *pixel;
        }
}

enum { TAPS = 4 };
static const struct {
    int dx;
    float weight;
} taps[TAPS] = {{0, 0.5f}, {1, 0.25f}, [3] = {.weight = 2, .dx = 2}};
int squares[2][4] = {0, 1, 4, 9, {16}};
static int tuned[3] = {1, 2, 3};
static const int length = 10;
int calls, bias = 7, g;
float history[12];

void retune(void)
{
    tuned[0] = bias++;
}

static int third(int *values)
{
    return values[2];
}

// case: => table squares => input tuned => input history => param bias: i32 reset 7
void globals(const uint8_t in[12], int out[12])
{
    static int weights[] = {3, 5, 7};
    int counts[16] = {0}, order[4] = {3, 1, 2, 0};
    const char *digits = "0123456789abcde\n";
    for (g = 0; g < length; g++) {
        for (int k = 0; k < TAPS; k++)
            history[g] += taps[k].weight * in[g + taps[k].dx];
        out[g] = squares[g & 1][order[in[g] & 3]] + tuned[g % 3] + bias + digits[in[g] >> 4] + counts[in[g] % 16]++;
    }
    calls += third(weights) + third(squares[0]);
}

// case: n=40 --shape kept=40 => input counts: u32 extents(256)
int indexed_by_data(int n, const uint8_t *in, uint32_t *counts, uint8_t *kept, int even[40], int odd[40])
{
    uint8_t *next = kept;
    for (int i = 0; i < n; i++) {
        int v = in[i];
        counts[v]++;
        if (v > 100)
            *next++ = in[i];
        int *side = v & 1 ? odd : even;
        side[i] = v;
    }
    return (int)(next - kept);
}

// case: depth=3 h=8 w=9 k=3 stride=2 pad=1 => in(((x * 2) + i) - 1, => input out: f32 extents(5, 4)
void convolves(const float *in, const float *weights, float *out, int depth, int h, int w, int k, int stride, int pad)
{
    int rows = (h + 2 * pad - k) / stride + 1, columns = (w + 2 * pad - k) / stride + 1;
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++) {
            float sum = 0;
            for (int c = 0; c < depth; c++)
                for (int j = 0; j < k; j++)
                    for (int i = 0; i < k; i++) {
                        int v = y * stride - pad + j, u = x * stride - pad + i;
                        if (v < 0 || v >= h || u < 0 || u >= w)
                            continue;
                        sum += in[(c * h + v) * w + u] * weights[(c * k + j) * k + i];
                    }
            out[y * columns + x] = sum;
        }
}

struct size {
    int w, h;
};

static int mirrored(int at, int length)
{
    if (at < 0)
        return -at;
    if (at >= length)
        return 2 * length - 2 - at;
    return at;
}

// case: size_w=7 size_h=5 => input data: u8 extents(size_w, size_h) => input wrapped: i8 extents(size_w, size_h)
void at_the_edges(const struct size *size, const void *data, const int8_t *wrapped, int *out)
{
    const uint8_t *in = data;
    const int w = size->w, h = size->h;
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++, out++)
            for (int d = -1; d <= 1; d++)
                *out +=
                    in[mirrored(y + d, h) * w + mirrored(x + d, w)] * wrapped[(y + d + h) % h * w + (x + d + w) % w];
}

// case: n=11 => input x: f32 extents(max(n, 1)) => (n * n)
void odd_lengths(long n, const float *x, const float *triangle, float *y)
{
    long i = 0;
    for (; i + 4 <= n; i += 4)
        y[i] = x[i] + x[i + 1] + x[i + 2] + x[i + 3];
    for (; i < n; i++)
        y[i] = x[i];
    for (int row = 0, at = 0; row < n; row++)
        for (int column = 0; column <= row; column++)
            y[row] += triangle[at++];
}

struct link {
    uint8_t next, weight;
};

// case:
int copies_what_it_reads(const struct link links[256], uint8_t bytes[8])
{
    struct link at = links[0], least = at;
    for (int i = 0; i < 20; i++) {
        at = links[at.next];
        least = at.next < least.next ? at : least;
    }
    memset(bytes, bytes[0] + 1, 8);
    return at.weight * 256 + least.weight;
}

// case:
int lengths_from_data(const unsigned char lengths[20], const short rows[20][16], short out[700])
{
    int count = 0;
    for (int i = 0; i < 20; i++) {
        int length = lengths[i] & 15;
        memmove(out + length, out, count * sizeof *out);
        memcpy(out, rows[i], length * sizeof *out);
        memset(out + count + length, i, 2 * (lengths[i] >> 4));
        count += length;
    }
    return count;
}
