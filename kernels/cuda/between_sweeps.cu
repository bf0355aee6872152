/* What the GPU does while the sweeps pause: measuring and swapping. */
#include "cuda/global_lattice.cuh"
#include "moves/swap.h"
#include "observables/observe.h"

KERNEL_INLINE void add_share(const struct totals *totals, size_t index, int64_t amount)
{
    int64_t sum = chain_sum(totals->lanes, amount);
    if (totals->lanes.own == 0 && sum != 0)
        add_total(totals, index, sum);
}

enum { THREADS = SPREAD_BLOCK_WARPS * WARP_THREADS };

static spread spread_for(const struct engine *engine)
{
    const struct problem *problem = &engine->batch.problem;
    return spread_of(&problem->model.layout, problem->chains, engine->multiprocessors);
}

static dim3 grid_for(const struct engine *engine, spread share, uint32_t height)
{
    return dim3(spread_blocks(share, engine->batch.problem.chains), height);
}

KERNEL_INLINE const uint32_t *all_words(const device_batch &batch)
{
    return &batch.spins.as<uint32_t>()[0];
}

static __global__ void __launch_bounds__(THREADS)
    observe(KERNEL_ARGUMENT device_batch batch, spread share, unsigned series, struct slot slot)
{
    const struct model *model = &batch.problem.model;
    const turns mine = own_turns(share, batch.problem.chains);
    const uint32_t chain = mine.chain, first = mine.first;
    const struct totals totals = {batch.totals, mine.lanes};
    if (series & TALLIED_SERIES) {
        struct lattice lattice = lattice_of(batch, model, chain, nullptr);
        struct tally tally = {0, 0, 0};
        for (uint32_t cell = first; cell < model->layout.cells; cell += mine.step) {
            struct place place = place_numbered(&model->layout, cell);
            struct visit at = {&lattice,
                               model,
                               {},
                               edges_at(&model->layout, place.along),
                               place_tid(&model->layout, place),
                               false};
            tally_resting_cell(&at, &tally);
        }
        add_chain_tally(&totals, tally_target_of(&batch.problem, slot, chain, first == 0), tally);
    }
    observation task = {&batch.problem,
                        &totals,
                        all_words(batch),
                        &batch.chains[0],
                        &batch.ladders[0],
                        &batch.wave[0],
                        series,
                        slot,
                        chain,
                        blockIdx.y,
                        first,
                        model->layout.cells,
                        mine.step};
    observe_cells(&task);
}

void cuda_observe(struct engine *engine, unsigned series, uint32_t length, struct slot slot)
{
    spread share = spread_for(engine);
    observe<<<grid_for(engine, share, length), spread_block()>>>(engine->batch, share, series,
                                                                 slot);
}

/* Every thread of a pair comes to the same decision, from totals that nobody is writing. */
static __global__ void __launch_bounds__(THREADS)
    swap_lattices(KERNEL_ARGUMENT device_batch batch, spread share, uint64_t round,
                  struct slot slot)
{
    const turns mine = own_turns(share, batch.problem.chains);
    const uint32_t colder = mine.chain, first = mine.first;
    if (first == NO_CELL || !swap_is_offered(&batch.chains[colder], round))
        return;
    bool accepted =
        swap_is_accepted(&batch.problem, &batch.chains[0], &batch.totals[0], slot, colder, round);
    if (first == 0)
        record_offer(&batch.chains[0], &batch.ladders[0], colder, accepted);
    if (!accepted)
        return;
    const struct model *model = &batch.problem.model;
    struct lattice cold = lattice_of(batch, model, colder, nullptr);
    struct lattice hot = lattice_of(batch, model, (uint32_t)batch.chains[colder].hotter, nullptr);
    for (uint32_t tid = first; tid < model->layout.cells; tid += mine.step) {
        UNROLLED_FOR(parity, 2) {
            uint4 kept = cell_at(&cold, parity, tid);
            cell_at(&cold, parity, tid) = cell_at(&hot, parity, tid);
            cell_at(&hot, parity, tid) = kept;
        }
    }
}

void cuda_swap(struct engine *engine, uint64_t round, struct slot slot)
{
    spread share = spread_for(engine);
    swap_lattices<<<grid_for(engine, share, 1), spread_block()>>>(engine->batch, share, round,
                                                                  slot);
}
