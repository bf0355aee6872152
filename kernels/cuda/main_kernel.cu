/* The main kernel: checkerboard sweeps of a whole batch, on 32 x 4 x 4 blocks. One block stays on
 * each multiprocessor for many sweeps. A warp works on one chain at a time, and each of its threads
 * pencils through a few cells along z. */
#include "cuda/flip.cuh"

struct main_job {
    device_batch batch;
    main_plan plan;
    struct ising_stretch stretch;
    struct slot slot;
    uint64_t first_flip;
};

/* What all warps are doing. */
struct moment {
    uint64_t sweep;
    struct pass pass;
    struct shape shape;
    bool measure;
    struct slot slot;
};

KERNEL_INLINE void update_pencils(const device_batch &batch, const struct model *model,
                                  const moment &now, uint32_t batch_warp, pass_barrier *barrier)
{
    const struct layout *layout = &model->layout;
    uint32_t chain = batch_warp / now.shape.warps;
    uint32_t chain_warp = batch_warp - chain * now.shape.warps;
    struct pencil pencil =
        pencil_numbered(layout, now.shape, chain_warp * WARP_THREADS + lane_number());

    const struct rule *rule = &batch.rules[chain];
    struct probability probabilities[SYMMETRIC_CLASSES];
    copy_probabilities(rule->acceptance, SYMMETRIC_CLASSES, probabilities);
    struct stream stream = {rule->key, now.sweep, PURPOSE_PASS + now.pass.number, 0};
    struct lattice lattice = lattice_of(batch, model, chain, barrier);
    struct tally tally = {0, 0, 0};
    auto update_at = [&](uint32_t step) {
        struct place place = pencil.start;
        bool idle = place.along[Z] + step >= pencil.end;
        place.along[Z] += idle ? 0 : step;
        stream.tid = place_tid(layout, place);
        struct visit at = {&lattice,
                           model,
                           pass_for_thread(now.pass, idle && gathers_early(model)),
                           edges_at(layout, place.along),
                           stream.tid,
                           idle};
        update_cell(&at, rule, probabilities, &stream, now.measure, &tally);
    };
    /* Only the first cell can have to wait, and the loop is 3% faster without the test. The other
     * variants have no registers left for a second copy. */
    const bool first_apart = model->variant != VARIANT_GENERAL && !layout->odd;
    if (first_apart) {
        update_at(0);
        lattice.barrier = nullptr;
    }
    ROLLED_FOR(uint32_t step = first_apart; step < now.shape.pencil_cells; step++)
        update_at(step);
    if (now.measure)
        add_warp_tally(batch, model,
                       tally_target_of(&batch.problem, now.slot, chain, chain_warp == 0), tally);
}

/* Each thing that the compiler is told to be absent frees registers; there are none to spare. */
template <variant VARIANT, bool ODD, bool MAY_HAVE_BONDS>
static __global__ void __launch_bounds__(BLOCK_THREADS, 1) sweep_batch(KERNEL_ARGUMENT main_job job)
{
    struct model model = model_as(job.batch.problem.model, VARIANT);
    model.layout.odd = ODD;
    model.bonds = model.bonds && MAY_HAVE_BONDS;
    const uint32_t warp = warp_number(), chains = job.batch.problem.chains;
    __shared__ block_barrier shared_barrier;
    if (warp == 0 && lane_number() == 0)
        shared_barrier = {0, 0};
    __syncthreads();
    warp_range bulk = block_warps(job.plan.bulk, chains, blockIdx.x, gridDim.x);
    warp_range seam = block_warps(job.plan.seam, chains, blockIdx.x, gridDim.x);
    pass_barrier barrier = {
        &job.plan.arrivals[0], &shared_barrier, working_warps(bulk), job.plan.arrived, true,
        job.plan.shared_chains};
    if (warp >= barrier.warps)
        return;

    moment now;
    now.slot = job.slot;
    uint32_t flips = 0;
    for (now.sweep = job.stretch.from; now.sweep < job.stretch.to; now.sweep++) {
        if (VARIANT == VARIANT_GENERAL &&
            now.sweep == job.first_flip + flips * job.batch.problem.flip_every)
            offer_flips(job.batch, job.plan, &model, {bulk.first + warp, bulk.end}, now.sweep,
                        job.plan.flips_offered + flips++, &barrier);
        bool due = measurement_time(&job.stretch, now.slot.index - job.slot.index) == now.sweep + 1;
        uint32_t passes = passes_per_sweep(model.layout.odd);
        ROLLED_FOR(uint32_t pass = 0; pass < passes; pass++) {
            now.pass = pass_numbered(model.padded, model.layout.odd, pass);
            now.shape = now.pass.seam ? job.plan.seam : job.plan.bulk;
            now.shape.seam = now.pass.seam;
            now.measure = !ODD && due && pass + 1 == passes;
            warp_range range = now.pass.seam ? seam : bulk;
            ROLLED_FOR(uint32_t next = range.first + warp; next < range.end; next += barrier.warps)
                update_pencils(job.batch, &model, now, next, &barrier);
            barrier_arrive(&barrier);
        }
        now.slot.index += due;
    }
}

