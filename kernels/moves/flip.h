/* Whole-lattice flips. Below T_c no local update turns the magnetisation round, so that in a weak
 * field a chain would see only one of the two branches that matter. */
#ifndef ISING_FLIP_H
#define ISING_FLIP_H

#include "backend.h"
#include "system/energy.h"

/* Turning every spin costs dE = 2 sum (h + h_i) s_i, and is taken with the heat-bath probability
 * 1 / (1 + exp(beta dE)). `spins` counts the whole lattice, each site once. */
KERNEL_INLINE bool flip_is_accepted_by(const struct problem *problem, const struct chain *chain,
                                       struct tally_sum spins, uint64_t sweeps_done, double uniform)
{
    uint64_t every = chain->flip_every;
    if (every != problem->flip_every && next_due(every, sweeps_done) != sweeps_done)
        return false;
    int64_t sites = layout_sites(&problem->model.layout);
    double cost = -2 * total_energy(&chain->is, 0, (double)(2 * (int64_t)spins.up - sites),
                                    (double)(2 * (int64_t)spins.aligned - sites));
    double x = cost == 0 ? 0 : chain->is.beta * fabs(cost);
    /* The first terms of exp(x) settle most offers, at a tenth of its cost. */
    bool goes_uphill = uniform * (1 + x * (1 + x * (0.5 + x * 0.125))) < 1 &&
                       uniform * (1 + portable_decay(x)) < portable_decay(x);
    return goes_uphill == (cost >= 0);
}

KERNEL_INLINE bool flip_is_accepted(const struct problem *problem, const struct chain *chain,
                                    struct tally_sum spins, uint64_t sweeps_done)
{
    return flip_is_accepted_by(problem, chain, spins, sweeps_done,
                               stream_uniform(chain->is.key, sweeps_done, PURPOSE_FLIP));
}

#endif
