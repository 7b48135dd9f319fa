/* Plain C functions whose data decides how long they run, or how much they write. test_open_loops.py has their cases. */
#include <math.h>
#include <stdint.h>

/* Independent items, each with a divider in its loop. */
void divisors(int n, const uint16_t a[n], const uint16_t b[n], uint16_t common[n])
{
    for (int i = 0; i < n; i++) {
        uint16_t x = a[i], y = b[i];
        while (y) {
            uint16_t rest = x % y;
            x = y;
            y = rest;
        }
        common[i] = x;
    }
}

/* The helper returns from within its loop, and the hits of all the items are summed. */
static int place_of(int n, const int32_t sorted[n], int32_t key)
{
    for (int low = 0, high = n - 1; low <= high;) {
        int middle = (low + high) / 2;
        if (sorted[middle] == key)
            return middle;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle - 1;
    }
    return -1;
}

int search(int n, const int32_t sorted[n], const int32_t keys[n], int32_t places[n])
{
    int hits = 0;
    for (int i = 0; i < n; i++) {
        int place = place_of(n, sorted, keys[i]);
        places[i] = place;
        hits += place >= 0;
    }
    return hits;
}

/* Each item needs the one before. */
void sort(int n, int16_t a[n])
{
    for (int i = 1; i < n; i++) {
        int16_t own = a[i];
        int j = i;
        for (; j > 0 && a[j - 1] > own; j--)
            a[j] = a[j - 1];
        a[j] = own;
    }
}

void merge(int n, const int32_t a[n], const int32_t b[n], int32_t out[2 * n])
{
    int i = 0, j = 0, k = 0;
    while (i < n && j < n)
        out[k++] = a[i] <= b[j] ? a[i++] : b[j++];
    while (i < n)
        out[k++] = a[i++];
    while (j < n)
        out[k++] = b[j++];
}

int length_of(const char *text)
{
    const char *end = text;
    while (*end)
        end++;
    return (int)(end - text);
}

int first_above(int n, const int32_t a[n], int32_t bound)
{
    for (int i = 0; i < n; i++)
        if (a[i] > bound)
            return i;
    return -1;
}

/* A loop around whole nests. */
int settle(int n, float tolerance, float u[n][n], float v[n][n])
{
    int sweeps = 0, restless;
    do {
        restless = 0;
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++) {
                v[y][x] = 0.25f * (u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1]);
                restless += fabsf(v[y][x] - u[y][x]) > tolerance;
            }
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                u[y][x] = v[y][x];
        sweeps++;
    } while (restless);
    return sweeps;
}

int peaks(int n, const uint8_t level[n], uint16_t found[n][2])
{
    int count = 0;
    for (int i = 1; i < n - 1; i++)
        if (level[i] > level[i - 1] && level[i] > level[i + 1]) {
            found[count][0] = (uint16_t)i;
            found[count++][1] = level[i];
        }
    return count;
}

/* The table is far larger than the chip. */
void scatter(int n, const uint32_t places[n], int32_t table[1 << 20])
{
    for (int i = 0; i < n; i++)
        table[places[i] % 1000 * 1000] = i;
}

int chase(int n, const int32_t next[n])
{
    int steps = 0;
    for (int at = 0; at >= 0; at = next[at])
        steps++;
    return steps;
}

/* Each item has a little array of its own. */
void spell(int n, const uint32_t numbers[n], uint8_t text[n][10])
{
    for (int i = 0; i < n; i++) {
        uint8_t digits[10];
        int count = 0;
        for (uint32_t left = numbers[i]; left; left /= 10)
            digits[count++] = '0' + left % 10;
        for (int j = 0; j < count; j++)
            text[i][j] = digits[count - 1 - j];
    }
}

void row_sums(int n, const uint8_t lengths[n], const float rows[n][16], float sums[n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < lengths[i]; j++)
            sums[i] += rows[i][j];
}
