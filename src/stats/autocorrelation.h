/* The integrated autocorrelation time of equally long chains, from their binned series.
 *
 * Autocovariances are taken about each chain's own mean and averaged over the chains. Wide windows
 * use merged bins, so the cost is linear in the number of bins. */
#ifndef ISING_STATS_AUTOCORRELATION_H
#define ISING_STATS_AUTOCORRELATION_H

#include <stddef.h>

#define MAX_BINS 4096
#define MAX_WINDOWS 24 /* of 1, 2, 3, 4, 6, 8, 12, 16, ... bins */

/* Starts as zeros. */
struct autocovariance {
    size_t n_chains, n_bins;
    double bin_width;
    double variance;
    double summed[MAX_WINDOWS]; /* over the lags from -window to +window */
};

/* Adds a chain: the means of its n_bins <= MAX_BINS bins, which are overwritten, and the variance
 * of its single measurements. */
void autocovariance_add(struct autocovariance *sums, double *bins, size_t n_bins, double bin_width,
                        double variance);

/* The mean of n measurements has the variance 2 * tau * variance / n. */
struct correlation_time {
    double tau; /* in measurements, and at least 1/2; NAN for a constant or tiny series */
    double variance;
};
struct correlation_time autocovariance_time(const struct autocovariance *sums);

#endif
