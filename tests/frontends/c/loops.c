/* Loops as people write them. Each case gives the words for `sluice run`, and after each => a line of its algorithm. */
#include <stddef.h>
#include <stdint.h>

// case: n=13 => for i(1 - n, n) => a(0 - i) => for k(0, (n + 2) / 3) => for j(0, n)
void either_way(int n, int a[n], int b[n])
{
    for (int i = n - 1; i >= 0; i--)
        a[i] = b[i] + i;
    for (int k = 0; k < n; k += 3)
        b[k] = k;
    int j = 0;
    while (j != n) {
        a[j] ^= b[n - 1 - j];
        ++j;
    }
    for (int i = n; i-- > 0;)
        b[i] += a[i];
    j = 0;
    do
        a[j] -= j;
    while (++j < n - 4);
    b[0] = j;
}

// case: n=9 m=7 => for j(0, min(m, i + 1))
// case: n=3 m=0
int leaves_early(int n, int m, int a[16][16])
{
    int i, j, seen = 0;
    for (i = 0; i < n; i++) {
        for (j = 0; j < m; j++) {
            if (j > i)
                break;
            a[i][j] += j;
        }
        seen += j;
        for (j = 0;; j++) {
            a[j][i] -= 3;
            if (j >= i / 2)
                break;
            if (j % 2)
                continue;
            a[j][i] *= 5;
        }
        seen = seen * 3 + j;
        for (j = 0; j < n; j++) {
            if (j == m)
                break;
            a[15][j]++;
        }
        seen += j;
    }
    return seen + i;
}

// case: h=7 w=9 => for y(1, h - 2) => out(x, y) =
void unsigned_counters(size_t h, size_t w, const uint8_t *in, uint8_t *out, unsigned sums[256])
{
    for (size_t y = 1; y < h - 1; y++)
        for (size_t x = 1; x < w - 1; x++)
            out[y * w + x] = (in[(y - 1) * w + x] + in[(y + 1) * w + x] + in[y * w + x - 1] + in[y * w + x + 1]) / 4;
    for (size_t y = h - 1; y > 0; y--)
        sums[y] = in[y * w];
    for (size_t y = h - 1; y != (size_t)-1; y--)
        sums[y] *= 3;
    for (size_t y = h - 1; y < h; y--)
        sums[y]++;
    for (unsigned y = 0; y < h; y++)
        for (int dx = -1; dx <= 1; dx++)
            if ((unsigned)(y + dx) < h)
                sums[y] += in[(y + dx) * w];
    for (uint8_t i = 250; i != 4; i++)
        sums[i] += i;
    for (uint8_t i = 0; i < w; i++)
        sums[(uint8_t)(i - 3)] += (uint8_t)(i * 77);
}

// case: n=37 block=5 --set block=8 => for i(ii * 8, => size block: i32 from 1 to 8
void tiled_by_hand(int n, int block, float a[n][n], float b[n][n])
{
    for (int ii = 0; ii < n; ii += 8)
        for (int jj = 0; jj < n; jj += 8)
            for (int i = ii; i < (ii + 8 < n ? ii + 8 : n); i++)
                for (int j = jj; j < jj + 8 && j < n; j++)
                    b[j][i] = a[i][j];
    for (int start = 0; start < n; start += block)
        a[0][start] = (float)start;
}

// case: n=16 => for k(0, 8)
void doubling(int n, int a[n], int b[16])
{
    for (int half = 1; half < n; half *= 2)
        for (int base = 0; base + 2 * half <= n; base += 2 * half)
            for (int k = 0; k < half; k++) {
                int low = a[base + k], high = a[base + k + half];
                a[base + k] = low + high;
                a[base + k + half] = low - high;
            }
    for (int s = n / 2; s > 0; s >>= 1)
        for (int i = 0; i < s; i++)
            a[i] += a[i + s];
    for (int stage = 0; stage < 3; stage++)
        for (int i = 0; i < 1 << stage; i++)
            a[i] -= stage;
    for (unsigned i = 0; i < 16; i++) {
        unsigned reversed = 0;
        for (unsigned bit = 1, rest = i; bit < 16; bit <<= 1, rest >>= 1)
            reversed = reversed << 1 | (rest & 1);
        b[reversed] = a[i];
    }
}

