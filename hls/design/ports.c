/* Questions about a design's ports that the shell, the printers and the simulator all ask. */
#include "hls/design/design.h"

bool design_has_port(const struct design *design, enum port_kind kind, bool is_output)
{
    VEC_EACH(port, design->ports)
        if (port->kind == kind && port->is_output == is_output)
            return true;
    return false;
}

bool design_uses_memory(const struct design *design)
{
    return design_has_port(design, PORT_MEMORY, false) || design_has_port(design, PORT_MEMORY, true);
}

bool design_is_unpaced(const struct design *design)
{
    return !design_uses_memory(design) && !design_has_port(design, PORT_STREAM, false);
}

const sl_func *port_output(const struct port *port)
{
    return port->is_output || !port->func ? port->func : port->func->result;
}

bool port_is_list(const struct port *port)
{
    return port->func && port->func->list.capacity;
}

bool port_has_cache(const struct port *port)
{
    return port->cache_bytes && port->func && can_be_gathered(port->func);
}

int64_t port_pixels(const struct port *port, const uint64_t *scalars)
{
    struct array shape = points_shape(port->func, scalars);
    return port->cache_bytes ? 1 : array_count(&shape) / (port->channels + port_is_list(port));
}

int entry_bytes(const struct port *port)
{
    return (int)ceil_div((int64_t)port->channels * port->func->types[0].bits, 8);
}

int register_bytes(int bits)
{
    return bits > 32 ? 8 : 4;
}

int64_t func_elements(const sl_func *func)
{
    wide count = 1;
    for (int d = 0; d < func->rank; d++)
        count = MIN(count * extent_range(func->extents[d]).hi, (wide)1 << 62);
    return (int64_t)count;
}

bool design_is_checked(const struct design *design)
{
    VEC_EACH(site, design->algorithm->sites)
        if (site->is_watched && !site_saturates(site))
            return true;
    return false;
}

int port_channel_rank(const struct port *port)
{
    return port->func && (port->channels > 1 || func_channels(port->func) == 1);
}
