/* Whether the averages of a point can be trusted. */
#ifndef ISING_STATS_HEALTH_H
#define ISING_STATS_HEALTH_H

#include "stats/table.h"
#include "stats/trace.h"

#define VALUES_NEEDED 250 /* in all chains together: see row.n_values */
#define SAMPLES_NEEDED 16

/* The evidence on one point. Starts as zeros. */
struct health {
    struct cohort *cohorts;
    /* The sum over chains of length * (the chain's mean - its sample's mean)^2. */
    double scatter[FLUCTUATING_COUNT];
    /* Once finished: n times the variance of the mean of n measurements of one sample. */
    double noise[FLUCTUATING_COUNT];
    bool has_slabs;
    size_t chains_apart; /* only chains that start apart can show by differing that they stick */
};

void health_add_chain(struct health *health, const struct trace *trace, const struct point *point,
                      const struct pool_file *file);
void health_add_sample(struct health *health, const struct averages *sample,
                       const struct point *point);

/* Sets the row's status, taus and n_values, and frees the cohorts. Whether the values are too few
 * is judged later, over all parts of a point. */
void health_finish(struct health *health, struct row *row);

#endif
