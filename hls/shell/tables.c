/* Arrays that software writes: loadable tables, and inputs in registers. An entry that is read at a fixed index is a
 * pair of registers, as a parameter is. For computed indices the array lies twice in one RAM. */
#include "hls/shell/parts.h"

struct loaded_table {
    struct region_map map;
    struct net **entries; /* by index; NULL where nothing has asked for one */
    struct net **written;
    struct loaded_memory ram; /* no memory until something asks */
};

static struct loaded_table *loaded_of(struct shell *shell, const sl_func *func)
{
    return map_get(&shell->loaded, &func->id, sizeof func->id);
}

static uint64_t initial_bits(const sl_func *func, int64_t index)
{
    return func->table ? value_wrap(type_of_kind(SL_UINT, func->types[0].bits), func->table[index]) : 0;
}

int loaded_new(struct shell *shell, const sl_func *func)
{
    struct loaded_table *loaded = NEW(shell->arena, struct loaded_table);
    loaded->map = register_region(shell, func);
    loaded->entries = NEW_ARRAY(shell->arena, struct net *, loaded->map.count);
    loaded->written = NEW_ARRAY(shell->arena, struct net *, loaded->map.count);
    *map_slot(shell->arena, &shell->loaded, &func->id, sizeof func->id) = loaded;
    return loaded->map.offset;
}

static struct design_register entry_register(struct shell *shell, const struct loaded_table *loaded, int64_t index)
{
    const sl_func *func = loaded->map.func;
    return (struct design_register){.name = arena_format(shell->arena, "%s_%lld", func->identifier, (long long)index),
                                    .offset = loaded->map.offset + (int)index * register_bytes(func->types[0].bits),
                                    .bits = func->types[0].bits,
                                    .reset = initial_bits(func, index)};
}

struct net *shell_loaded_entry(struct shell *shell, const sl_func *func, int64_t index)
{
    struct loaded_table *loaded = loaded_of(shell, func);
    if (!loaded->entries[index]) {
        struct design_register reg = entry_register(shell, loaded, index);
        loaded->written[index] = register_written(shell, &reg).value;
        loaded->entries[index] = register_in_effect(shell, reg.name, loaded->written[index], reg.reset);
    }
    return loaded->entries[index];
}

struct loaded_memory shell_loaded_memory(struct shell *shell, const sl_func *func)
{
    struct loaded_table *loaded = loaded_of(shell, func);
    if (loaded->ram.memory)
        return loaded->ram;
    int64_t depth = 2 * loaded->map.count;
    uint64_t *words = NEW_ARRAY(shell->arena, uint64_t, depth);
    for (int64_t i = 0; i < depth; i++)
        words[i] = initial_bits(func, i / 2);
    loaded->ram.memory = memory_new(shell->m, func->name, func->types[0].bits, depth);
    loaded->ram.bank = net_wire(shell->m, shell_name(shell, func->identifier, "bank"), FLAG);
    memory_fill(loaded->ram.memory, words);
    VEC_PUSH(
        shell->arena, shell->design->buffers,
        {func->name, "table", "frames read one copy while software writes the other", depth * func->types[0].bits});
    shell->design->longest_silence += depth;
    return loaded->ram;
}

/* `old`, with the bytes that software is writing in their places. */
static struct net *overwritten(struct module *m, const struct lite_port *lite, struct net *old, int bits,
                               struct net *is_writing)
{
    struct bundle merged = {0};
    struct net *is_high = bits > 32 ? net_slice(m, lite->write_word, 0, 1) : net_const(m, 0);
    for (int low = 0; low < bits; low += 8) {
        struct net *is_chosen = ALL(m, is_writing, net_slice(m, lite->write_strobes, low / 8 % 4, 1),
                                    low < 32 ? net_not(m, is_high) : is_high);
        bundle_add(m, &merged,
                   net_mux(m, is_chosen, net_slice(m, lite->write_data, low % 32, 8), net_slice(m, old, low, 8)),
                   MIN(8, bits - low));
    }
    return bundle_net(m, &merged);
}

