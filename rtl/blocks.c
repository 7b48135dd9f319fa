/* The hand-written blocks of rtl/blocks/, as text. */
#include "rtl/verilog.h"

/* A block is a line `EMBED(fifo_source, <its path in quotes>);` here, and a row {"fifo", fifo_source} below. */

const struct block *block_at(int index)
{
    static const struct block blocks[] = {
        {NULL, NULL},
    };
    return index < COUNT_OF(blocks) && blocks[index].name ? &blocks[index] : NULL;
}
