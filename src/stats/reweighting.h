/* Multi-histogram reweighting: the runs of a size together estimate its density of states, and so
 * every average at any beta whose energies they visited. */
#ifndef ISING_STATS_REWEIGHTING_H
#define ISING_STATS_REWEIGHTING_H

#include "stats/curve.h"

/* Whether every beta between two runs of one size is well sampled by one of them. */
bool reweighting_overlaps(const struct row *a, const struct row *b);

/* Completes curves that have their rows and sides, by reading the series once more. */
bool reweighting_attach(struct curve *curves, size_t count, const struct pool *pool,
                        const struct table *table, struct error *error);
void reweighting_free(struct curve *curve);

/* `deviations` may be NULL. */
struct observables reweighting_evaluate(const struct curve *curve, double beta,
                                        struct observables *deviations);

#endif
