/* From counts of bits to the totals of a measurement. */
#ifndef ISING_TOTALS_H
#define ISING_TOTALS_H

#include "backend.h"

/* One back end's way to add to an entry of REGION_TOTALS while other threads do. */
struct totals;
KERNEL_INLINE void add_total(const struct totals *totals, size_t index, int64_t amount);

/* Where a chain's tallies go. The totals count up from the state in which every tally is zero, and
 * one `first` target of the chain adds that state's values. */
struct tally_target {
    size_t energy, magnetization, alignment; /* their indices, for the first measurement */
    int64_t sites;                           /* 0 unless it is the first */
    uint32_t weight;
    bool has_alignment;
};

KERNEL_INLINE struct tally_target tally_target_of(const struct problem *problem, struct slot slot,
                                        uint32_t chain, bool first)
{
    struct tally_target target = {
        total_index(problem, slot, problem->column[SERIES_BOND_ENERGY], chain),
        total_index(problem, slot, problem->column[SERIES_MAGNETIZATION], chain),
        problem->model.field
            ? total_index(problem, slot, problem->column[SERIES_FIELD_ALIGNMENT], chain)
            : 0,
        first ? layout_sites(&problem->model.layout) : 0,
        problem->model.layout.odd ? 1U : 2U,
        problem->model.field,
    };
    return target;
}

KERNEL_INLINE void add_tally(const struct totals *totals, const struct tally_target *target,
                              size_t measurement, struct tally_sum sum)
{
    add_total(totals, target->energy + measurement,
              (int64_t)(target->weight * sum.opposed) - 3 * target->sites);
    add_total(totals, target->magnetization + measurement,
              (int64_t)(target->weight * sum.up) - target->sites);
    if (target->has_alignment)
        add_total(totals, target->alignment + measurement,
                  (int64_t)(target->weight * sum.aligned) - target->sites);
}

#endif
