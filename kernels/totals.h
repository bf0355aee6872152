/* From counts of bits to the totals of a measurement. */
#ifndef ISING_TOTALS_H
#define ISING_TOTALS_H

#include "backend.h"

/* One back end's way to add to an entry of REGION_TOTALS while other threads do. */
struct totals;
KERNEL_INLINE void add_total(const struct totals *totals, size_t index, int64_t amount);

/* Where a chain's tallies go. The totals count up from the state in which every tally is zero, and
 * one `first` ledger of the chain adds that state's values. */
struct ledger {
    size_t energy, magnetization, alignment; /* their indices, for the first measurement */
    int64_t sites;                           /* 0 unless it is the first */
    uint32_t weight;
    bool has_alignment;
};

KERNEL_INLINE struct ledger ledger_open(const struct problem *problem, struct row row,
                                        uint32_t chain, bool first)
{
    struct ledger ledger = {
        total_index(problem, row, problem->column[SERIES_BOND_ENERGY], chain),
        total_index(problem, row, problem->column[SERIES_MAGNETIZATION], chain),
        problem->model.field
            ? total_index(problem, row, problem->column[SERIES_FIELD_ALIGNMENT], chain)
            : 0,
        first ? layout_sites(&problem->model.layout) : 0,
        problem->model.layout.odd ? 1U : 2U,
        problem->model.field,
    };
    return ledger;
}

KERNEL_INLINE void ledger_add(const struct totals *totals, const struct ledger *ledger,
                              size_t measurement, struct tally_sum sum)
{
    add_total(totals, ledger->energy + measurement,
              (int64_t)(ledger->weight * sum.opposed) - 3 * ledger->sites);
    add_total(totals, ledger->magnetization + measurement,
              (int64_t)(ledger->weight * sum.up) - ledger->sites);
    if (ledger->has_alignment)
        add_total(totals, ledger->alignment + measurement,
                  (int64_t)(ledger->weight * sum.aligned) - ledger->sites);
}

#endif
