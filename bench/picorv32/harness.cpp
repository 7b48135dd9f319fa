// PicoRV32 on a memory with no wait states. Runs the image in a file until the core traps, and writes the memory back.
// Prints the clock of each store to MARK.
#include "Vpicorv32.h"

#include <cstdio>
#include <vector>

enum : uint32_t { WORDS = 1 << 20, MARK = 0x10000000, RESET_CLOCKS = 4, PATIENCE = 1000000000 };

static bool transfer(const char *path, std::vector<uint32_t> &memory, bool writes)
{
    FILE *file = fopen(path, writes ? "wb" : "rb");
    return file && (writes ? fwrite(memory.data(), 4, WORDS, file) : fread(memory.data(), 4, WORDS, file)) &&
           fclose(file) == 0;
}

int main(int argc, char **argv)
{
    std::vector<uint32_t> memory(WORDS);
    if (argc != 2 || !transfer(argv[1], memory, false))
        return 1;
    Vpicorv32 core;
    core.mem_ready = 1;
    for (uint32_t clock = 0; clock < PATIENCE && !core.trap; clock++) {
        core.resetn = clock >= RESET_CLOCKS;
        core.clk = 0;
        core.eval();
        uint32_t &word = memory[core.mem_la_addr / 4 % WORDS];
        if (core.mem_la_write && core.mem_la_addr == MARK)
            printf("%u\n", clock);
        else if (core.mem_la_write)
            for (int byte = 0; byte < 4; byte++)
                word ^= (word ^ core.mem_la_wdata) & (core.mem_la_wstrb >> byte & 1) * 0xffu << 8 * byte;
        const uint32_t read = core.mem_la_read ? word : core.mem_rdata;
        core.clk = 1;
        core.eval();
        core.mem_rdata = read;
    }
    return core.trap && transfer(argv[1], memory, true) ? 0 : 1;
}
