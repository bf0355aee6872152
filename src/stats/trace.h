/* One chain's series, boiled down to a bounded number of bins while it streams past. */
#ifndef ISING_STATS_TRACE_H
#define ISING_STATS_TRACE_H

#include "stats/observables.h"

#define TIME_BLOCKS 128 /* of a point with one sample, over all its units */

struct trace {
    struct quantities origin; /* the first measurement, which is taken off all that follows */
    uint64_t length, bin_width;
    size_t n_bins;    /* whole ones; what is left over counts only in the blocks */
    size_t late_from; /* the bin at which the second half begins */
    double early_squares[FLUCTUATING_COUNT], late_squares[FLUCTUATING_COUNT];
    double late_lowest[FLUCTUATING_COUNT], late_highest[FLUCTUATING_COUNT];
    int64_t bond_energy; /* the latest */
    uint64_t changes;    /* of the bond energy, from one measurement to the next */
    /* In a field: how often m changed sign, and sums of beta dE of a flip. */
    int64_t magnetization; /* the latest that was not 0 */
    uint64_t sign_changes;
    struct {
        double sum, absolute, squares;
    } flip_cost;

    unsigned quantities; /* the set of those that are not always zero */
    size_t bin, in_bin;  /* the one that is filling, and its measurements so far */
    struct moments filling;
    size_t bin_size; /* how many of the quantities a bin has a sum of */
    double *bins;
    /* Its share of the point's TIME_BLOCKS or, among several samples, one for the whole chain. */
    size_t first_block, n_blocks;
    struct moments blocks[];
};

static inline double trace_bin_sum(const struct trace *trace, size_t bin, enum quantity quantity)
{
    return trace->bins[bin * trace->bin_size + quantity];
}

/* A trace is the digest of a scanner: see pool.h. These take no context. */
size_t trace_bytes(const void *context, const struct piece *chain);
void trace_record(const void *context, const struct piece *piece, void *digest);

#endif