// case: steps=5 n=12 => if (t % 2) == 0 => (t % 6)
void takes_turns(int steps, int n, float *a, float *b, float c[3][12])
{
    float *from = a, *to = b;
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            to[i] = (from[i - 1] + from[i + 1]) * 0.5f;
        float *swap = from;
        from = to;
        to = swap;
    }
    float *older = c[0], *old = c[1], *next = c[2], *pair[2] = {a, b};
    int side = 0, sign = 1;
    for (int t = 0; t < steps; t++, side ^= 1, sign = -sign) {
        for (int i = 0; i < n; i++)
            next[i] = 2 * old[i] - older[i] + (float)sign * pair[side][i];
        float *spare = older;
        older = old, old = next, next = spare;
    }
    from[0] = old[1];
}

// case: h=5 w=6 => out(x, y) = => for src(
void walks(int h, int w, const int16_t *in, int16_t *out, int16_t *copy, int16_t *packed)
{
    const int16_t *p = in;
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            *out++ = *p++ >> 1;
    for (const int16_t *src = in, *end = in + w; src != end; src++)
        *copy++ = *src;
    int left = w, k = 0;
    while (left--)
        *--copy += (int16_t)left;
    for (int y = 0; y < 4; y++)
        for (int x = 0; x < 3; x++, k += 2)
            packed[k] = (int16_t)k;
}

static int bucket(int v)
{
    if (v < 0)
        return 0;
    for (int k = 1; k < 4; k++) {
        if (k == 3)
            return v & 3;
        v >>= 1;
    }
    return -1;
}

// case: n=50
int jumps(int n, const int8_t in[n], int out[n])
{
    if (n <= 0)
        return -1;
    int state = 0;
    for (int i = 0; i < n; i++) {
        out[i] = 0;
        switch (in[i] & 7) {
        case 0:
            if (in[i] > 64)
                break;
            state++;
            /* falls through */
        case 1:
            state += 2;
            break;
        default:
            if (in[i] < -100)
                continue;
            state ^= 5;
        case 5 ... 6:
            switch (i % 3) {
            case 1:
                continue;
            case 2:
                state *= 3;
            }
        }
        if (state & 1) {
            if (in[i] & 16)
                continue;
            state--;
        }
        out[i] = state + bucket(in[i]);
    }
    if (state > 0)
        return state;
    out[0] = 9;
    return 0;
}

// case: lo=-3 hi=4 shift=-2 => size lo: i32 from -
void offsets(int lo, int hi, int shift, int a[20])
{
    for (int i = lo; i < hi; i++)
        a[i + shift + 8] = i / 2 + i % 3;
}

// case: n=7
int swaps_pointers_to_scalars(int n)
{
    int even = 0, odd = 0, *turn = &even, *other = &odd, total = 0;
    for (int i = 0; i < n; i++) {
        *turn += i;
        int *spare = turn;
        turn = other;
        other = spare;
        total += odd;
    }
    return even * 1000 + total;
}

// case: n=20 --seed 1
// case: n=20 --seed 4
int steps_after_a_break(int n, const signed char x[n], int out[2 * n])
{
    int total = 0, *p = out;
    for (int i = 0; i < n; i++) {
        if (x[i] > 110)
            break;
        total += 3 * i;
        *p++ = i;
        *p++ = total;
        if (x[i] < -110)
            return -total;
    }
    return total + (int)(p - out) * 1000;
}

// case: => until an iteration clears
int sieve(unsigned char is_prime[300])
{
    int count = 0;
    for (int i = 0; i < 300; i++)
        is_prime[i] = 1;
    for (int i = 2; i < 300; i++) {
        count += is_prime[i];
        for (int j = i * i; j < 300; j += i)
            is_prime[j] = 0;
    }
    return count;
}
