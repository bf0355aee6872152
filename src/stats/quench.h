/* Quenches: averages over the chains at each time, never over time. */
#ifndef ISING_STATS_QUENCH_H
#define ISING_STATS_QUENCH_H

#include "stats/table.h"

/* A row for each time that all chains of a point have reached. Errors are jackknifed over disorder
 * samples where there are several, and else over replicas. */
struct table quench_table(const struct pool *pool, bool keep_deviations);

/* The distance at which C(r), given for r = 0 .. count-1, first falls to half of C(1), by linear
 * interpolation; NAN if it never does, or if neighbours are hardly aligned. C(0) = 1 is no
 * standard: thermal noise inside the domains drops out of C between r = 0 and 1. */
double domain_length(const double *correlation, size_t count);

#endif