/* Entry `index` as it was declared, a clock later. Only a table whose entries differ needs a ROM for that. */
static struct net *declared_entry(struct shell *shell, const struct region_map *map, struct net *index)
{
    const sl_func *func = map->func;
    uint64_t *words = NEW_ARRAY(shell->arena, uint64_t, map->count);
    bool is_uniform = true;
    for (int64_t i = 0; i < map->count; i++) {
        words[i] = initial_bits(func, i);
        is_uniform &= words[i] == words[0];
    }
    if (is_uniform)
        return net_const(shell->m, words[0]);
    const char *name = shell_name(shell, func->name, "declared");
    struct memory *rom = memory_new(shell->m, name, func->types[0].bits, map->count);
    memory_fill(rom, words);
    VEC_PUSH(shell->arena, shell->design->buffers,
             {name, "table", "a reset brings these entries back", map->count * func->types[0].bits});
    return memory_read(rom, net_assume(shell->m, index, (struct range){0, map->count - 1}), net_const(shell->m, 1));
}

/* Software's reads and writes, and the copying, share one port of the RAM. */
static void finish_ram(struct shell *shell, const struct loaded_table *loaded)
{
    struct module *m = shell->m;
    const struct region_map *map = &loaded->map;
    struct lite_port *lite = register_port(shell);
    int bits = MAX(1, ceil_log2(map->count));
    struct net *is_written = region_holds(m, map, lite->write_word);
    struct net *is_offered = net_and(m, lite->write_offered, is_written);
    struct instance *shadow = instance_of_block(m, shell_name(shell, map->func->identifier, "shadow"), "shadow", 0);
    instance_parameter(shadow, "BITS", bits);
    instance_parameter(shadow, "ENTRIES", map->count);
    instance_input(shadow, "write_offered", 1, is_offered);
    instance_input(shadow, "writing", 1, net_and(m, lite->writing, is_written));
    instance_input(shadow, "write_index", bits, region_index(m, map, lite->write_word));
    instance_input(shadow, "read_index", bits, region_index(m, map, lite->read_word));
    instance_input(shadow, "commit", 1, shell->events.commit);
    net_drive(loaded->ram.bank, instance_output(shadow, "bank", 1));

    struct net *copying = instance_output(shadow, "copying", 1);
    struct net *address = instance_output(shadow, "address", bits + 1);
    struct net *old = memory_read(loaded->ram.memory, address, net_const(m, 1));
    struct net *restoring = instance_output(shadow, "restoring", 1);
    struct net *declared = declared_entry(shell, map, instance_output(shadow, "next_index", bits));
    struct net *merged = overwritten(m, lite, old, map->func->types[0].bits, net_not(m, copying));
    memory_write(loaded->ram.memory, address, net_mux(m, restoring, declared, merged),
                 instance_output(shadow, "stores", 1));
    shell_hold_frames(shell, restoring);
    shell->restoring = net_or(m, shell->restoring, restoring);
    register_show_region(shell, map, old);
    struct net *is_read = region_holds(m, map, lite->read_word);
    lite->defers_writes = net_or(m, lite->defers_writes, net_and(m, is_written, copying));
    lite->defers_reads = net_or(m, lite->defers_reads, net_and(m, is_read, net_or(m, copying, is_offered)));
}

void loaded_finish(struct shell *shell)
{
    VEC_EACH(func, shell->design->algorithm->funcs) {
        const struct loaded_table *loaded = loaded_of(shell, func);
        if (!loaded)
            continue;
        int outer = module_section(shell->m, func->identifier,
                                   arena_format(shell->arena, "Software's side of %s", func->name), func->where);
        if (loaded->ram.memory)
            finish_ram(shell, loaded);
        for (int64_t i = 0; i < loaded->map.count && !loaded->ram.memory; i++) {
            struct design_register reg = entry_register(shell, loaded, i);
            if (loaded->written[i])
                register_show(shell, &reg, loaded->written[i]);
        }
        module_resume(shell->m, outer);
    }
}
