/* Sweeps of a few small chains, which cannot fill a GPU one pass at a time.
 *
 * Most of an update is the drawing of events, and that needs no spins. So the whole GPU draws the
 * events of many sweeps ahead; then one block, or one cluster of blocks, holds each chain in shared
 * memory and applies them. The draws and the rule are those of the main kernel. */
#include "cuda/resident.cuh"
#include "cuda/warp.cuh"

KERNEL_INLINE uint4 &event_words(const resident_job &job, uint32_t pass, int event_class,
                                 uint32_t chain, uint32_t tid)
{
    const struct problem *problem = &job.batch.problem;
    CHECK_INDEX(tid, problem->model.layout.cells);
    return job.events[(pass * SYMMETRIC_CLASSES + event_class) * batch_cells(problem) +
                      chain * problem->model.layout.cells + tid];
}

static __global__ void __launch_bounds__(DRAWING_WARPS *WARP_THREADS, 4)
    draw_ahead(KERNEL_ARGUMENT resident_job job)
{
    const struct layout *layout = &job.batch.problem.model.layout;
    const uint32_t chain = blockIdx.y;
    const uint32_t passes = 2 * (uint32_t)(job.stretch.to - job.stretch.from);
    const struct rule *rule = &job.batch.rules[chain];
    const uint64_t key = rule->key;
    struct probability probabilities[SYMMETRIC_CLASSES];
    copy_probabilities(rule->acceptance, SYMMETRIC_CLASSES, probabilities);
    for (uint32_t number = blockIdx.x * DRAWING_WARPS + warp_number();
         number < drawing_tasks(layout, passes); number += gridDim.x * DRAWING_WARPS) {
        drawing_task task = drawing_task_numbered(layout, number, lane_number());
        struct stream stream = {key, job.stretch.from + task.pass / 2, PURPOSE_PASS + task.pass % 2,
                                task.tid};
        struct events events[LAYERS];
        draw_events(probabilities, SYMMETRIC_CLASSES, &stream, events);
        UNROLLED_FOR(c, SYMMETRIC_CLASSES)
            if (task.tid < layout->cells)
                event_words(job, task.pass, c, chain, task.tid) =
                    make_uint4(events[0].of[c], events[1].of[c], events[2].of[c], events[3].of[c]);
    }
#if DEVICE_IS_HOPPER
    /* This kernel may have started early, but must not end before the sweeps that it overlapped. */
    if (blockIdx.x == 0 && blockIdx.y == 0)
        cudaGridDependencySynchronize();
#endif
}

/* Each block of the cluster holds `block_cells` cells, and this one those from `first` on. */
struct lattice {
    uint4 (*held)[BLOCK_THREADS];
    uint32_t cells, block_cells, first;
    bool clustered;
};

KERNEL_INLINE uint4 &cell_at(const struct lattice *lattice, uint32_t array, uint32_t tid)
{
    CHECK_INDEX(array, 2);
    CHECK_INDEX(tid, lattice->cells);
    CHECK_INDEX(tid - lattice->first, lattice->block_cells);
    return lattice->held[array][tid - lattice->first];
}

KERNEL_INLINE uint4 &cell_in_slab(const struct lattice *lattice, uint32_t tid, struct reach reach)
{
    return cell_at(lattice, reached_array(reach), reached_tid(reach, tid));
}

KERNEL_INLINE uint4 &cell_along_z(const struct lattice *lattice, uint32_t tid, struct reach reach)
{
#if DEVICE_IS_HOPPER
    if (lattice->clustered) {
        uint32_t block = resident_owner(lattice->block_cells, reached_tid(reach, tid));
        struct lattice theirs = *lattice;
        theirs.first = block * lattice->block_cells;
        CHECK_INDEX(block, gridDim.x);
        return *static_cast<uint4 *>(
            __cluster_map_shared_rank(&cell_in_slab(&theirs, tid, reach), block));
    }
#endif
    return cell_in_slab(lattice, tid, reach);
}

/* These two serve only models that the main kernel takes. */
KERNEL_INLINE struct cell load_disorder(const struct lattice *, uint32_t, uint32_t)
{
    __trap();
    return {};
}

KERNEL_INLINE void await_previous_pass(const struct lattice *)
{
}

/* The barrier between passes, in two halves. cluster.sync() would also order main memory, at three
 * times the cost. Reads from other blocks need no fence: the store that it orders waited for them.
 */
template <bool CLUSTERED> KERNEL_INLINE void announce_pass(void)
{
#if DEVICE_IS_HOPPER
    if (CLUSTERED)
        asm volatile(
            "fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed;"
            :
            :
            : "memory");
#endif
}

template <bool CLUSTERED> KERNEL_INLINE void await_other_threads(void)
{
#if DEVICE_IS_HOPPER
    if (CLUSTERED) {
        asm volatile("barrier.cluster.wait; fence.acquire.sync_restrict::shared::cluster.cluster;"
                     :
                     :
                     : "memory");
        return;
    }
#endif
    __syncthreads();
}

struct pass_events {
    uint4 of[SYMMETRIC_CLASSES];
};

KERNEL_INLINE pass_events fetch_events(const resident_job &job, uint32_t pass, uint32_t tid)
{
    pass_events fetched;
    UNROLLED_FOR(c, SYMMETRIC_CLASSES)
        fetched.of[c] = __ldg(&event_words(job, pass, c, blockIdx.y, tid));
    return fetched;
}

