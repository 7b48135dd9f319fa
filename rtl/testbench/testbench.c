/* Prints a design's self-checking testbench. It makes its own inputs by hashing each element's number, and compares a
 * digest of each output with the interpreter's, so its size does not grow with the frame. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "rtl/testbench/testbench.h"

#include "dsl/interpreter/interpreter.h"
#include "rtl/verilog/verilog.h"

EMBED(common_text, "rtl/testbench/common.v.in");
EMBED(source_text, "rtl/testbench/source.v.in");
EMBED(sink_text, "rtl/testbench/sink.v.in");
EMBED(list_sink_text, "rtl/testbench/list_sink.v.in");
EMBED(registers_text, "rtl/testbench/registers.v.in");
EMBED(memory_text, "rtl/testbench/memory.v.in");

enum { SMALL_SIZE = 64, SMALLEST_SIZE = 4, FEW_ITERATIONS = 10000 };
enum { FRAMES = 2, PLACE_ALIGNMENT = 64, MOST_MEMORY_BITS = 30 };

/* The most operations that a build spends on the expected results, unless it is told to spare none. */
static const double QUICK_WORK = 1e6;

struct bench {
    struct text *text;
    struct arena *arena;
    const struct design *design;
    uint64_t *scalars;
    int64_t *addresses; /* by port */
    int64_t memory_bytes;
    int integer_bits;            /* the most that an integer input has */
    uint64_t (*digests)[FRAMES]; /* by port; NULL where the interpreter was not asked */
};

/* ---- The data, as rtl/testbench/common.v.in has them too ---- */

