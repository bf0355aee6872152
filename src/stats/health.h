/* Whether the averages of a point can be trusted. docs/statistics.md explains each verdict. */
#ifndef ISING_STATS_HEALTH_H
#define ISING_STATS_HEALTH_H

#include "stats/trace.h"

#define VALUES_NEEDED 250 /* in all chains together: see verdict.n_values */
#define SAMPLES_NEEDED 16

enum status {
    STATUS_OK,
    STATUS_EMPTY,
    STATUS_CYCLING,
    STATUS_FROZEN,
    STATUS_UNMIXED,
    STATUS_DRIFTING,
    STATUS_SHORT,
    STATUS_DISAGREE,
    STATUS_TRAPPED,
    STATUS_UNCHECKED,
    STATUS_FEW,
    STATUS_QUENCH,
    STATUS_COUNT
};

struct status_kind {
    const char *name, *advice;
};
extern const struct status_kind status_kinds[STATUS_COUNT];

/* A row shows the first status that applies to it. */
static inline enum status status_first_of(enum status a, enum status b)
{
    return a == STATUS_OK || (b != STATUS_OK && b < a) ? b : a;
}

/* The evidence on one point. Starts as zeros. */
struct health {
    struct cohort *cohorts;
    /* The sum over chains of length * (the chain's mean - its sample's mean)^2. */
    double scatter[FLUCTUATING_COUNT];
    bool has_slabs;
    size_t chains_apart; /* only chains that start apart can show by differing that they stick */
};

void health_add_chain(struct health *health, const struct trace *trace, const struct point *point,
                      const struct pool_file *file);
void health_add_sample(struct health *health, const struct averages *sample,
                       const struct point *point);

struct verdict {
    enum status status;
    double tau_sweeps, tau_measurements; /* the slowest; NAN if unknown */
    double n_values; /* measurements that count: independent ones, where tails are long */
    /* n times the variance of the mean of n measurements of one sample. */
    double noise[FLUCTUATING_COUNT];
};

/* Frees the evidence. Too few values are left for the caller to judge, over all parts of a point.
 */
struct verdict health_finish(struct health *health, const struct point *point);

#endif
