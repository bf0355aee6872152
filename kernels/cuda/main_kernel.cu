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

template <bool GENERAL>
KERNEL_INLINE void update_pencils(const device_batch &batch, const struct model *model,
                                  const moment &now, uint32_t batch_warp, pass_barrier *barrier)
{
    uint32_t chain = batch_warp / now.shape.warps;
    uint32_t chain_warp = batch_warp - chain * now.shape.warps;
    struct pencil pencil =
        pencil_numbered(&model->layout, now.shape, chain_warp * WARP_THREADS + lane_number());
    struct tally tally = update_pencil<GENERAL>(batch, model, now, chain, pencil, barrier);
    if (now.measure) {
        const struct totals totals = {batch.totals, whole_warp()};
        tally_target target = tally_target_of(&batch.problem, now.slot, chain, chain_warp == 0);
        target.has_alignment = model->field; /* known when the kernel is compiled */
        add_chain_tally(&totals, target, tally);
    }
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
        if (is_general(VARIANT) &&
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
            /* A block's warps must all wait at one instruction, even if some have no seam cells. */
            if (ODD && range.end - range.first < barrier.warps)
                barrier_await(&barrier);
            ROLLED_FOR(uint32_t next = range.first + warp; next < range.end; next += barrier.warps)
                update_pencils<is_general(VARIANT)>(job.batch, &model, now, next, &barrier);
            barrier_arrive(&barrier);
        }
        now.slot.index += due;
    }
}

static const void *kernel_for(const struct model *model)
{
    const bool odd = model->layout.odd;
    void (*kernel)(main_job) = sweep_batch<VARIANT_PLAIN, false, false>;
    if (model->variant == VARIANT_SYMMETRIC)
        kernel = odd            ? sweep_batch<VARIANT_SYMMETRIC, true, true>
                 : model->bonds ? sweep_batch<VARIANT_SYMMETRIC, false, true>
                                : sweep_batch<VARIANT_SYMMETRIC, false, false>;
    if (model->variant == VARIANT_PLAIN_GENERAL)
        kernel = sweep_batch<VARIANT_PLAIN_GENERAL, false, false>;
    if (model->variant == VARIANT_GENERAL)
        kernel = odd ? sweep_batch<VARIANT_GENERAL, true, true>
                     : sweep_batch<VARIANT_GENERAL, false, true>;
    return (const void *)kernel;
}

cudaError_t load_main_kernel(cudaFuncAttributes *compiled)
{
    return cudaFuncGetAttributes(compiled, sweep_batch<VARIANT_PLAIN, false, false>);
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

static void launch_sweeps(struct engine *engine, struct ising_stretch stretch, struct slot slot)
{
    const struct model *model = &engine->batch.problem.model;
    main_plan *plan = &engine->main;
    const struct problem *problem = &engine->batch.problem;
    main_job job = {engine->batch, *plan, stretch, slot,
                    next_due(problem->flip_every, stretch.from)};
    void *arguments[] = {&job};
    /* A cooperative launch fails, where a plain one would hang, if the blocks cannot all run. */
    if (cudaLaunchCooperativeKernel(kernel_for(model), dim3(plan->blocks), main_block(), arguments,
                                    0, nullptr) != cudaSuccess)
        return;
    uint64_t flips = job.first_flip < stretch.to
                         ? (stretch.to - 1 - job.first_flip) / problem->flip_every + 1
                         : 0;
    uint64_t passes = (stretch.to - stretch.from) * passes_per_sweep(model->layout.odd);
    plan->flips_offered += (uint32_t)flips;
    if (plan->shared_chains)
        plan->arrived += (uint32_t)(passes + flips * FLIP_PASSES) * plan->blocks;
}

/* No pass of an odd lattice sees all its bonds at rest, and the kernel has no registers to spare.
 */
void main_sweep(struct engine *engine, struct ising_stretch stretch, struct slot slot)
{
    for (; engine->batch.problem.model.layout.odd && stretch.measurements > 0; slot.index++) {
        launch_sweeps(engine, stretch_cut(&stretch, stretch.first_measured - stretch.from), slot);
        cuda_observe(engine, TALLIED_SERIES, 1, slot);
    }
    if (stretch.from < stretch.to)
        launch_sweeps(engine, stretch, slot);
}
