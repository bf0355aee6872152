/* sum s_i s_j s'_i s'_j over the bonds, of a chain and its partner. */
#ifndef ISING_LINK_OVERLAP_H
#define ISING_LINK_OVERLAP_H

#include "observables/observed.h"

KERNEL_INLINE void add_link_overlap(const struct observed_cell *cell, int64_t *sum)
{
    UNROLLED_FOR(i, CELL_LINE_COUNT) {
        const struct line line = cell_line(cell->place, i);
        if (cell->sites[i] == 0)
            continue; /* padding has no neighbours */
        UNROLLED_FOR(axis, AXES) {
            uint32_t next_differ =
                read_next_line(cell->chain, line, axis) ^ read_next_line(cell->partner, line, axis);
            *sum += sum_signs(cell->overlaps[i] ^ next_differ, cell->sites[i]);
        }
    }
}

#endif
