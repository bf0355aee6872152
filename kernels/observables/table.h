/* Everything that can be measured. The back ends, the config, the store, compare, collect and
 * summary all walk this table; docs/architecture.md says how to add to it. */
#ifdef WITH_OBSERVABLE_FUNCTIONS /* they bring in the engine's insides, which few files need */
#include "observables/correlation.h"
#include "observables/ladder.h"
#include "observables/link_overlap.h"
#include "observables/overlap.h"
#include "observables/staggered.h"
#include "observables/structure_factor.h"
#endif

#ifndef ISING_OBSERVABLES_TABLE_H
#define ISING_OBSERVABLES_TABLE_H

#include "ising.h"

/* A row has the series' number, its function of a cell, how many sums that adds to, and the rest of
 * its struct observable. Append only: the numbers are those of ising_observable. */
// clang-format off
#define OBSERVABLES(ROW) \
    ROW(SERIES_BOND_ENERGY, tallied_by_the_sweep, 1, "bond_energy", "-sum J_ij s_i s_j, each bond once", .is_usual = true) \
    ROW(SERIES_MAGNETIZATION, tallied_by_the_sweep, 1, "magnetization", "sum s_i", .is_usual = true) \
    ROW(SERIES_FIELD_ALIGNMENT, tallied_by_the_sweep, 1, "field_alignment", "sum sign(h_i) s_i", \
        .is_usual = true, .needs = NEEDS_RANDOM_FIELD) \
    ROW(SERIES_STRUCTURE_FACTOR, add_spin_modes, MODES, "structure_factor", \
        "|sum s_i exp(i k.r_i)|^2 / N at |k| = 2 pi / L", .option = "xi", .real_of = structure_factor_of) \
    ROW(SERIES_OVERLAP, add_overlap, 1, "overlap", "sum s_i s'_i with the next replica", \
        .option = "overlap", .needs = NEEDS_PARTNER) \
    ROW(SERIES_OVERLAP_STRUCTURE_FACTOR, add_overlap_modes, MODES, "overlap_structure_factor", \
        "structure factor of s_i s'_i", .option = "overlap", .needs = NEEDS_PARTNER, .real_of = structure_factor_of) \
    ROW(SERIES_SWAPS, add_swaps, 1, "swaps", "swaps accepted so far with the next higher T", \
        .is_usual = true, .needs = NEEDS_LADDER) \
    ROW(SERIES_ROUND_TRIPS, add_round_trips, 1, "round_trips", "round trips so far, counted at the lowest T", \
        .is_usual = true, .needs = NEEDS_LADDER) \
    ROW(SERIES_CORRELATION, add_correlation, 1, "correlation", "sum s(x, y, z) s(x, y, z + distance)", \
        .axis = "distance", .length = correlation_distances) \
    ROW(SERIES_LINK_OVERLAP, add_link_overlap, 1, "link_overlap", "sum s_i s_j s'_i s'_j, each bond once", \
        .option = "link_overlap", .needs = NEEDS_PARTNER, .column = "link_overlap", .per_site = 3) \
    ROW(SERIES_STAGGERED, add_staggered, 1, "staggered", "sum (-1)^(x + y + z) s_i", \
        .option = "staggered", .column = "staggered_m", .is_absolute = true, .per_site = 1) \
// clang-format on

#define SERIES_NUMBER(series, ...) series,
enum series { OBSERVABLES(SERIES_NUMBER) SERIES_COUNT };

/* A set of series is a mask of these. */
#define SERIES_BIT(series) (1U << (series))

/* Those that fall out of the update (see tally_cell), and need no function of their own. */
#define TALLIED_SERIES                                                   \
    (SERIES_BIT(SERIES_BOND_ENERGY) | SERIES_BIT(SERIES_MAGNETIZATION) | \
     SERIES_BIT(SERIES_FIELD_ALIGNMENT))
#define tallied_by_the_sweep(cell, sums) ((void)0)

enum needs { NEEDS_RANDOM_FIELD = 1, NEEDS_PARTNER = 2, NEEDS_LADDER = 4 };

struct observable {
    uint32_t sums;
    const char *name, *meaning; /* of its dataset */
    bool is_usual;              /* it is recorded unasked, where its needs are met */
    const char *option;         /* else the word of run.observables that asks for it, if any */
    unsigned needs;
    /* Its value is its one sum, an int64; or else, as a float64, this function of its sums. */
    double (*real_of)(const union ising_value *sums, double sites);
    /* It is one value; or else so many along an axis of this name. */
    const char *axis;
    uint32_t (*length)(int side);
    /* Optional: a column of `summary`, the mean of the value, or of its size, over so many a site.
     * Its sign must not depend on that of the whole lattice. */
    const char *column;
    bool is_absolute;
    double per_site;
};

#ifdef __cplusplus
extern "C" {
#endif
extern const struct observable observables[SERIES_COUNT];

/* Values in one measurement. */
uint32_t series_length(enum series series, int side);
/* The set whose needs are all among `met`. */
unsigned series_possible(unsigned met);
/* Of those, the usual ones and the ones that are asked for. */
unsigned series_recorded(unsigned asked, unsigned met);
#ifdef __cplusplus
}
#endif

#endif
