/* The running counts of a tempering ladder. They are of the whole chain, and given its first cell.
 */
#ifndef ISING_OBSERVABLES_LADDER_H
#define ISING_OBSERVABLES_LADDER_H

#include "observables/observed.h"

KERNEL_INLINE void add_swaps(const struct observed_cell *cell, int64_t *sum)
{
    *sum += place_tid(cell->chain.layout, cell->place) == 0 ? cell->ladder->swaps : 0;
}

KERNEL_INLINE void add_round_trips(const struct observed_cell *cell, int64_t *sum)
{
    *sum += place_tid(cell->chain.layout, cell->place) == 0 ? cell->ladder->round_trips : 0;
}

#endif
