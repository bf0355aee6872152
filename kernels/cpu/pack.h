/* A tiny lattice leaves most lanes of a vector empty. So a *pack* of chains is swept together, with
 * a chain in each lane: every word of one chain's memory becomes a vector. */
#ifndef ISING_CPU_PACK_H
#define ISING_CPU_PACK_H

#include "multispin/rule.h"

/* Beyond this, a chain fills its own vectors nearly as well. */
enum { MOST_PACKED_CELLS = 64 };

/* Each array is in the order of storage_by_cell, with the lanes side by side. */
struct pack {
    const struct model *model;
    uint32_t *spins, *disorder;
    uint32_t *acceptances; /* the words of two struct acceptance */
    uint64_t keys[MAX_LANES];
};

struct lane_tallies {
    uint32_t opposed[MAX_LANES], up[MAX_LANES], aligned[MAX_LANES];
};

struct pack_passes {
    uint32_t lanes;
    /* Fills in `tallies`, unless that is NULL. */
    void (*sweep)(const struct pack *pack, uint64_t sweep, struct lane_tallies *tallies);
    /* For flips: the tallies by tally_spins, and each chain's stream_uniform. */
    void (*count)(const struct pack *pack, uint64_t sweep, struct lane_tallies *tallies,
                  double uniform[MAX_LANES]);
    void (*turn)(const struct pack *pack, const uint32_t is_accepted[MAX_LANES]);
};

#endif
