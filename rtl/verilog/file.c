/* The Verilog file: the generated module, the blocks that it uses, and what they are called. */
#include "rtl/verilog/printer.h"

#include <string.h>

static const char block_prefix[] = "sluice_";

struct file {
    struct arena *arena;
    const char *prefix;
    struct map entries; /* by block */
    struct text blocks;
};

/* The entry is new if it has no name. */
static struct module_entry *entry_of(struct file *file, const struct verilog_block *block)
{
    void **slot = map_slot(file->arena, &file->entries, &block, sizeof(void *));
    if (!*slot)
        *slot = NEW(file->arena, struct module_entry);
    return *slot;
}

static bool is_word(const char *start, size_t length, const char *word)
{
    return strlen(word) == length && strncmp(start, word, length) == 0;
}

static const struct verilog_block *find_block(const char *name, size_t length)
{
    for (int i = 0; block_at(i); i++)
        if (is_word(name, length, block_at(i)->name))
            return block_at(i);
    return NULL;
}

static const char *prefixed(struct file *file, const char *name)
{
    return arena_format(file->arena, "%s_%s", file->prefix, name);
}

/* Copies a block's source under the design's prefix, and with it the blocks that its code names. */
static const struct module_entry *add_block(struct file *file, const struct verilog_block *block)
{
    struct module_entry *entry = entry_of(file, block);
    if (entry->name)
        return entry;
    entry->name = prefixed(file, block->name);
    struct text copy = {.arena = file->arena};
    bool in_comment = false;
    for (const char *at = block->source; *at;) {
        size_t length = 0;
        while (is_name_char(at[length]))
            length++;
        size_t skip = strlen(block_prefix);
        if (length > skip && strncmp(at, block_prefix, skip) == 0) {
            const struct verilog_block *other = find_block(at + skip, length - skip);
            if (other && !in_comment)
                add_block(file, other);
            text_format(&copy, "%s_%.*s", file->prefix, (int)(length - skip), at + skip);
        } else {
            entry->has_clock |= !in_comment && is_word(at, length, "aclk");
            entry->has_reset |= !in_comment && is_word(at, length, "aresetn");
            in_comment = *at != '\n' && (in_comment || strncmp(at, "//", 2) == 0);
            length = MAX(length, 1);
            text_append(&copy, at, length);
        }
        at += length;
    }
    text_format(&file->blocks, "\n%s", text_string(&copy));
    return entry;
}

/* A block that does not exist is still named, so that every tool says which it is. */
static const struct module_entry *add_named_block(struct file *file, const char *name)
{
    const struct verilog_block *block = find_block(name, strlen(name));
    struct module_entry missing = {.name = prefixed(file, name)};
    return block ? add_block(file, block) : arena_copy(file->arena, &missing, sizeof missing);
}

static void print_file(struct text *text, const struct module *top, const char *heading, bool shifts_in_luts)
{
    struct arena *arena = arena_new();
    bool is_plain = exact_name(arena, arena_format(arena, "%s_0", top->name))[0] != '\\';
    struct file file = {
        .arena = arena, .prefix = is_plain ? top->name : legal_name(arena, top->name), .blocks = {.arena = arena}};
    const struct module_entry **blocks = NEW_ARRAY(arena, const struct module_entry *, top->instances.count);
    VEC_EACH(instance, top->instances)
        if (instance->is_live)
            blocks[instance->id] = add_named_block(&file, instance->block);
    if (heading)
        print_comment(text, "", heading);
    text_format(text, "`default_nettype none\n\n");
    print_module(text, top, blocks, shifts_in_luts);
    text_format(text, "%s\n`default_nettype wire\n", text_string(&file.blocks));
    arena_free(arena);
}

void verilog_print(struct text *text, const struct module *top, const char *heading)
{
    print_file(text, top, heading, true);
}

struct heading design_heading(struct arena *arena, const struct design *design)
{
    struct heading heading = heading_of(arena, design->algorithm, NULL);
    heading.device = design->options.device->name;
    heading.mhz = design->options.mhz;
    return heading;
}

void design_print(struct text *text, const struct design *design)
{
    print_file(text, design->top, heading_text(text->arena, design->name, design_heading(text->arena, design), "\n"),
               design->options.device->shifts_in_luts);
}
