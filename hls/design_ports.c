/* Questions about a design's ports that the shell, the printers and the simulator all ask. */
#include "hls/design.h"

bool design_uses_memory(const struct design *design)
{
    VEC_EACH(port, design->ports)
        if (port->kind == PORT_MEMORY)
            return true;
    return false;
}

bool design_is_unpaced(const struct design *design)
{
    VEC_EACH(port, design->ports)
        if (port->kind == PORT_MEMORY || !port->is_output)
            return false;
    return true;
}

bool design_is_checked(const struct design *design)
{
    VEC_EACH(site, design->algorithm->sites)
        if (site->is_watched)
            return true;
    return false;
}

int port_channel_rank(const struct port *port)
{
    return port->func && (port->channels > 1 || func_channels(port->func) == 1);
}