static const void *kernel_for(enum variant variant, bool odd, bool bonds)
{
    void (*kernel)(main_job) = sweep_batch<VARIANT_PLAIN, false, false>;
    if (variant == VARIANT_SYMMETRIC)
        kernel = odd     ? sweep_batch<VARIANT_SYMMETRIC, true, true>
                 : bonds ? sweep_batch<VARIANT_SYMMETRIC, false, true>
                         : sweep_batch<VARIANT_SYMMETRIC, false, false>;
    if (variant == VARIANT_GENERAL)
        kernel = odd ? sweep_batch<VARIANT_GENERAL, true, true>
                     : sweep_batch<VARIANT_GENERAL, false, true>;
    return (const void *)kernel;
}

cudaError_t load_main_kernel(cudaFuncAttributes *compiled)
{
    return cudaFuncGetAttributes(compiled, kernel_for(VARIANT_PLAIN, false, false));
}

main_plan main_plan_create(const struct problem *problem, uint32_t multiprocessors)
{
    const struct layout *layout = &problem->model.layout;
    main_plan plan{};
    plan.bulk = fastest_shape(layout, problem->chains, multiprocessors);
    plan.seam = shape_of_seam(layout);
    plan.blocks = launch_blocks(plan.bulk, problem->chains, multiprocessors);
    plan.shared_chains = plan.bulk.warps > 1 || (layout->odd && plan.seam.warps > 1);
    plan.arrivals = device_array<uint32_t>::zeroed(1);
    /* Every long run wraps the count round. Starting just short of that makes every test do so. */
    if (cudaPeekAtLastError() == cudaSuccess)
        plan.arrivals.fill(0, 0xFF, 1);
    plan.arrived = UINT32_MAX;
    return plan;
}

void main_sweep(struct engine *engine, struct ising_stretch stretch, struct slot slot)
{
    const struct model *model = &engine->batch.problem.model;
    main_plan *plan = &engine->main;
    const struct problem *problem = &engine->batch.problem;
    main_job job = {engine->batch, *plan, stretch, slot,
                    next_due(problem->flip_every, stretch.from)};
    void *arguments[] = {&job};
    /* A cooperative launch fails, where a plain one would hang, if the blocks cannot all run. */
    if (cudaLaunchCooperativeKernel(kernel_for(model->variant, model->layout.odd, model->bonds),
                                    dim3(plan->blocks), main_block(), arguments, 0,
                                    nullptr) != cudaSuccess)
        return;
    uint64_t flips = job.first_flip < stretch.to
                         ? (stretch.to - 1 - job.first_flip) / problem->flip_every + 1
                         : 0;
    uint64_t passes = (stretch.to - stretch.from) * passes_per_sweep(model->layout.odd);
    plan->flips_offered += (uint32_t)flips;
    if (plan->shared_chains)
        plan->arrived += (uint32_t)(passes + flips * FLIP_PASSES) * plan->blocks;
}