static uint64_t mix(uint64_t value, uint64_t index)
{
    value += (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return value ^ value >> 29;
}

/* A float's size lies between 1/8 and 2, so that sums neither overflow nor are all absorbed. */
static datum input_element(const struct bench *b, int port, sl_type type, int64_t index)
{
    uint64_t bits = mix((uint64_t)port << 56, (uint64_t)index);
    if (type.kind != SL_FLOAT)
        return value_wrap(type, bits & UINT64_MAX >> (64 - b->integer_bits));
    int high = type_fraction_bits(type) + 2;
    datum upper_exponent = (datum)(type_bias(type) / 2) << high;
    return value_wrap(type,
                      (wide)((((datum)~bits << 64 | bits) & ~upper_exponent) | (datum)(type_bias(type) / 4) << high));
}

/* 0 for an integer. */
static int exponent_bits(sl_type type)
{
    return type.kind == SL_FLOAT ? type_exponent_bits(type) : 0;
}

static uint64_t digest_of(const struct array *array)
{
    uint64_t sum = 0;
    datum mask = ~(datum)0 >> (128 - array->type.bits);
    for (int64_t i = 0, count = array_count(array); i < count; i++) {
        datum value = array_get(array, i) & mask;
        bool is_nan = array->type.kind == SL_FLOAT && isnan(value_real(array->type, value));
        sum += mix(is_nan ? UINT64_MAX : (uint64_t)(value ^ value >> 64), (uint64_t)i);
    }
    return sum;
}

static int64_t elements_of(const struct bench *b, const sl_func *func, int rank)
{
    struct array shape = data_shape(func, b->scalars);
    shape.rank = MIN(rank, shape.rank);
    return array_count(&shape);
}

static bool has_empty_extent(const struct bench *b)
{
    const sl_pipeline *p = b->design->algorithm;
    bool is_empty = false;
    struct expr_order extents = sized_extents(p);
    VEC_EACH(extent, extents)
        is_empty |= extent_value(extent, b->scalars) < 1;
    VEC_EACH(rvar, p->rvars)
        is_empty |= !p->blocks.count && extent_value(rvar->extent, b->scalars) < 1;
    return is_empty;
}

/* Whether sizes can be written before a frame, and no layout in registers is fixed. */
static bool may_shrink(const struct design *design)
{
    VEC_EACH(port, design->ports)
        if (port->kind == PORT_REGISTERS && (port->func->rank || !design->algorithm->blocks.count))
            return false;
    return !design_is_unpaced(design);
}

static void shrink_sizes(struct bench *b, int64_t most)
{
    VEC_EACH(scalar, b->design->algorithm->scalars) {
        int64_t before = (int64_t)b->scalars[scalar->id];
        if (!scalar->is_size)
            continue;
        b->scalars[scalar->id] = (uint64_t)MIN(before, most);
        if (most < scalar->least || has_empty_extent(b))
            b->scalars[scalar->id] = (uint64_t)before;
    }
}

/* Sizes that are set at run time are made small, and smaller still for a deep nest of loops. */
static void choose_sizes(struct bench *b)
{
    const sl_pipeline *p = b->design->algorithm;
    b->scalars = NEW_ARRAY(b->arena, uint64_t, p->scalars.count);
    VEC_EACH(scalar, p->scalars)
        b->scalars[scalar->id] = scalar->reset;
    for (int64_t most = SMALL_SIZE; may_shrink(b->design) && most >= SMALLEST_SIZE; most /= 2) {
        shrink_sizes(b, most);
        if (block_iterations(p, b->scalars, FEW_ITERATIONS) < FEW_ITERATIONS)
            break;
    }
}

static void place_buffers(struct bench *b)
{
    b->addresses = NEW_ARRAY(b->arena, int64_t, b->design->ports.count);
    VEC_EACH(port, b->design->ports) {
        if (port->kind != PORT_MEMORY)
            continue;
        int64_t bytes =
            port->func ? elements_of(b, port->func, MAX_RANK) * type_bytes(port->func->types[0]) : port->scratch_bytes;
        b->addresses[port_at] = b->memory_bytes;
        b->memory_bytes += PLACE_ALIGNMENT * ceil_div(bytes, PLACE_ALIGNMENT);
    }
}

/* About how many operations the interpreter needs for a frame. */
static double work_of(const struct bench *b, const sl_pipeline *p)
{
    enum { OPERATIONS_AN_ITERATION = 4, BYTES_AN_OPERATION = 4 };
    if (p->blocks.count)
        return OPERATIONS_AN_ITERATION * (double)block_iterations(p, b->scalars, (int64_t)QUICK_WORK) +
               (double)b->memory_bytes / BYTES_AN_OPERATION;
    const struct region *regions = regions_estimate(b->arena, p, b->scalars);
    double work = regions ? 0 : INFINITY;
    VEC_EACH(func, p->funcs) {
        if (regions && func->kind == FUNC_INPUT)
            work += (double)elements_of(b, func, MAX_RANK);
        for (int i = 0; regions && i < func->definitions.count; i++) {
            const struct definition *definition = func->definitions.at[i];
            double points = regions[func->id].points;
            for (int d = 0; d < func->rank && regions[func->id].boxes; d++)
                points /= definition->var_names[d] ? 1 : (double)MAX(regions[func->id].boxes->extent[d], 1);
            VEC_EACH(rvar, definition->rvars)
                points *= (double)extent_value(rvar->extent, b->scalars);
            work += points * definition_exprs(b->arena, func, definition).count / 4;
        }
    }
    return work;
}

static bool remembers(const sl_pipeline *p)
{
    bool has_history = p->states.count;
    VEC_EACH(input, p->inputs)
        has_history |= input->is_continuous;
    return has_history;
}

static int port_number(const struct design *design, const sl_func *func, bool is_output)
{
    VEC_EACH(port, design->ports)
        if (is_output ? port_output(port) == func : port->func == func && !port->is_output)
            return port_at;
    return 0;
}

/* Both frames have the same inputs. */
static bool find_digests(struct bench *b, const sl_pipeline *p)
{
    enum { MOST_TRIPS = 1 << 16 };
    struct array *inputs = NEW_ARRAY(b->arena, struct array, p->inputs.count);
    struct array *outputs = NEW_ARRAY(b->arena, struct array, p->outputs.count);
    VEC_EACH(input, p->inputs) {
        inputs[input_at] = array_for(b->arena, input, b->scalars);
        int port = port_number(b->design, input, false);
        for (int64_t i = 0, count = array_count(&inputs[input_at]); i < count; i++)
            array_set(&inputs[input_at], i, input_element(b, port, input->types[0], i));
    }
    VEC_EACH(output, p->outputs)
        outputs[output_at] = array_for(b->arena, output, b->scalars);
    struct interpreter *interpreter = interpreter_new(b->arena, p, b->design->counted_boxes);
    b->digests = arena_alloc(b->arena, sizeof *b->digests * (size_t)b->design->ports.count);
    for (int frame = 0; frame < FRAMES; frame++) {
        bool is_new = !frame || remembers(p);
        struct frame_inputs given = {.scalars = b->scalars, .inputs = inputs, .most_trips = MOST_TRIPS};
        if (is_new && !interpreter_frame(interpreter, &given, outputs))
            return false;
        VEC_EACH(output, p->outputs) {
            uint64_t *digests = b->digests[port_number(b->design, output, true)];
            digests[frame] = is_new ? digest_of(&outputs[output_at]) : digests[0];
        }
    }
    return true;
}

/* ---- The text ---- */

static bool has_pin(const struct design *design, const char *name)
{
    VEC_EACH(pin, design->top->ports)
        if (strcmp(pin->name, name) == 0)
            return true;
    return false;
}

static void print_design(const struct bench *b)
{
    const struct module *top = b->design->top;
    VEC_EACH(pin, top->ports) {
        if (pin->op == NET_INPUT)
            text_format(b->text, "    reg [%d:0] %s = %d;\n", pin->width - 1, pin->name,
                        strcmp(pin->name, "wait_for_start") == 0);
        else
            text_format(b->text, "    wire [%d:0] %s;\n", pin->width - 1, pin->name);
    }
    text_format(b->text, "    %s design_under_test (\n        .aclk(aclk),\n        .aresetn(aresetn)",
                exact_name(b->arena, top->name));
    VEC_EACH(pin, top->ports)
        text_format(b->text, ",\n        .%s(%s)", pin->name, pin->name);
    text_format(b->text, "\n    );\n");
}

/* The arguments by which the tasks know a port's elements: its number, their bits, and whether they are floats. */
static const char *element_arguments(const struct bench *b, int number)
{
    sl_type type = b->design->ports.at[number]->func->types[0];
    return arena_format(b->arena, "%d, %d, %d", number, type.bits, exponent_bits(type));
}

static void print_stream(const struct bench *b, const struct port *port, int number)
{
    static const char marker[] = "PORT_";
    sl_type type = port->func->types[0];
    text_format(b->text,
                "\n    generate if (1) begin : partner%d\n"
                "        localparam NUMBER = %d, BITS = %d, EXPONENT = %d, IS_PACKET = %d, BEAT = %d;\n"
                "        localparam [63:0] ROW = 64'd%" PRId64 ", ELEMENTS = 64'd%" PRId64 ";\n",
                number, number, type.bits, exponent_bits(type), port->is_packet, port->lanes * port->channels,
                elements_of(b, port->func, port_channel_rank(port) + 1), elements_of(b, port->func, MAX_RANK));
    if (port_is_list(port))
        text_format(b->text, "        localparam COLUMNS = %d, ENTRY_BYTES = %d;\n", port->channels, entry_bytes(port));
    const char *rest = port_is_list(port) ? list_sink_text : port->is_output ? sink_text : source_text;
    for (const char *found = strstr(rest, marker); found; rest = found + strlen(marker), found = strstr(rest, marker))
        text_format(b->text, "%.*s%s_", (int)(found - rest), rest, port->prefix);
    text_format(b->text, "%s    end endgenerate\n", rest);
}

/* Calls the task `verb`_memory or `verb`_registers for a port that is no stream. */
static void print_transfer(const struct bench *b, const char *verb, int number)
{
    const struct port *port = b->design->ports.at[number];
    bool in_memory = port->kind == PORT_MEMORY;
    sl_type type = port->func->types[0];
    const char *count = arena_format(b->arena, "%" PRId64, elements_of(b, port->func, MAX_RANK));
    if (port_is_list(port) && strcmp(verb, "digest") == 0) {
        text_format(b->text, "            read_register('h%x, entries);\n", port->count_offset);
        count = arena_format(b->arena, "entries * %d", port->channels);
    }
    text_format(b->text, "            %s_%s(%s, %" PRId64 ", %d, %s);\n", verb, in_memory ? "memory" : "registers",
                element_arguments(b, number), in_memory ? b->addresses[number] : port->data_offset,
                in_memory ? type_bytes(type) : register_bytes(type.bits), count);
}

static void print_settings(const struct bench *b)
{
    VEC_EACH(reg, b->design->registers)
        if (reg.role == ROLE_SIZE)
            text_format(b->text, "        write_register('h%x, %" PRIu32 ");\n", reg.offset,
                        (uint32_t)b->scalars[reg.scalar->id]);
    VEC_EACH(port, b->design->ports)
        if (port->kind == PORT_MEMORY)
            text_format(b->text, "        write_register('h%x, %" PRId64 ");\n", port->address_offset,
                        b->addresses[port_at]);
}

static void print_comparison(const struct bench *b, const struct port *port, int number)
{
    const char *name = legal_name(b->arena, port->name);
    if (port->kind != PORT_STREAM)
        print_transfer(b, "digest", number);
    if (b->digests)
        text_format(b->text, "            compare(%d, \"%s\", frame == 0 ? 64'h%016" PRIx64 " : 64'h%016" PRIx64 ");\n",
                    number, name, b->digests[number][0], b->digests[number][1]);
    else
        text_format(b->text, "            compare_with_first(%d, \"%s\", %d);\n", number, name,
                    !remembers(b->design->algorithm));
}

static void print_sequence(const struct bench *b)
{
    const struct design *design = b->design;
    text_format(b->text, "\n    initial begin\n        reset;\n");
    print_settings(b);
    text_format(b->text, "        for (frame = 0; frame < %d; frame = frame + 1) begin\n", FRAMES);
    VEC_EACH(port, design->ports)
        if (port->func && (port->kind == PORT_MEMORY || (port->kind == PORT_REGISTERS && !port->is_output)))
            print_transfer(b, "fill", port_at); /* outputs too, so that none keeps the frame before */
    text_format(b->text, "            released = frame + 1;\n");
    if (design_uses_memory(design) || has_pin(design, "wait_for_start"))
        text_format(b->text, "            write_register('h%x, 1);\n", REGISTER_CONTROL);
    VEC_EACH(port, design->ports)
        if (port->kind == PORT_STREAM)
            text_format(b->text, "            while (partner%d.frames < released) @(negedge aclk);\n", port_at);
    if (design->registers.count)
        text_format(b->text, "            await_frame;\n");
    VEC_EACH(port, design->ports)
        if (port->func && port_output(port))
            print_comparison(b, port, port_at);
    text_format(b->text, "        end\n        $display(\"PASS%s\");\n        $finish;\n    end\n",
                b->digests ? "" : ", without expected values; `sluice build --full-testbench` adds them");
}

static void print_bench(const struct bench *b)
{
    const struct design *design = b->design;
    const char *subject = arena_format(b->arena, "The testbench of %s", design->name);
    print_comment(b->text, "", heading_text(b->arena, subject, design_heading(b->arena, design), "\n"));
    print_comment(b->text, "",
                  "It runs two frames, the second with pauses on every port, and ends with PASS or with $fatal.");
    text_format(
        b->text,
        "module %s;\n    localparam PORTS = %d, INTEGER_BITS = %d;\n    localparam [63:0] PATIENCE = 64'd%" PRId64
        ";\n%s\n",
        testbench_name(b->arena, design), design->ports.count, b->integer_bits, design->longest_silence, common_text);
    print_design(b);
    if (has_pin(design, "frame_error"))
        text_format(b->text, "    always @(posedge aclk) if (aresetn && frame_error !== 0) fail(\"frame_error\");\n");
    VEC_EACH(port, design->ports)
        if (port->kind == PORT_STREAM)
            print_stream(b, port, port_at);
    if (design->registers.count)
        text_format(b->text, "\n%s", registers_text);
    if (design_uses_memory(design))
        text_format(b->text, "\n    localparam WORD_BYTES = %d, WORDS = %" PRId64 ";\n%s", design->options.bus_bits / 8,
                    b->memory_bytes / (design->options.bus_bits / 8), memory_text);
    print_sequence(b);
    text_format(b->text, "endmodule\n");
}

const char *testbench_name(struct arena *arena, const struct design *design)
{
    return arena_format(arena, "%s_tb", legal_name(arena, design->name));
}

/* Whether some data would make a loop overrun or an index stray. */
static bool needs_valid_data(const struct design *design)
{
    VEC_EACH(stage, design->stages)
        if (stage.stage->nest &&
            (stage.stage->nest->signals[SIGNAL_OVERRUNS] || stage.stage->nest->signals[SIGNAL_STRAYS]))
            return true;
    return false;
}

/* Small integers suit most loops and indices that random ones do not. What the interpreter cannot do is no fault of the
 * design's, so it reports to a diag of its own. */
static bool choose_data(struct bench *b, bool is_full)
{
    sl_pipeline p = *b->design->algorithm;
    p.diag = &(struct diag){.arena = b->arena};
    if (!is_full && work_of(b, &p) > QUICK_WORK)
        return false;
    for (int bits = 64; bits; bits = needs_valid_data(b->design) ? MIN(bits / 2, 8) : 0) {
        *p.diag = (struct diag){.arena = b->arena};
        b->integer_bits = bits;
        if (find_digests(b, &p))
            return true;
    }
    return false;
}

enum testbench testbench_print(struct text *text, const struct design *design, bool is_full)
{
    struct bench b = {.text = text, .arena = arena_new(), .design = design, .integer_bits = 64};
    choose_sizes(&b);
    place_buffers(&b);
    enum testbench made = TESTBENCH_NONE;
    if (ceil_log2(MAX(b.memory_bytes, 1)) <= MIN(design->options.address_bits, MOST_MEMORY_BITS)) {
        if (!choose_data(&b, is_full))
            b.digests = NULL;
        made = b.digests ? TESTBENCH_FULL : needs_valid_data(design) ? TESTBENCH_LACKS_DATA : TESTBENCH_WITHOUT_VALUES;
        if (made != TESTBENCH_LACKS_DATA)
            print_bench(&b);
    }
    arena_free(b.arena);
    return made;
}
