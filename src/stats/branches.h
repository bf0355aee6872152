/* An ordered lattice has two branches, mirror images of each other, and in a field their weights
 * differ. This judges how much weight the chains of a point may have missed for want of turning
 * round. docs/statistics.md gives the reasoning. */
#ifndef ISING_STATS_BRANCHES_H
#define ISING_STATS_BRANCHES_H

#include "stats/trace.h"

/* The evidence on one point. Starts as zeros. */
struct branches {
    double n_chains;
    double witnesses; /* chains that turned round often; the others count in part */
    double
        missed; /* summed over chains: the share of the weight that each may lack. It errs high */
    /* 4 P (1 - P) for a chain with the share P in one branch, summed; and over those that hardly
     * ever turned. */
    double evenness, slow_evenness;
};

/* `averages` are the chain's own. */
void branches_add_chain(struct branches *branches, const struct trace *trace,
                        const struct averages *averages, const struct point *point,
                        const struct pool_file *file);

/* Whether nothing keeps the point's lattices from turning round. Then nothing is missed, there or
 * on a tempering ladder that reaches it. */
bool branches_turn_freely(const struct branches *branches, const struct point *point,
                          const struct observables *values);

/* The share of mirror images that a disorder average may lack because its samples are few. */
double branches_rare_sample_share(const struct point *point);

/* The averages, had that share of each sample's weight been in its mirror image. */
struct averages branches_mix_in(struct averages averages, const struct point *point, double share);

#endif
