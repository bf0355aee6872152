/* sum (-1)^(x + y + z) s_i, the order of an antiferromagnet. */
#ifndef ISING_STAGGERED_H
#define ISING_STAGGERED_H

#include "observables/observed.h"

KERNEL_INLINE void add_staggered(const struct observed_cell *cell, int64_t *sum)
{
    UNROLLED_FOR(i, CELL_LINE_COUNT) {
        uint32_t odd_sites = ~line_even_sites(cell_line(cell->place, i));
        *sum += sum_signs(cell->spins[i] ^ odd_sites, cell->sites[i]);
    }
}

#endif
