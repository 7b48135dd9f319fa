/* Prints a testbench for a design. */
#ifndef RTL_TESTBENCH_TESTBENCH_H
#define RTL_TESTBENCH_TESTBENCH_H

#include "hls/design/design.h"

/* A self-checking testbench. Unless `is_full`, a frame that would keep the interpreter long gets no expected values.
 * There is none where the buffers do not fit the addresses, or take more than 1 GiB. Nor is there one whose made-up
 * data is not known to end every loop, and to keep every index within its array. */
enum testbench { TESTBENCH_NONE, TESTBENCH_LACKS_DATA, TESTBENCH_WITHOUT_VALUES, TESTBENCH_FULL };
enum testbench testbench_print(struct text *text, const struct design *design, bool is_full);

/* Of its module. */
const char *testbench_name(struct arena *arena, const struct design *design);

#endif
