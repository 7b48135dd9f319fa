/* Solves A x = b by conjugate gradients, in plain C. A is symmetric and positive definite, and lies in compressed rows: row
 * r has the entries from start[r] to before start[r + 1]. The hardware iterates until the squared residual is at most
 * `tolerance`, and returns how many rounds that took.
 *
 *     sluice run examples/conjugate_gradients.c start=start.npy column=column.npy value=value.npy b=b.npy \
 *         tolerance=1e-8 x.out=x.npy */
#include <stdint.h>

int conjugate_gradients(int rows, int entries, const int32_t start[rows + 1], const int32_t column[entries],
                        const float value[entries], const float b[rows], float tolerance, float x[rows])
{
    float residual[rows], direction[rows], product[rows], error = 0;
    for (int r = 0; r < rows; r++) {
        x[r] = 0;
        residual[r] = direction[r] = b[r];
        error += b[r] * b[r];
    }
    int rounds = 0;
    for (; rounds < rows && error > tolerance; rounds++) {
        for (int r = 0; r < rows; r++) {
            float sum = 0;
            for (int e = start[r]; e < start[r + 1]; e++)
                sum += value[e] * direction[column[e]];
            product[r] = sum;
        }
        float curvature = 0, before = error;
        for (int r = 0; r < rows; r++)
            curvature += direction[r] * product[r];
        float step = before / curvature;
        error = 0;
        for (int r = 0; r < rows; r++) {
            x[r] += step * direction[r];
            residual[r] -= step * product[r];
            error += residual[r] * residual[r];
        }
        float turn = error / before;
        for (int r = 0; r < rows; r++)
            direction[r] = residual[r] + turn * direction[r];
    }
    return rounds;
}
