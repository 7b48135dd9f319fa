/* Plain C functions, each of which needs another part of the planner. test_nests.py has their cases. */
#include <stdint.h>

/* Triangles, and a division that every column waits for. */
void solve(int n, const float lower[n][n], float x[n][n])
{
    for (int column = 0; column < n; column++)
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < i; j++)
                x[i][column] -= lower[i][j] * x[j][column];
            x[i][column] /= lower[i][i];
        }
}

/* Every loop carries a float, so only a wavefront hides the adder. */
void spread(int n, float u[n][n])
{
    for (int y = 1; y < n; y++)
        for (int x = 1; x < n; x++)
            u[y][x] += u[y - 1][x] - u[y][x - 1];
}

/* The two stages have no RAM port in common, so they work at the same time. */
void smooth(int steps, int h, int w, int16_t u[h][w], int16_t v[h][w])
{
    for (int t = 0; t < steps; t++) {
        for (int y = 1; y < h - 1; y++)
            for (int x = 1; x < w - 1; x++)
                v[y][x] = (int16_t)((u[y - 1][x] + u[y][x - 1] + u[y][x + 1] + u[y + 1][x]) >> 2);
        for (int y = 1; y < h - 1; y++)
            for (int x = 1; x < w - 1; x++)
                u[y][x] = v[y][x];
    }
}

/* One iteration of each inner loop feeds the others. */
void widest(int n, uint16_t width[n][n])
{
    for (int via = 0; via < n; via++)
        for (int from = 0; from < n; from++)
            for (int to = 0; to < n; to++) {
                uint16_t narrowest = width[from][via] < width[via][to] ? width[from][via] : width[via][to];
                if (narrowest > width[from][to])
                    width[from][to] = narrowest;
            }
}

/* Indices from data, two that are no fixed distance apart, and one that runs backwards through a padded array. */
int32_t tangle(int n, const uint8_t next[n + 1][n + 2], int32_t a[2 * n + 2], int32_t votes[8])
{
    int32_t total = 0;
    for (int i = 0; i < n; i++) {
        int j = next[n - 1 - i][i] & 7;
        votes[j] += votes[next[0][j % 3] & 7] ^ i;
        total += a[2 * i] - a[i + 2];
        a[i] = total;
    }
    return total;
}

/* Off the chip, the two writes are too far apart for one box. On the diagonal the second must win. */
void mirror(int n, int32_t a[n][n])
{
    for (int i = 0; i < n; i++)
        for (int j = i; j < n; j++) {
            a[i][j] = a[i][j] * 3 + a[j][i];
            a[j][i] = a[i][j] + 1;
        }
}

/* The data picks one of two places that lie far apart, and that are one place on the diagonal. */
void fold(int n, const int8_t side[n], int16_t a[n][n])
{
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            if (side[x] < 0)
                a[y][x] = (int16_t)(x + y);
            else
                a[x][y] = side[y];
}
