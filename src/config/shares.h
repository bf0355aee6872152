/* Dividing groups of chains among shards, so that each shard has nearly the same work. */
#ifndef ISING_SHARES_H
#define ISING_SHARES_H

#include "config/plan.h"

typedef unsigned __int128 work; /* sites; exact, so that every machine divides alike */

/* The groups of one size. */
struct pile {
    int side;
    size_t groups;
    work each;
};

struct share {
    size_t first, count; /* groups */
};

/* A shard's share of the pile of `side`. Reorders the piles. */
struct share share_of(struct pile *piles, size_t n_piles, int side, struct shard shard);

#endif
