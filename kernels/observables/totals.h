/* From counts of bits to the energy and the magnetisation.
 *
 * Of N spins, let `up` be +1 and `aligned` lie along their random field; and of the 3N bonds, let
 * `opposed` be broken. Then
 *
 *     bond_energy = 2 opposed - 3N,   magnetization = 2 up - N,   field_alignment = 2 aligned - N.
 *
 * Many threads count, each in its own cells, and add their terms to the chain's totals. The first
 * of them also adds the terms in N. */
#ifndef ISING_TOTALS_H
#define ISING_TOTALS_H

#include "backend.h"

/* One back end's way to add to an entry of REGION_TOTALS while other threads do. */
struct totals;
KERNEL_INLINE void add_total(const struct totals *totals, size_t index, int64_t amount);

/* What one thread needs for that, worked out once for all the measurements of a stretch. */
struct tally_target {
    size_t energy, magnetization, alignment; /* where the chain's first measurement goes */
    int64_t sites;                           /* N for the first thread, and 0 for the others */
    uint32_t factor; /* the 2 above; but 1 on an odd lattice, where all is counted twice */
    bool has_alignment;
};

KERNEL_INLINE struct tally_target tally_target_of(const struct problem *problem, struct slot slot,
                                                  uint32_t chain, bool is_first)
{
    struct tally_target target = {
        total_index(problem, slot, SERIES_BOND_ENERGY, chain),
        total_index(problem, slot, SERIES_MAGNETIZATION, chain),
        problem->model.field ? total_index(problem, slot, SERIES_FIELD_ALIGNMENT, chain) : 0,
        is_first ? layout_sites(&problem->model.layout) : 0,
        problem->model.layout.odd ? 1U : 2U,
        problem->model.field,
    };
    return target;
}

KERNEL_INLINE void add_tally(const struct totals *totals, const struct tally_target *to,
                             size_t measurement, struct tally_sum counted)
{
    add_total(totals, to->energy + measurement,
              (int64_t)(to->factor * counted.opposed) - 3 * to->sites);
    add_total(totals, to->magnetization + measurement,
              (int64_t)(to->factor * counted.up) - to->sites);
    if (to->has_alignment)
        add_total(totals, to->alignment + measurement,
                  (int64_t)(to->factor * counted.aligned) - to->sites);
}

#endif
