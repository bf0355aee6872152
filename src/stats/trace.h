/* One chain's series, boiled down to a bounded number of bins while it streams past. */
#ifndef ISING_STATS_TRACE_H
#define ISING_STATS_TRACE_H

#include "stats/observables.h"

/* All quantities are less the origin of the chain's sample. */
struct trace {
    uint64_t length, bin_width;
    size_t n_bins;    /* whole ones; bins[n_bins] takes what is left over */
    size_t late_from; /* the bin at which the second half begins */
    double first[FLUCTUATING_COUNT];
    double late_lowest[FLUCTUATING_COUNT], late_highest[FLUCTUATING_COUNT];
    int64_t bond_energy; /* the latest */
    uint64_t changes;    /* of the bond energy, from one measurement to the next */
    /* In a field: how often m changed sign, and sums of beta dE of a flip. */
    int64_t magnetization; /* the latest that was not 0 */
    uint64_t sign_changes;
    struct {
        double sum, absolute, squares;
    } flip_cost;
    struct moments bins[];
};

/* How many bins each of a point's chains gets at most: fewer where there are many chains. */
size_t trace_most_bins(const struct point *point);

/* For free(). */
struct trace *trace_create(const struct point *point, uint64_t length);
void trace_record(struct trace *trace, const struct piece *piece, const struct quantities *origin);

#endif
