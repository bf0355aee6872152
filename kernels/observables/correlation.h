/* sum s(x, y, z) s(x, y, z + r), for each distance r from 0 to L / 2. */
#ifndef ISING_CORRELATION_H
#define ISING_CORRELATION_H

#include "observables/observed.h"

static inline uint32_t correlation_distances(int side)
{
    return (uint32_t)side / 2 + 1;
}

KERNEL_INLINE void add_correlation(const struct observed_cell *cell, int64_t *sum)
{
    uint32_t extent = cell->chain.layout->axis[Z].sites;
    UNROLLED_FOR(i, CELL_LINE_COUNT) {
        struct line far = cell_line(cell->place, i);
        far.z += cell->index;
        far.z -= far.z >= extent ? extent : 0;
        *sum += sum_signs(~(cell->spins[i] ^ read_line(cell->chain, far)), cell->sites[i]);
    }
}

#endif
