/* Start-up code, and the functions of library.h. The stack ends at 1 MiB, where the heap starts. */
#include "library.h"

#include <stdint.h>

__asm__(".section .start, \"ax\"\n.globl _start\n_start: li sp, 0x100000\ncall main\nebreak\n.text");

void *malloc(size_t size)
{
    static char *next = (char *)0x100000;
    char *data = next;
    next += (size + 7) / 8 * 8;
    return data;
}

void free(void *data)
{
    (void)data;
}

void *memset(void *to, int byte, size_t size)
{
    char *at = to, *end = at + size;
    for (char *words_end = (uintptr_t)at % 4 ? at : end - size % 4; at != words_end; at += 4)
        *(uint32_t *)at = (uint8_t)byte * 0x01010101u;
    while (at != end)
        *at++ = (char)byte;
    return to;
}

void *memcpy(void *to, const void *from, size_t size)
{
    char *at = to, *end = at + size;
    const char *source = from;
    for (char *words_end = ((uintptr_t)at | (uintptr_t)source) % 4 ? at : end - size % 4; at != words_end;
         at += 4, source += 4)
        *(uint32_t *)at = *(const uint32_t *)source;
    while (at != end)
        *at++ = *source++;
    return to;
}
