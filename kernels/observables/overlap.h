/* sum s_i s'_i, of a chain and its partner. */
#ifndef ISING_OVERLAP_H
#define ISING_OVERLAP_H

#include "observables/observed.h"

KERNEL_INLINE void add_overlap(const struct observed_cell *cell, int64_t *sum)
{
    UNROLLED_FOR(i, CELL_LINE_COUNT)
        *sum += sum_signs(cell->overlaps[i], cell->sites[i]);
}

#endif
