/* From counts of bits to the totals of a measurement. */
#ifndef ISING_TOTALS_H
#define ISING_TOTALS_H

#include "backend.h"

/* One back end's way to add to an entry of REGION_TOTALS while other threads do. */
struct totals;
KERNEL_INLINE void add_total(const struct totals *totals, size_t index, int64_t amount);

/* The totals count up from the state in which every tally is zero; `first` marks the one call for a
 * chain that adds that state's values. */
KERNEL_INLINE void add_tally(const struct totals *totals, const struct problem *problem,
                             struct row row, uint32_t chain, struct tally_sum sum, bool first)
{
    int64_t sites = first ? layout_sites(&problem->model.layout) : 0;
    int64_t weight = problem->model.layout.odd ? 1 : 2;
    add_total(totals, total_index(problem, row, problem->column[SERIES_BOND_ENERGY], chain),
              weight * (int64_t)sum.opposed - 3 * sites);
    add_total(totals, total_index(problem, row, problem->column[SERIES_MAGNETIZATION], chain),
              weight * (int64_t)sum.up - sites);
    if (is_measured(problem->series, SERIES_FIELD_ALIGNMENT))
        add_total(totals, total_index(problem, row, problem->column[SERIES_FIELD_ALIGNMENT], chain),
                  weight * (int64_t)sum.aligned - sites);
}

#endif
