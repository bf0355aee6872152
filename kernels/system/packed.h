/* How a lattice of signs crosses the border of the back ends, and how files hold it: one bit per
 * site in the order (z, y, x), most significant bit first, 1 for +1, with no padding between rows.
 * Spare bits of the last byte are 0. */
#ifndef ISING_PACKED_H
#define ISING_PACKED_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t site_count(int side)
{
    return (uint64_t)side * (uint64_t)side * (uint64_t)side;
}

static inline size_t packed_bytes(int side)
{
    return (size_t)((site_count(side) + 7) / 8);
}

static inline int packed_sign(const uint8_t *packed, uint64_t site)
{
    return (packed[site / 8] >> (7 - site % 8) & 1) ? 1 : -1;
}

#endif
