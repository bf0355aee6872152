/* When the resident kernel is used, on how many blocks, and in what order it and its draws run. */
#include <stdlib.h>
#include <string.h>

#include "cuda/launch.cuh"
#include "cuda/resident.cuh"

enum {
    MOST_THREADS = 33000,   /* in a batch: beyond them the main kernel is as fast */
    EVENT_BYTES = 12 << 20, /* in each of two buffers, which then stay in an H100's L2 cache */
    DRAWING_BLOCKS = 8,     /* for each multiprocessor: twice what fit, to even out their ends */
    FEWEST_SWEEPS = 14,     /* in a buffer: with fewer, launches cost more than the cache gains */
};

/* ISING_RESIDENT=0 leaves every batch to the main kernel, for tests and comparisons. */
static bool could_be_resident(const struct problem *problem)
{
    const struct model *model = &problem->model;
    const char *setting = getenv("ISING_RESIDENT");
    uint64_t warps = (uint64_t)problem->chains * divide_up(model->layout.cells, WARP_THREADS);
    return model->variant != VARIANT_GENERAL && !model->bonds && !model->layout.odd &&
           warps * WARP_THREADS <= MOST_THREADS && !(setting && strcmp(setting, "0") == 0);
}

static size_t events_in_pass(const struct problem *problem)
{
    return (size_t)batch_cells(problem) * SYMMETRIC_CLASSES;
}

static size_t buffer_sweeps(const struct problem *problem)
{
    size_t cached = EVENT_BYTES / sizeof(uint4) / (2 * events_in_pass(problem));
    return cached > FEWEST_SWEEPS ? cached : (size_t)FEWEST_SWEEPS;
}

static size_t buffer_events(const struct problem *problem)
{
    return (2 * buffer_sweeps(problem) + PASSES_AHEAD) * events_in_pass(problem);
}

size_t resident_scratch_bytes(const struct problem *problem)
{
    return could_be_resident(problem) ? 2 * buffer_events(problem) * sizeof(uint4) : 0;
}

static launch<resident_job> applying_launch(const struct problem *problem, uint32_t blocks)
{
    uint32_t warps = divide_up(resident_block_cells(&problem->model.layout, blocks), WARP_THREADS);
    launch<resident_job> applying = {applying_kernel(problem->model.variant, blocks > 1),
                                     dim3(blocks, problem->chains),
                                     dim3(WARP_THREADS, warps),
                                     {}};
    if (blocks > 1) {
        applying.attribute.id = cudaLaunchAttributeClusterDimension;
        applying.attribute.val.clusterDim = {blocks, 1, 1};
    }
    return applying;
}

/* Whether the GPU can run a cluster of this size for every chain at once. */
static bool clusters_fit(const struct problem *problem, uint32_t blocks)
{
    launch<resident_job> applying = applying_launch(problem, blocks);
    cudaLaunchConfig_t config = applying.config();
    cudaFuncSetAttribute(applying.kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    int largest = 0, clusters = 0;
    cudaOccupancyMaxPotentialClusterSize(&largest, applying.kernel, &config);
    if ((uint32_t)largest < blocks)
        return false;
    cudaOccupancyMaxActiveClusters(&clusters, applying.kernel, &config);
    return (uint32_t)clusters >= problem->chains;
}

/* The most blocks that leave each a warp for every scheduler; 0 if the chain cannot be held. */
static uint32_t cluster_blocks(const struct problem *problem, uint32_t multiprocessors, bool hopper)
{
    const struct layout *layout = &problem->model.layout;
    if (resident_shape_is_valid(layout, 1))
        return 1;
    for (uint32_t blocks = MAX_CLUSTER_BLOCKS; blocks > 1 && hopper; blocks--)
        if (resident_block_cells(layout, blocks) > 3 * WARP_THREADS &&
            resident_shape_is_valid(layout, blocks) &&
            blocks * problem->chains <= multiprocessors && clusters_fit(problem, blocks))
            return blocks;
    return 0;
}

resident_plan resident_plan_create(const struct problem *problem, uint32_t multiprocessors,
                                   bool hopper)
{
    resident_plan plan{};
    if (!could_be_resident(problem))
        return plan;
    plan.cluster_blocks = cluster_blocks(problem, multiprocessors, hopper);
    if (plan.cluster_blocks > 0)
        plan.events = device_array<uint4>::zeroed(2 * buffer_events(problem));
    if (cudaPeekAtLastError() != cudaSuccess)
        plan.cluster_blocks = 0;
    return plan;
}

/* On Hopper, one buffer is drawn while the other is applied. */
void resident_sweep(struct engine *engine, struct ising_stretch stretch, struct slot slot)
{
    const struct problem *problem = &engine->batch.problem;
    const resident_plan *plan = &engine->resident;
    launch<resident_job> applying = applying_launch(problem, plan->cluster_blocks);
    uint32_t drawing_blocks = divide_up(DRAWING_BLOCKS * engine->multiprocessors, problem->chains);
    launch<resident_job> drawing = {drawing_kernel(),
                                    dim3(drawing_blocks, problem->chains),
                                    dim3(WARP_THREADS, DRAWING_WARPS),
                                    {}};
    for (size_t buffer = 0; stretch.from < stretch.to; buffer = 1 - buffer) {
        resident_job job = {
            engine->batch,
            plan->events.slice(buffer * buffer_events(problem), buffer_events(problem)),
            stretch_cut(&stretch, buffer_sweeps(problem)), slot};
        drawing.run(job);
        applying.run(job);
        slot.index += job.stretch.measurements;
        drawing.early(engine->hopper);
    }
}
