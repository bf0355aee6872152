/* The list of the files that a run's arrays lie in. Parts never change. */
#ifndef ISING_STORE_PARTS_H
#define ISING_STORE_PARTS_H

#include "store/shape.h"

struct part {
    uint64_t number;  /* in its file's name; 0 for the output */
    uint64_t content; /* a mask of enum content; 0 once the part is dropped */
    uint64_t first_chain, end_chain;
    uint64_t from, to; /* sweeps */
    uint64_t seal;     /* its size in bytes or, for the output, its id */
};
enum { PART_WORDS = sizeof(struct part) / sizeof(uint64_t) };

/* In the order of their numbers. For each of its chains, all that came before a part is there. A
 * later state of the same chains supersedes a state, but a few are kept as spares. */
struct parts {
    size_t count;
    struct part *of;      /* for free() */
    uint64_t last_number; /* dropped ones too: the checkpoint on the disk still lists them */
};

/* It may give up a spare. */
void parts_add(struct parts *parts, struct part added);
/* Without those that were dropped. */
struct parts parts_copy(const struct parts *parts);
/* Gives up a part, and all that cannot be used without it. No part moves. */
void parts_drop(struct parts *parts, struct part *lost);

/* Whether any has that content. */
bool parts_have(const struct parts *parts, enum content content);
/* The part with a chain's latest state, or NULL if the chain has not been started. */
const struct part *parts_state_of(const struct parts *parts, size_t chain);
bool parts_is_superseded(const struct parts *parts, const struct part *state);
/* The furthest sweep that any chain has reached. */
uint64_t parts_furthest(const struct parts *parts);
/* How many chains from `chain` on, up to `end`, have got exactly as far as it has. */
size_t parts_level_chains(const struct parts *parts, size_t chain, size_t end);

/* What a part holds of an array, in whole chunks. */
struct block part_block(struct part part, const struct shape *shape);

#endif
