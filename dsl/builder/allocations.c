/* The blocks that a kernel allocates, so that a table is never read from beyond one. kernel.c has the linker send the
 * kernel's calls of the allocator here. That happens only in the kernel's own process, whose state this is. */
#include "dsl/builder/draft.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct heap_block {
    uintptr_t start;
    size_t size;
};

/* NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): malloc has no argument that could carry these. */
static void *blocks;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables) */

/* Blocks that overlap compare as equal. The address just past the end of a block counts as part of it. */
static int compare(const void *left, const void *right)
{
    const struct heap_block *a = left, *b = right;
    return a->start + a->size < b->start ? -1 : b->start + b->size < a->start;
}

static void forget(struct heap_block span)
{
    pthread_mutex_lock(&lock);
    for (struct heap_block **found; (found = tfind(&span, &blocks, compare));) {
        struct heap_block *block = *found;
        tdelete(block, &blocks, compare);
        free(block);
    }
    pthread_mutex_unlock(&lock);
}

/* The bytes from `kept` on are cleared, so that an entry that the kernel never sets is 0, and not what the heap held.
 */
static void *remember(void *start, size_t kept, size_t size)
{
    struct heap_block *block = start ? malloc(sizeof *block) : NULL;
    if (!block)
        return start;
    memset((char *)start + MIN(kept, size), 0, size - MIN(kept, size));
    *block = (struct heap_block){(uintptr_t)start, size};
    /* The C library may have freed a block itself, as getline does. */
    forget(*block);
    pthread_mutex_lock(&lock);
    if (!tsearch(block, &blocks, compare))
        free(block);
    pthread_mutex_unlock(&lock);
    return start;
}

size_t allocated_bytes_from(const void *pointer)
{
    pthread_mutex_lock(&lock);
    struct heap_block **found = tfind(&(struct heap_block){(uintptr_t)pointer, 0}, &blocks, compare);
    size_t bytes = found ? (*found)->start + (*found)->size - (uintptr_t)pointer : SIZE_MAX;
    pthread_mutex_unlock(&lock);
    return bytes;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */

void *__wrap_malloc(size_t size)
{
    return remember(calloc(1, size), size, size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return remember(calloc(count, size), count * size, count * size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return remember(aligned_alloc(alignment, size), 0, size);
}

void *__wrap_realloc(void *old, size_t size)
{
    size_t kept = old ? allocated_bytes_from(old) : 0;
    forget((struct heap_block){(uintptr_t)old, 0});
    return remember(realloc(old, size), kept, size);
}

void __wrap_free(void *start)
{
    forget((struct heap_block){(uintptr_t)start, 0});
    free(start);
}

/* NOLINTEND(bugprone-reserved-identifier) */
