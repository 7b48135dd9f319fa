/* The attributes from which Vivado infers the top module's interfaces. Other tools ignore them. */
#include <ctype.h>
#include <string.h>

#include "rtl/verilog/printer.h"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The kind of bus that a pin belongs to, or NULL. The bus is named as the pin is, up to its last underscore. */
static const char *bus_kind(const char *pin)
{
    if (starts_with(pin, "s_axis_") || starts_with(pin, "m_axis_"))
        return "axis";
    return starts_with(pin, "s_axil_") || starts_with(pin, "m_axi_") ? "aximm" : NULL;
}

static int bus_length(const char *pin)
{
    return (int)(strrchr(pin, '_') - pin);
}

static void print_signal(struct text *text, const char *kind, const char *pin, const char *role, const char *parameters)
{
    text_format(text, "    (* X_INTERFACE_INFO = \"xilinx.com:signal:%s:1.0 %s %s\" *)\n", kind, pin, role);
    text_format(text, "    (* X_INTERFACE_PARAMETER = \"%s\" *)\n", parameters);
}

/* Each bus has one pin that is named for being valid, or for a read's address being so. */
static void print_clock(struct text *text, const struct module *top)
{
    struct text buses = {.arena = text->arena};
    VEC_EACH(pin, top->ports) {
        const char *signal = bus_kind(pin->name) ? pin->name + bus_length(pin->name) : "";
        if (strcmp(signal, "_tvalid") == 0 || strcmp(signal, "_arvalid") == 0)
            text_format(&buses, "%s%.*s", buses.length ? ":" : "ASSOCIATED_BUSIF ", bus_length(pin->name), pin->name);
    }
    text_format(&buses, "%sASSOCIATED_RESET aresetn", buses.length ? ", " : "");
    print_signal(text, "clock", "aclk", "CLK", text_string(&buses));
}

void print_pin_attributes(struct text *text, const struct module *top, const char *pin)
{
    if (strcmp(pin, "aclk") == 0)
        print_clock(text, top);
    else if (strcmp(pin, "aresetn") == 0)
        print_signal(text, "reset", pin, "RST", "POLARITY ACTIVE_LOW");
    else if (strcmp(pin, "irq") == 0)
        print_signal(text, "interrupt", pin, "INTERRUPT", "SENSITIVITY LEVEL_HIGH");
    if (!bus_kind(pin))
        return;
    /* An interconnect that is told nothing lets 2 bursts be open each way. It takes 32 at the most. */
    if (strcmp(pin, "m_axi_araddr") == 0)
        text_format(text, "    (* X_INTERFACE_PARAMETER = \"NUM_READ_OUTSTANDING 32, NUM_WRITE_OUTSTANDING 32, "
                          "SUPPORTS_NARROW_BURST 0\" *)\n");
    text_format(text, "    (* X_INTERFACE_INFO = \"xilinx.com:interface:%s:1.0 %.*s ", bus_kind(pin), bus_length(pin),
                pin);
    for (const char *at = pin + bus_length(pin) + 1; *at; at++)
        text_format(text, "%c", toupper(*at));
    text_format(text, "\" *)\n");
}
