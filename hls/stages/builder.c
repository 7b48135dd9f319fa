/* What the parts of a design share while it is being built. */
#include "hls/pipeliner/pipeliner.h"
#include "hls/stages/stages.h"

#include <string.h>

struct pipeline *builder_pipeline(struct builder *b, const char *name)
{
    return pipeline_new(b->top, name, b->design->options.device, b->design->options.mhz);
}

void builder_note_buffer(struct builder *b, const char *name, const char *kind, const char *reason, int64_t bits)
{
    struct design *design = b->design;
    for (int i = 0; i < design->buffers.count; i++) {
        struct design_buffer *known = &design->buffers.at[i];
        if (strcmp(known->name, name) == 0 && strcmp(known->kind, kind) == 0 && strcmp(known->reason, reason) == 0) {
            known->bits += bits;
            return;
        }
    }
    if (bits)
        VEC_PUSH(b->arena, design->buffers, {name, kind, reason, bits});
}
