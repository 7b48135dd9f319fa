/* C's arithmetic. The cases are as in loops.c. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define BITS(x)                                                                                                        \
    _Generic((x), int8_t : 8, default : _Generic((x) + 0, int : 32, uint64_t : 64 + ((x) > 9 ? 1 : 0), default : 0))

// case: n=400 seed=4000000000 => param seed: u32
void integers(int n, const int32_t a[n], const int8_t b[n], const uint64_t c[n], uint32_t seed, int64_t out[n][14])
{
    static const uint8_t noise[8] = {9, 200, 31, 7, 77, 130, 255, 0};
    for (int i = 0; i < n; i++) {
        int16_t narrow = (int16_t)a[i];
        int old = narrow++;
        narrow >>= 2;
        narrow *= 1000;
        bool flag = b[i] & 12;
        flag += 2;
        out[i][0] = b[i] && b[i] != -1 ? a[i] / b[i] * 1000 + a[i] % b[i] : 0;
        out[i][1] = a[i] / -7 + a[i] % -7 + (int64_t)c[i] / 10;
        out[i][2] = (i - 200) / 7 * 100 + (i - 200) % 7 + ((i - 200) >> 2) + ((i - 200) & ~7);
        out[i][3] = (int64_t)(c[i] % 1000003 + (c[i] >> (b[i] & 63)));
        out[i][4] = (a[i] < c[i]) + 2 * (b[i] < 1u) + 4 * (-1 < (unsigned char)b[i]);
        out[i][5] = narrow + old + flag;
        out[i][6] = i * 2654435761u >> 7 ^ (uint64_t)i * 0x9e3779b97f4a7c15 * 0xbf58476d1ce4e5b9 >> 40;
        out[i][7] = noise[i * seed >> 5 & 7] + (int8_t)(i * 3) + (i - 5u);
        out[i][8] = abs(b[i]) + labs(a[i]) + abs(i - 7);
        out[i][9] =
            __builtin_popcountll(c[i]) + __builtin_clz((unsigned)a[i] | 1) + __builtin_ctz((unsigned)a[i] | 256);
        out[i][10] = (old = b[i], old > 0 && (old -= 50) > 0 ? old++ : old--) + (a[i] > 0 || i > 9);
        out[i][11] = old + !a[i] + -(uint8_t)b[i] + ~c[i] % 5;
        out[i][12] = b[i] < -9 ? -9 : b[i] > 9 ? 9 : b[i];
        out[i][13] = i * 100000000 / 3 + (i << 28) + (int)sizeof(out[0]) + 'a';
        out[i][13] += BITS(a[i]) + 100 * BITS(b[i]) + 10000 * BITS(c[i] & 15);
    }
}

// case: n=300 => f64(1.2
void floats(int n, const float a[n], const double b[n], const uint64_t c[n], double out[n][12])
{
    const double turn = 2 * atan(1) * pow(0.8, 1.0), eps = cbrt(1e-9);
    for (int i = 0; i < n; i++) {
        float x = a[i], halves = (float)(i - 150) / 2;
        x += 0.1;
        out[i][0] = x * turn + eps;
        out[i][1] = roundf(halves) + rintf(halves) * 3 + truncf(x) * 7 + round(b[i]);
        out[i][2] = (double)lrintf(x * 9) + (double)lround(b[i] * 9);
        out[i][3] = fminf(x, a[n - 1 - i]) + fmax(0.5, b[i]) + fdim(b[i], x);
        out[i][4] = sqrt(b[i]);
        out[i][5] = isnan(out[i][4]) + 2 * !!isinf(1 / halves) + 4 * isfinite(x) + (x < INFINITY);
        out[i][6] = copysign(b[i], -halves);
        out[i][7] = (float)c[i] + (double)(int8_t)c[i] + (uint8_t)fabsf(x * 15);
        out[i][8] = !(out[i][4] < 1) ? floor(b[i]) : ceilf(x);
        out[i][9] = x > 0 ? x : 0;
        out[i][10] = -halves * 0;
        out[i][11] = (bool)halves + (int)b[i] / 2;
    }
}

// case: n=100 => exp(
void inexact(int n, const float a[n], float out[n][3])
{
    for (int i = 0; i < n; i++) {
        out[i][0] = 1 / (1 + expf(-a[i])) + powf(a[i], 2);
        out[i][1] = log2f(fabsf(a[i]) + 1) + exp2f(a[i] / 4);
        out[i][2] = hypotf(sinf(a[i]), 2 * cosf(a[i]));
    }
}

// case: => table cos_values: f64 => table exp_values: f32 => input in: u8 extents(32, 16)
void tabulated(const uint8_t in[32 * 16], float out[16][32])
{
    for (int top = 0; top < 16; top += 8)
        for (int left = 0; left < 32; left += 8)
            for (int u = 0; u < 8; u++)
                for (int x = 0; x < 8; x++) {
                    double angle = (2 * x + 1) * u * M_PI / 16;
                    out[top + u][left + x] = (float)(in[(top + u) * 32 + left + x] * cos(angle)) * expf(-x / 4.0f);
                }
}
