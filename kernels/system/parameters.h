/* The numbers that enter a chain's Boltzmann weight. The config, the labels of a file, the names of
 * points and the columns of a summary all walk this table. */
#ifndef ISING_PARAMETERS_H
#define ISING_PARAMETERS_H

#include "ising.h"

enum parameter_id {
    PARAMETER_T,
    PARAMETER_BETA,
    PARAMETER_H,
    PARAMETER_RANDOM_FIELD,
    PARAMETER_NEGATIVE_BONDS,
    PARAMETER_COUNT
};

struct parameter {
    const char *name, *meaning;
    size_t offset; /* in struct ising_chain */
    double fallback, min, max;
    bool is_disorder; /* a chain has disorder unless all of these are at their fallback */
    /* A new parameter must leave the keys, and so the bits, of the chains that do not use it. */
    enum { IN_KEY_UNLESS_FALLBACK, IN_KEY_ALWAYS, IN_KEY_NEVER } in_key;
};

extern const struct parameter parameters[PARAMETER_COUNT];

static inline double parameter_of(const struct ising_chain *chain, enum parameter_id id)
{
    return *(const double *)((const char *)chain + parameters[id].offset);
}

static inline void parameter_set(struct ising_chain *chain, enum parameter_id id, double value)
{
    *(double *)((char *)chain + parameters[id].offset) = value;
}

bool chain_has_disorder(const struct ising_chain *chain);

/* Without any field, turning all spins over costs nothing, and the sign of m means nothing. */
static inline bool chain_has_field(const struct ising_chain *chain)
{
    return chain->h != 0 || chain->random_field != 0;
}

/* Whether the two have the same bonds and the same signs of h_i. */
bool chains_share_disorder(const struct ising_chain *a, const struct ising_chain *b);

/* Never ISING_DEFAULT_START. */
enum ising_start chain_start(const struct ising_spec *spec, const struct ising_chain *chain);

static inline double chain_beta(const struct ising_chain *chain)
{
    return chain->beta != 0 ? chain->beta : 1 / chain->T;
}

#endif
