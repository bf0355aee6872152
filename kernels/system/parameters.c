#include "system/parameters.h"

#include <math.h>

#include "system/hash.h"
#include "system/packed.h"

#define PARAMETER(field, text) #field, text, offsetof(struct ising_chain, field)

const struct parameter parameters[PARAMETER_COUNT] = {
    [PARAMETER_T] = {PARAMETER(T, "temperature"), .max = INFINITY, .in_key = IN_KEY_NEVER},
    [PARAMETER_BETA] = {PARAMETER(beta, "inverse temperature"), .max = INFINITY,
                        .in_key = IN_KEY_ALWAYS},
    [PARAMETER_H] = {PARAMETER(h, "uniform field"), .min = -1e6, .max = 1e6,
                     .in_key = IN_KEY_ALWAYS},
    [PARAMETER_RANDOM_FIELD] = {PARAMETER(random_field, "strength of the random field"), .max = 1e6,
                                .is_disorder = true, .in_key = IN_KEY_ALWAYS},
    [PARAMETER_NEGATIVE_BONDS] = {PARAMETER(negative_bonds, "probability that a bond has J = -1"),
                                  .max = 1, .is_disorder = true, .in_key = IN_KEY_ALWAYS},
};

bool chain_has_disorder(const struct ising_chain *chain)
{
    for (enum parameter_id id = 0; id < PARAMETER_COUNT; id++)
        if (parameters[id].is_disorder && parameter_of(chain, id) != parameters[id].fallback)
            return true;
    return false;
}

bool chains_share_disorder(const struct ising_chain *a, const struct ising_chain *b)
{
    return a->sample == b->sample && a->negative_bonds == b->negative_bonds &&
           (a->random_field != 0) == (b->random_field != 0);
}

enum ising_start chain_start(const struct ising_spec *spec, const struct ising_chain *chain)
{
    if (spec->start != ISING_DEFAULT_START)
        return spec->start;
    return chain_has_disorder(chain) ? ISING_HOT : ISING_COLD;
}

uint64_t ising_chain_key(const struct ising_spec *spec, const struct ising_chain *chain,
                         const uint8_t *start)
{
    struct ising_chain is = *chain;
    is.beta = chain_beta(chain);
    uint64_t key = hash_word(hash_word(0, spec->seed), (uint64_t)spec->system.L);
    for (enum parameter_id id = 0; id < PARAMETER_COUNT; id++) {
        double value = parameter_of(&is, id) + 0.0; /* -0 is 0 */
        if (parameters[id].in_key == IN_KEY_ALWAYS)
            key = hash_real(key, value);
        else if (parameters[id].in_key != IN_KEY_NEVER && value != parameters[id].fallback)
            key = hash_real(hash_word(key, id), value);
    }
    key = hash_word(key, chain_has_disorder(chain) ? spec->system.disorder_seed : 0);
    key = hash_word(key, spec->update);
    key = hash_word(key, chain_start(spec, chain) - ISING_COLD);
    key = hash_word(key, start ? hash_bytes(0, start, packed_bytes(spec->system.L)) : 0);
    return hash_word(hash_word(key, chain->sample), chain->replica);
}
