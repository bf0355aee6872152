/* Whole-lattice flips. Below T_c no local update turns the magnetisation round, so that in a weak
 * field a chain would see only one of the two branches that matter. */
#ifndef ISING_FLIP_H
#define ISING_FLIP_H

#include "backend.h"

/* The sweeps done at the first flip that is due from `sweeps_done` on, or UINT64_MAX. */
INLINE uint64_t next_flip(const struct problem *problem, uint64_t sweeps_done)
{
    uint64_t every = problem->flip_every;
    return every == 0 ? UINT64_MAX : ((sweeps_done > 0 ? sweeps_done - 1 : 0) / every + 1) * every;
}

/* Turning every spin costs dE = 2 sum (h + h_i) s_i, and is taken with the heat-bath probability
 * 1 / (1 + exp(beta dE)). `spins` counts the whole lattice, each site once. */
KERNEL_INLINE bool flip_is_accepted(const struct problem *problem, const struct chain *chain,
                                    struct tally_sum spins, uint64_t sweeps_done)
{
    if (chain->h == 0 && !problem->model.field && !problem->flips_without_field)
        return false;
    int64_t sites = layout_sites(&problem->model.layout);
    double cost = 2 * (chain->h * (double)(2 * (int64_t)spins.up - sites) +
                       problem->random_field * (double)(2 * (int64_t)spins.aligned - sites));
    double x = cost == 0 ? 0 : chain->beta * fabs(cost);
    double uniform = stream_uniform(chain->key, sweeps_done, PURPOSE_FLIP);
    /* The first terms of exp(x) settle most offers, at a tenth of its cost. */
    bool goes_uphill = uniform * (1 + x * (1 + x * (0.5 + x * 0.125))) < 1 &&
                       uniform * (1 + portable_decay(x)) < portable_decay(x);
    return goes_uphill == (cost >= 0);
}

#endif
