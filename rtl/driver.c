/* Prints a design's C driver: the fixed part in driver.h.in, then functions for the kernel's own registers.
 * Those begin with set_, get_, place_, stride_ or BYTES_, and nothing in the fixed part does, so no names collide. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "rtl/rtl.h"

EMBED(driver_template, "rtl/driver.h.in");

struct driver {
    struct text *text;
    const struct design *design;
    const char *prefix;
};

/* Any byte that C does not allow becomes _x and two hex digits. So does an underscore that would look like that. */
const char *driver_name(struct arena *arena, const char *name)
{
    struct text text = {.arena = arena};
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        bool looks_escaped = at[0] == '_' && at[1] == 'x' && isxdigit(at[2]) && isxdigit(at[3]);
        bool is_plain = *at < 128 && (isalpha(*at) || *at == '_' || (isdigit(*at) && text.length));
        text_format(&text, is_plain && !looks_escaped ? "%c" : "_x%02x", *at);
    }
    return text_string(&text);
}

const char *driver_port_name(struct arena *arena, const struct port *port)
{
    return driver_name(arena, port->func ? port->func->identifier : port->name);
}

/* Prints `code` with the design's name in place of each $. */
static void print_code(const struct driver *driver, const char *code)
{
    while (*code) {
        size_t length = strcspn(code, "$");
        text_append(driver->text, code, length);
        code += length;
        if (*code) {
            text_format(driver->text, "%s", driver->prefix);
            code++;
        }
    }
}

PRINTF_LIKE(2, 3) static void print(const struct driver *driver, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_code(driver, arena_vformat(driver->text->arena, format, arguments));
    va_end(arguments);
}

static const char *c_type(struct arena *arena, sl_type type)
{
    if (type.kind == SL_FLOAT)
        return type.bits == 32 ? "float" : "double";
    return arena_format(arena, "%sint%d_t", type.kind == SL_UINT ? "u" : "", 8 * type_bytes(type));
}

static void print_size(const struct driver *driver, const struct design_register *reg, const char *name)
{
    print(driver,
          "\n/* The size %s, from 1 to %" PRIu64 ". Returns false, and writes nothing, for any other value. */\n"
          "static inline bool $_set_%s($_device *device, int32_t value)\n{\n"
          "    if (value < 1 || (uint32_t)value > %" PRIu64 "u)\n        return false;\n"
          "    $_write(device, 0x%x, (uint32_t)value);\n    return true;\n}\n",
          name, reg->reset, name, reg->reset, reg->offset);
    print(driver,
          "\nstatic inline int32_t $_get_%s($_device *device)\n{\n    return (int32_t)$_read(device, 0x%x);\n}\n", name,
          reg->offset);
}

static void print_parameter(const struct driver *driver, const struct design_register *reg, const char *name)
{
    struct arena *arena = driver->text->arena;
    sl_type type = reg->scalar->type;
    const char *spelling = c_type(arena, type);

    print(driver, "\n/* The parameter %s, of type %s. */\n", name, type_name(arena, type));
    print(driver, "static inline void $_set_%s($_device *device, %s value)\n{\n", name, spelling);
    if (type.kind == SL_FLOAT)
        print(driver, "    uint%d_t bits;\n    memcpy(&bits, &value, sizeof bits);\n", type.bits);
    print(driver, "    $_write_value(device, 0x%x, %d, (uint64_t)%s);\n}\n", reg->offset, reg->bits,
          type.kind == SL_FLOAT ? "bits" : "value");

    print(driver, "\nstatic inline %s $_get_%s($_device *device)\n{\n", spelling, name);
    const char *read = arena_format(arena, "$_read_value(device, 0x%x, %d)", reg->offset, reg->bits);
    uint64_t sign = UINT64_C(1) << (type.bits - 1);
    if (type.kind == SL_FLOAT)
        print(driver,
              "    uint%d_t bits = (uint%d_t)%s;\n    %s value;\n"
              "    memcpy(&value, &bits, sizeof value);\n    return value;\n}\n",
              type.bits, type.bits, read, spelling);
    else if (type.kind == SL_INT)
        print(driver, "    return (%s)((%s ^ 0x%" PRIx64 "u) - 0x%" PRIx64 "u);\n}\n", spelling, read, sign, sign);
    else
        print(driver, "    return (%s)%s;\n}\n", spelling, read);
}

static void print_strides(const struct driver *driver, const struct port *port, const char *name)
{
    struct text cases = {.arena = driver->text->arena};
    for (int dim = 0; dim < MAX_RANK; dim++)
        if (port->stride_offsets[dim])
            text_format(&cases,
                        "    case %d:\n        $_write_value(device, 0x%x, %d, (uint64_t)bytes);\n"
                        "        return true;\n",
                        dim, port->stride_offsets[dim], driver->design->options.address_bits);
    if (!cases.length)
        return;
    print(driver,
          "\n/* The bytes between neighbours in one dimension of %s; dense after reset.\n"
          " * Returns false for a dimension that is always dense. */\n"
          "static inline bool $_stride_%s($_device *device, int dimension, int64_t bytes)\n{\n"
          "    switch (dimension) {\n%s    default:\n        return false;\n    }\n}\n",
          name, name, text_string(&cases));
}

static void print_buffer(const struct driver *driver, const struct port *port)
{
    const char *name = driver_port_name(driver->text->arena, port);
    const char *role = port->is_output ? "output" : "input";
    if (!port->func) {
        role = "scratch buffer";
        print(driver, "\n#define $_BYTES_%s UINT64_C(%" PRId64 ")\n", name, port->scratch_bytes);
    }
    print(driver,
          "\n/* The bus address of the %s %s: a multiple of %d. */\n"
          "static inline void $_place_%s($_device *device, uint64_t address)\n{\n"
          "    $_write_value(device, 0x%x, %d, address);\n}\n",
          role, name, port->func ? type_bytes(port->func->types[0]) : 8, name, port->address_offset,
          driver->design->options.address_bits);
    print_strides(driver, port, name);
}

void driver_print(struct text *text, const struct design *design)
{
    struct driver driver = {text, design, driver_name(text->arena, design->name)};
    print_code(&driver, driver_template);
    if (design_is_unpaced(design))
        print(&driver,
              "\n/* The number, counted from 0, of the first frame with the values now in effect. */\n"
              "static inline uint32_t $_applied_frame($_device *device)\n{\n    return $_read(device, 0x%x);\n}\n",
              REGISTER_APPLIED_FRAME);
    VEC_EACH(reg, design->registers) {
        if (reg.role == ROLE_SIZE)
            print_size(&driver, &reg, driver_name(text->arena, reg.scalar->identifier));
        else if (reg.role == ROLE_PARAMETER)
            print_parameter(&driver, &reg, driver_name(text->arena, reg.scalar->identifier));
    }
    VEC_EACH(port, design->ports)
        if (port->kind == PORT_MEMORY)
            print_buffer(&driver, port);
    print(&driver, "\n#endif\n");
}
