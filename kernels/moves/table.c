#include "moves/table.h"

#include "system/parameters.h"

static const char *swap_obstacle(const struct ising_spec *spec, const struct ising_chain *chain)
{
    if (spec->rungs < 2)
        return "tempering needs a ladder of two or more temperatures";
    return isinf(chain_beta(chain)) ? "tempering needs every T above 0" : NULL;
}

static size_t swap_bytes(const struct problem *problem, const struct ising_spec *spec)
{
    (void)spec;
    return problem->chains * sizeof(struct ising_ladder_state);
}

static void swap(const struct backend_operations *backend, struct engine *engine, uint64_t round,
                 struct slot slot)
{
    backend->swap(engine, round, slot);
}

/* Even with no flips: ising_set may bring a field. */
static size_t flip_bytes(const struct problem *problem, const struct ising_spec *spec)
{
    (void)spec;
    return 2 * (size_t)problem->chains * sizeof(struct tally_sum);
}

/* A random field lets few flips through, so they must be offered often. That costs little only
 * while one warp of a GPU holds the whole lattice. */
uint64_t ising_flip_interval(const struct ising_spec *spec, const struct ising_chain *chain)
{
    if (spec->flip_every != 0 || !chain_has_field(chain))
        return move_interval(&moves[MOVE_FLIP], spec);
    return chain->random_field != 0 && spec->system.L <= 16 ? 10 : 100;
}

const struct move moves[MOVE_COUNT] = {
    [MOVE_SWAP] = {offsetof(struct ising_spec, exchange_every), swap_obstacle, REGION_LADDERS,
                   swap_bytes, .needs_totals = true, .apply = swap},
    [MOVE_FLIP] = {offsetof(struct ising_spec, flip_every), NULL, REGION_FLIPS, flip_bytes},
};
