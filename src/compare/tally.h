/* Counts the values in which a dataset differs between two runs, and keeps the earliest. */
#ifndef ISING_COMPARE_TALLY_H
#define ISING_COMPARE_TALLY_H

#include "store/reader.h"

struct discrepancy {
    uint64_t sweep;  /* 0 for disorder */
    size_t row;      /* a chain or, for disorder, a row of run_info.samples */
    uint64_t within; /* a site (plus N times the axis, for bonds), or a distance */
    union ising_value a, b;
};

struct tally {
    uint64_t compared, differing;
    struct discrepancy first; /* by sweep, then row, then place within; valid if any differ */
};

/* Two runs with the same L. Each function streams what they have in common: the chains and the
 * events up to the end of the shorter. The dataset must be in both, and on the same sweeps. */
struct pair {
    struct reader *a, *b;
};

struct tally tally_series(struct pair pair, enum series series);
struct tally tally_snapshots(struct pair pair);
struct tally tally_final_spins(struct pair pair);
struct tally tally_field_signs(struct pair pair);
struct tally tally_bonds(struct pair pair);

#endif
