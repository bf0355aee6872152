/* What the CPU back end does between sweeps. */
#include "observables/observe.h"

#include "cpu/engine.h"
#include "moves/swap.h"
#include "multispin/launch.h"

/* Baseline x86-64 lacks the instruction that counts bits. */
#ifdef __x86_64__
#define COUNTS_BITS __attribute__((target_clones("popcnt", "default")))
#else
#define COUNTS_BITS
#endif

KERNEL_INLINE void add_share(const struct totals *totals, size_t index, int64_t amount)
{
    add_total(totals, index, amount);
}

COUNTS_BITS static void observe_part(const struct engine *engine, unsigned series, struct slot slot,
                                     uint32_t chain, uint32_t index, uint32_t part, uint32_t parts)
{
    const struct problem *problem = &engine->problem;
    struct cell_range range = cpu_cell_range(engine, chain, part, parts);
    if (series & TALLIED_SERIES) {
        struct tally_sum sum = {0};
        engine->vectors->tally(&range, false, &sum);
        struct tally_target target = tally_target_of(problem, slot, chain, part == 0);
        add_tally(&engine->totals, &target, 0, sum);
    }
    struct observation task = {
        .problem = problem,
        .totals = &engine->totals,
        .spins = engine->region[REGION_SPINS],
        .chains = engine->region[REGION_CHAINS],
        .ladders = engine->region[REGION_LADDERS],
        .wave = engine->region[REGION_WAVE],
        .series = series,
        .slot = slot,
        .chain = chain,
        .index = index,
        .first_cell = range.first,
        .end_cell = range.end,
        .cell_step = 1,
    };
    observe_cells(&task);
}

void cpu_observe(struct engine *engine, unsigned series, uint32_t length, struct slot slot)
{
    int threads = cpu_threads_worth(engine, length);
    size_t values = (size_t)engine->problem.chains * length;
    uint32_t parts =
        least(divide_up((size_t)threads, values), largest_team(&engine->problem.model.layout));
#pragma omp parallel for num_threads(threads)
    for (size_t task = 0; task < values * parts; task++)
        observe_part(engine, series, slot, task / parts / length, task / parts % length,
                     task % parts, parts);
}

void cpu_swap(struct engine *engine, uint64_t round, struct slot slot)
{
    const struct problem *problem = &engine->problem;
    const struct chain *chains = engine->region[REGION_CHAINS];
    uint32_t *spins = engine->region[REGION_SPINS];
#pragma omp parallel for num_threads(cpu_threads_worth(engine, 0.25))
    for (uint32_t colder = 0; colder < problem->chains; colder++) {
        if (!swap_is_offered(&chains[colder], round))
            continue;
        bool accepted =
            swap_is_accepted(problem, chains, engine->totals.values, slot, colder, round);
        record_offer(chains, engine->region[REGION_LADDERS], colder, accepted);
        uint32_t *cold = spins + chain_offset(problem, colder);
        uint32_t *hot = spins + chain_offset(problem, (uint32_t)chains[colder].hotter);
        size_t words = accepted ? problem->chain_words : 0;
#pragma omp simd
        for (size_t i = 0; i < words; i++) {
            uint32_t kept = cold[i];
            cold[i] = hot[i];
            hot[i] = kept;
        }
    }
}
