/* All the C library that a kernel needs on the bare core. It stands in for math.h, stdlib.h and string.h. */
#pragma once
#include <stddef.h>

#define NAN __builtin_nanf("")
#define INFINITY __builtin_inff()
#define MARK() (*(volatile int *)0x10000000 = 0)

float fabsf(float);
double fabs(double);
void *malloc(size_t size);
void free(void *data);
void *memset(void *to, int byte, size_t size);
void *memcpy(void *to, const void *from, size_t size);
