/* Parallel tempering: whether two rungs of a ladder swap their lattices. */
#ifndef ISING_SWAP_H
#define ISING_SWAP_H

#include "backend.h"
#include "system/energy.h"

/* Whether this round offers the chain a swap with the next hotter one. */
INLINE bool swap_is_offered(const struct chain *colder, uint64_t round)
{
    return colder->hotter != NO_CHAIN && (colder->rung + round) % 2 == 1;
}

KERNEL_INLINE double total_difference(const struct problem *problem, const int64_t *totals,
                                      struct slot slot, enum series series, uint32_t a, uint32_t b)
{
    if (series == SERIES_FIELD_ALIGNMENT && !problem->model.field)
        return 0;
    return (double)(totals[total_index(problem, slot, series, a)] -
                    totals[total_index(problem, slot, series, b)]);
}

/* True with probability min(1, exp(-(beta - beta') (H' - H))), primes marking the hotter chain. */
KERNEL_INLINE bool swap_is_accepted(const struct problem *problem, const struct chain *chains,
                                    const int64_t *totals, struct slot slot, uint32_t colder,
                                    uint64_t round)
{
    uint32_t hotter = (uint32_t)chains[colder].hotter;
    const struct ising_chain *cold = &chains[colder].is;
    double rise = total_energy(
        cold, total_difference(problem, totals, slot, SERIES_BOND_ENERGY, hotter, colder),
        total_difference(problem, totals, slot, SERIES_MAGNETIZATION, hotter, colder),
        total_difference(problem, totals, slot, SERIES_FIELD_ALIGNMENT, hotter, colder));
    return rise <= 0 || stream_uniform(cold->key, round, PURPOSE_SWAP) <
                            portable_decay((cold->beta - chains[hotter].is.beta) * rise);
}

enum heading { HEADING_NONE, HEADING_HOTTER, HEADING_COLDER };

/* Keeps the books of both rungs after an offer. */
KERNEL_INLINE void record_offer(const struct chain *chains, struct ising_ladder_state *ladders,
                                uint32_t colder, bool accepted)
{
    struct ising_ladder_state *cold = &ladders[colder], *hot = &ladders[chains[colder].hotter];
    if (accepted) {
        int64_t heading = cold->heading;
        cold->heading = hot->heading;
        hot->heading = heading;
        cold->swaps++;
    }
    if (chains[colder].rung == 0) {
        cold->round_trips += cold->heading == HEADING_COLDER;
        cold->heading = HEADING_HOTTER;
    }
    if (chains[chains[colder].hotter].hotter == NO_CHAIN && hot->heading == HEADING_HOTTER)
        hot->heading = HEADING_COLDER;
}

#endif
