// The least that drives the yardstick: a pixel offered and taken on every clock, and nothing checked.
#include "Vgauss3.h"

#include <cstdio>
#include <cstdlib>

int main(int, char **argv)
{
    Vgauss3 top;
    unsigned sum = 0;
    top.m_axis_out_tready = 1;
    for (long clock = 0, clocks = std::atol(argv[1]); clock < clocks; clock++) {
        top.aresetn = top.s_axis_in_tvalid = clock > 3;
        top.s_axis_in_tdata = static_cast<unsigned char>(7 * clock);
        top.aclk = 0;
        top.eval();
        sum += top.m_axis_out_tdata;
        top.aclk = 1;
        top.eval();
    }
    std::printf("%u\n", sum);
}
