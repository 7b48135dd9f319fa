/* The layer table, which heads the engine's memory image. Numbers are little-endian. */
#ifndef NETWORK_IMAGE_H
#define NETWORK_IMAGE_H

#include "network/network.h"

/* The columns follow, and then for each step a uint64_t for each column. */
struct image_header {
    char magic[8];
    uint32_t version, columns, steps, reserved;
};

/* A register that is written before each step. An address counts from the image's start. */
struct image_column {
    uint32_t offset;
    uint16_t bits, is_address;
};

#endif
