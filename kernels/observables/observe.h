/* Measures the series that the sweep does not tally, on a share of one chain's cells. */
#ifndef ISING_OBSERVE_H
#define ISING_OBSERVE_H

#define WITH_OBSERVABLE_FUNCTIONS
#include "observables/table.h"
#include "observables/totals.h"

/* Adds one thread's `amount` to an entry of REGION_TOTALS. A GPU sums over the warp first, so all
 * threads make the same calls. */
KERNEL_INLINE void add_share(const struct totals *totals, size_t index, int64_t amount);

struct observation {
    const struct problem *problem;
    const struct totals *totals;
    const uint32_t *spins; /* the regions, whole */
    const struct chain *chains;
    const struct ising_ladder_state *ladders;
    const struct phase *wave;
    unsigned series;
    struct slot slot;
    uint32_t chain;
    uint32_t index; /* along the series' own axis; 0 for those that have none */
    uint32_t first_cell, end_cell, cell_step;
};

KERNEL_INLINE struct signs spins_of(const struct observation *task, int32_t chain)
{
    const struct problem *problem = task->problem;
    struct signs spins = {&problem->model.layout, problem->storage,
                          chain == NO_CHAIN ? NULL : task->spins + chain_offset(problem, chain)};
    return spins;
}

KERNEL_INLINE void observe_cells(const struct observation *task)
{
    const struct layout *layout = &task->problem->model.layout;
    CHECK_INDEX(task->chain, task->problem->chains);
    struct observed_cell cell;
    cell.chain = spins_of(task, (int32_t)task->chain);
    cell.partner = spins_of(task, task->chains[task->chain].partner);
    cell.index = task->index;
    cell.wave = task->wave;
    cell.ladder = &task->ladders[task->chain];
    const bool has_partner = task->series & task->problem->series_with_partner;
    const unsigned of_ladder = SERIES_BIT(SERIES_SWAPS) | SERIES_BIT(SERIES_ROUND_TRIPS);
    const uint32_t end = task->series & ~(TALLIED_SERIES | of_ladder) ? task->end_cell : 1;

    int64_t sums[SERIES_COUNT][MOST_SUMS] = {{0}};
    for (uint32_t number = task->first_cell; number < end; number += task->cell_step) {
        cell.place = place_numbered(layout, number);
        UNROLLED_FOR(i, CELL_LINE_COUNT) {
            struct line line = cell_line(cell.place, i);
            cell.sites[i] = line_sites(layout, line);
            cell.spins[i] = read_line(cell.chain, line);
            cell.overlaps[i] = has_partner ? ~(cell.spins[i] ^ read_line(cell.partner, line)) : 0;
        }
#define OBSERVE(id, function, ...)     \
    if (is_measured(task->series, id)) \
        function(&cell, sums[id]);
        OBSERVABLES(OBSERVE)
    }
#define ADD(id, function, n_sums, ...)                                          \
    if (is_measured(task->series & ~TALLIED_SERIES, id))                        \
        UNROLLED_FOR(i, n_sums)                                                 \
            add_share(task->totals,                                             \
                      total_index(task->problem, task->slot, id, task->chain) + \
                          (size_t)task->index * (n_sums) + i,                   \
                      sums[id][i]);
    OBSERVABLES(ADD)
}

#endif
