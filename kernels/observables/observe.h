/* The series beyond the tallied ones, for a share of one chain's cells. */
#ifndef ISING_OBSERVE_H
#define ISING_OBSERVE_H

#include "observables/patterns.h"
#include "observables/totals.h"

/* Adds one thread's `amount` to an entry of REGION_TOTALS. A GPU sums over the warp first, so all
 * threads make the same calls. */
KERNEL_INLINE void add_share(const struct totals *totals, size_t index, int64_t amount);

struct observation {
    const struct problem *problem;
    const struct totals *totals;
    const uint32_t *spins; /* the regions, whole */
    const struct chain *chains;
    const struct ladder_state *ladders;
    const struct phase *wave;
    unsigned series;
    struct slot slot;
    uint32_t chain;
    uint32_t first_cell, end_cell, cell_step;
};

KERNEL_INLINE void add_to_series(const struct observation *task, enum series series, int part,
                                 int64_t amount)
{
    if (is_measured(task->series, series))
        add_share(task->totals,
                  total_index(task->problem, task->slot, task->problem->column[series] + part,
                              task->chain),
                  amount);
}

/* Returns this thread's part of the plain sum. */
KERNEL_INLINE int64_t observe_modes(const struct observation *task, const uint32_t *partner,
                                    enum series series)
{
    const struct problem *problem = task->problem;
    struct spins spins = {problem, task->spins + chain_offset(problem, task->chain)};
    struct pattern pattern = {0, {0, 0, 0, 0}};
    for (uint32_t cell = task->first_cell; cell < task->end_cell; cell += task->cell_step)
        add_cell_pattern(spins, partner, task->wave, place_numbered(&problem->model.layout, cell),
                         &pattern);
    UNROLLED_FOR(mode, MODES)
        add_to_series(task, series, mode, pattern.mode[mode]);
    return pattern.sum;
}

KERNEL_INLINE void observe_patterns(const struct observation *task)
{
    CHECK_INDEX(task->chain, task->problem->chains);
    if (is_measured(task->series, SERIES_STRUCTURE_FACTOR))
        observe_modes(task, NULL, SERIES_STRUCTURE_FACTOR);
    int32_t partner = task->chains[task->chain].partner;
    if (is_measured(task->series, SERIES_OVERLAP) && partner != NO_CHAIN) {
        const uint32_t *words = task->spins + chain_offset(task->problem, (uint32_t)partner);
        add_to_series(task, SERIES_OVERLAP, 0,
                      observe_modes(task, words, SERIES_OVERLAP_STRUCTURE_FACTOR));
    }
    const struct ladder_state *ladder = &task->ladders[task->chain];
    add_to_series(task, SERIES_SWAPS, 0, task->first_cell == 0 ? ladder->swaps : 0);
    add_to_series(task, SERIES_ROUND_TRIPS, 0, task->first_cell == 0 ? ladder->round_trips : 0);
}

#endif