KERNEL_INLINE void apply_events(const struct visit *at, const pass_events &fetched, bool measure,
                                struct tally *tally)
{
    struct events events[LAYERS];
    UNROLLED_FOR(c, SYMMETRIC_CLASSES)
        UNROLLED_FOR(layer, LAYERS)
            events[layer].of[c] = cell_of(fetched.of[c]).layer[layer];
    struct surroundings around = gather_coupled(at);
    struct cell flips = {};
    decide_flips(at, nullptr, 0, &around, events, &flips);
    if (!at->idle)
        flip_and_store(at, &around, flips, measure, tally);
}

/* Every instruction here holds up the whole chain. So each lane of a warp keeps the sums of one
 * measurement, and the warp adds them to the totals together. */
KERNEL_INLINE void keep_measurement(const resident_job &job, const struct tally_target *target,
                                    uint32_t number, struct tally tally, struct tally *kept)
{
    uint32_t keeper = number % WARP_THREADS;
    uint32_t opposed = warp_sum(tally.opposed), up = warp_sum(tally.up);
    kept->opposed = lane_number() == keeper ? opposed : kept->opposed;
    kept->up = lane_number() == keeper ? up : kept->up;
    if (keeper + 1 < WARP_THREADS && number + 1 < (uint32_t)job.stretch.measurements)
        return;
    struct totals totals = {job.batch.totals};
    if (lane_number() <= keeper)
        add_tally(&totals, target, number - keeper + lane_number(), {kept->opposed, kept->up, 0});
}

template <variant VARIANT, bool CLUSTERED>
static __global__ void __launch_bounds__(BLOCK_THREADS, 1)
    sweep_resident(KERNEL_ARGUMENT resident_job job)
{
#if DEVICE_IS_HOPPER
    cudaTriggerProgrammaticLaunchCompletion(); /* the next draws may take the rest of the GPU */
#endif
    __shared__ uint4 held[2][BLOCK_THREADS];
    struct model model = model_as(job.batch.problem.model, VARIANT);
    model.bonds = model.layout.odd = false;
    const uint32_t chain = blockIdx.y, cells = model.layout.cells;
    const uint32_t block_cells = resident_block_cells(&model.layout, CLUSTERED ? gridDim.x : 1);
    const uint32_t block = CLUSTERED ? blockIdx.x : 0,
                   thread = threadIdx.y * WARP_THREADS + lane_number();
    const auto [place, idle] = resident_cell(&model.layout, block_cells, block, thread);
    const uint32_t tid = place_tid(&model.layout, place);
    const struct lattice lattice = {held, cells, block_cells, block * block_cells, CLUSTERED};
    const struct edges edges = edges_at(&model.layout, place.along);
    const device_array<uint4> spins =
        job.batch.spins.slice((size_t)chain * 2 * cells, (size_t)2 * cells);

    pass_events ahead[PASSES_AHEAD];
    UNROLLED_FOR(pass, PASSES_AHEAD)
        ahead[pass] = fetch_events(job, pass, tid);
    UNROLLED_FOR(parity, 2)
        if (!idle)
            cell_at(&lattice, parity, tid) = spins[cell_index(cells, parity, tid)];
    announce_pass<CLUSTERED>();
    await_other_threads<CLUSTERED>();

    /* Counted in passes, from the start of the launch. */
    const uint32_t passes = 2 * (uint32_t)(job.stretch.to - job.stretch.from);
    uint32_t measured_pass = 2 * (uint32_t)(job.stretch.first_measured - job.stretch.from) - 1;
    uint32_t taken = 0;
    struct tally_target target =
        tally_target_of(&job.batch.problem, job.slot, chain, block + threadIdx.y == 0);
    struct tally kept = {0, 0, 0};
    ROLLED_FOR(uint32_t first = 0; first < passes; first += PASSES_AHEAD) {
        UNROLLED_FOR(step, PASSES_AHEAD) {
            uint32_t pass = first + step, parity = step % 2;
            if (parity == 0 && pass >= passes)
                break;
            bool measure = parity == 1 && pass == measured_pass && taken < job.stretch.measurements;
            struct visit at = {
                &lattice, &model, pass_for_thread(pass_numbered(model.padded, false, parity), idle),
                edges,    tid,    idle};
            struct tally tally = {0, 0, 0};
            apply_events(&at, ahead[step], measure, &tally);
            announce_pass<CLUSTERED>();
            ahead[step] = fetch_events(job, pass + PASSES_AHEAD, tid);
            if (measure) {
                keep_measurement(job, &target, taken++, tally, &kept);
                measured_pass += 2 * (uint32_t)job.stretch.measure_every;
            }
            await_other_threads<CLUSTERED>();
        }
    }
    UNROLLED_FOR(parity, 2)
        if (!idle)
            spins[cell_index(cells, parity, tid)] = cell_at(&lattice, parity, tid);
}

resident_kernel drawing_kernel(void)
{
    return draw_ahead;
}

resident_kernel applying_kernel(enum variant variant, bool clustered)
{
    if (variant == VARIANT_PLAIN)
        return clustered ? sweep_resident<VARIANT_PLAIN, true>
                         : sweep_resident<VARIANT_PLAIN, false>;
    return clustered ? sweep_resident<VARIANT_SYMMETRIC, true>
                     : sweep_resident<VARIANT_SYMMETRIC, false>;
}
