/* Plain C functions with iterations that do nothing. test_nests.py checks that those cost few clocks. */
#include <stdint.h>

/* The approximated loop is innermost, and its sum stays in a register. */
void correlate(int n, const int16_t x[2 * n], const int16_t taps[n], int32_t y[n])
{
    for (int i = 0; i < n; i++) {
        int32_t sum = 0;
#pragma approx
        for (int k = 0; k < n; k++)
            sum += taps[k] * x[i + k];
        y[i] = sum;
    }
}

/* Other points take turns with each sum, to hide the adder. */
void attract(int n, const float at[n], float pull[n])
{
    for (int i = 0; i < n; i++)
#pragma approx
        for (int k = 0; k < i; k++)
            pull[i] += at[k] - at[i];
}

/* The approximated loop lies around another. */
void nearest(int n, const int16_t points[n], const int16_t centres[n], int32_t distances[n])
{
#pragma approx
    for (int i = 0; i < n; i++) {
        int32_t best = INT32_MAX;
        for (int k = 0; k < n; k++) {
            int32_t gap = points[i] > centres[k] ? points[i] - centres[k] : centres[k] - points[i];
            best = gap < best ? gap : best;
        }
        distances[i] = best;
    }
}

/* On random data, a quarter of the rows are wanted. */
void masked(int n, const uint8_t mask[n], const uint8_t weights[n], uint32_t sums[n])
{
    for (int i = 0; i < n; i++)
        if (mask[i] % 4 == 0)
            for (int k = 0; k < n; k++)
                sums[i] += weights[k] ^ mask[i];
}
