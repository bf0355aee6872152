/* The measurements of a curve's runs, sorted by energy into joint bins, for reweighting. */
#ifndef ISING_STATS_HISTOGRAMS_H
#define ISING_STATS_HISTOGRAMS_H

#include "stats/curve.h"
#include "system/packed.h"

#include <math.h>

/* In standard deviations of a run's energy. A bin stands at the mean energy of its content, which
 * misstates the effect of a shift by only (bin width)^2 / 12 = 3e-4 of itself, and joining the bins
 * of different runs makes that 4e-4. */
#define HISTOGRAM_REACH 6
#define BINS_PER_SIGMA 16
#define RUN_BINS ((size_t)2 * HISTOGRAM_REACH * BINS_PER_SIGMA)
#define MOST_BLOCKS 64

/* A bin has n_blocks + 1 moments. At first each run has RUN_BINS bins of its own, with sums over
 * each jackknife block. Once they are joined, moments j < n_blocks leave out block j; and once
 * solved, they are scaled so that the weight of the last, whole one applies to them too. */
struct reweighting {
    struct blocking blocking;
    struct quantities origin;
    struct point point;   /* with the series that all runs have */
    struct moments **own; /* the bins of the runs, or NULL for an empty one */
    size_t n_bins;        /* joint ones */
    struct moments *moments;
    double *energy; /* of each bin, less the origin's */
    double *log_denominator;
    double (*counts)[MOST_BLOCKS + 1]; /* of each run, in each jackknife sample */
};

static inline double energy_width(const struct row *row)
{
    return sqrt(row->of[OBS_C].value * (double)site_count(row->point.side)) / row->point.chain.beta;
}

static inline struct moments *bin_moments(const struct reweighting *reweighting, size_t bin)
{
    return reweighting->moments + bin * (reweighting->blocking.n_blocks + 1);
}

/* Reads the series once more. Each curve has its blocking and origin, and room for its runs. */
void histograms_fill(const struct curve *curves, size_t count, const struct pool *pool,
                     const struct table *table);

#endif
