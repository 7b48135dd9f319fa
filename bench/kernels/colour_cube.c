/* Grades colour by a table of 9 x 9 x 9 points, whose eight corners lie in eight banks.
 *
 * expert: cycles=230400 bits=8000 dsps=7 luts=900
 */
#include <sluice.h>

SL_KERNEL(colour_cube, p)
{
    static uint8_t grade[729];
    for (int i = 0; i < 729; i++)
        grade[i] = (uint8_t)(i * 37 % 251);
    sl_table(p, cube, u8, grade, 9, 9, 9);
    sl_input(p, in, u8, 3, 640, 360);
    sl_def(p, cell(c, x, y) = i32(in(c, x, y) >> 5));
    sl_def(p, part(c, x, y) = i32(in(c, x, y) & 31));
#define MIX(a, b, c) (i32(a) + ((i32(b) - i32(a)) * part(c, x, y) >> 5))
#define CORNER(i, j, k) cube(cell(0, x, y) + i, cell(1, x, y) + j, cell(2, x, y) + k)
    sl_def(p, edge(j, k, x, y) = u8(MIX(CORNER(0, j, k), CORNER(1, j, k), 0)));
    sl_def(p, face(k, x, y) = u8(MIX(edge(0, k, x, y), edge(1, k, x, y), 1)));
    sl_def(p, out(x, y) = u8(MIX(face(0, x, y), face(1, x, y), 2)));
    sl_output(p, out, 640, 360);
}
