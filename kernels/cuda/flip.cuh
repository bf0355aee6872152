/* Whole-lattice flips inside the main kernel. Each warp takes the cells that it updates. */
#ifndef ISING_CUDA_FLIP_CUH
#define ISING_CUDA_FLIP_CUH

#include "cuda/global_lattice.cuh"
#include "moves/flip.h"

/* To the barrier, counting the spins is one pass and turning them another. */
enum { FLIP_PASSES = 2 };

/* Calls `work` for each cell of this thread's pencil. */
template <class Work>
KERNEL_INLINE void for_own_cells(const device_batch &batch, const struct model *model,
                                 struct shape shape, uint32_t batch_warp, Work work)
{
    const struct layout *layout = &model->layout;
    struct lattice lattice = lattice_of(batch, model, batch_warp / shape.warps, nullptr);
    struct pencil pencil =
        pencil_numbered(layout, shape, batch_warp % shape.warps * WARP_THREADS + lane_number());
    struct place place = pencil.start;
    ROLLED_FOR(uint32_t step = 0; step < shape.pencil_cells && place.along[Z] < pencil.end;
               step++) {
        work(visit{
            &lattice, model, {}, edges_at(layout, place.along), place_tid(layout, place), false});
        place.along[Z]++;
    }
}

KERNEL_INLINE void turn_cell(const struct visit &at)
{
    UNROLLED_FOR(parity, 2) {
        uint4 &spins = cell_at(at.lattice, parity, at.tid);
        spins = make_uint4(~spins.x, ~spins.y, ~spins.z, ~spins.w);
    }
}

KERNEL_INLINE void add_atomically(uint64_t *count, uint64_t amount)
{
    atomicAdd(reinterpret_cast<unsigned long long *>(count), (unsigned long long)amount);
}

/* `number` counts the batch's flips. A warp that has a whole chain decides at once. */
KERNEL_INLINE void offer_flips(const device_batch &batch, const main_plan &plan,
                               const struct model *model, warp_range own, uint64_t sweep,
                               uint32_t number, pass_barrier *barrier)
{
    const struct shape shape = {plan.bulk.pencil_cells, plan.bulk.pencils, plan.bulk.warps, false};
    const bool is_shared = shape.warps > 1;
    ROLLED_FOR(uint32_t pass = 0; pass < FLIP_PASSES; pass++) {
        barrier_await(barrier);
        const bool counts = pass == 0, decides = is_shared ? pass == 1 : pass == 0;
        ROLLED_FOR(uint32_t warp = own.first; warp < own.end && (counts || decides);
                   warp += barrier->warps) {
            const uint32_t chain = warp / shape.warps;
            tally_sum &shared = batch.flips[2 * chain + number % 2];
            tally_sum spins;
            if (counts) {
                struct tally tally = {0, 0, 0};
                for_own_cells(batch, model, shape, warp,
                              [&](const struct visit &at) { tally_spins(&at, &tally); });
                spins = {0, warp_sum(tally.up), warp_sum(tally.aligned)};
            } else {
                spins = shared;
            }
            if (!decides && lane_number() == 0) {
                add_atomically(&shared.up, spins.up);
                add_atomically(&shared.aligned, spins.aligned);
                if (warp % shape.warps == 0)
                    batch.flips[2 * chain + 1 - number % 2] = {};
            }
            if (decides && flip_is_accepted(&batch.problem, &batch.chains[chain], spins, sweep))
                for_own_cells(batch, model, shape, warp,
                              [](const struct visit &at) { turn_cell(at); });
        }
        barrier_arrive(barrier);
    }
}

#endif
