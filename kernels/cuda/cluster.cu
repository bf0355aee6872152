/* Swendsen-Wang steps on the GPU: a kernel for each stage. blockIdx.y counts chains. */
#include "cluster/bonds.h"
#include "cluster/label.h"
#include "cluster/turn.h"
#include "cuda/global_lattice.cuh"
#include "cuda/launch.cuh"

/* Hopper holds four blocks of label_tiles if each thread keeps to 32 registers. */
#if DEVICE_IS_HOPPER && __CUDA_ARCH__ < 1200
enum { LABEL_BLOCKS = 4 };
#else
enum { LABEL_BLOCKS = 2 };
#endif
enum { BOND_THREADS = 128, JOIN_THREADS = 96, TURN_THREADS = TILE_LINES };

struct cluster_job {
    device_batch batch;
    device_array<tile> tiles;
    device_array<char> scratch;
    uint32_t first_chain;
    uint64_t round;
};

/* Each kernel begins with this: it may have been launched before the last one was over. */
KERNEL_INLINE cluster_memory await_memory(const cluster_job &job)
{
#if DEVICE_IS_HOPPER
    cudaGridDependencySynchronize();
#endif
    const struct problem *problem = &job.batch.problem;
    const size_t bytes = problem->clusters.bytes;
    return cluster_memory_at(&problem->model.layout, &problem->clusters, &job.tiles[0],
                             &job.scratch.slice(blockIdx.y * bytes, bytes)[0]);
}

/* Two threads take the parities of a cell, and then each puts together one line of each layer. */
static __global__ void __launch_bounds__(BOND_THREADS, 6)
    draw_bonds_of_cells(KERNEL_ARGUMENT cluster_job job)
{
    const cluster_memory memory = await_memory(job);
    const struct model *model = &job.batch.problem.model;
    const struct layout *layout = &model->layout;
    const uint32_t cell = (blockIdx.x * BOND_THREADS + threadIdx.x) / 2, parity = threadIdx.x % 2;
    const bool idle = cell >= layout->cells;
    if (__all_sync(WHOLE_WARP, idle))
        return;
    const struct place place = place_numbered(layout, idle ? 0 : cell);
    const uint32_t chain = job.first_chain + blockIdx.y, *along = place.along;
    const struct lattice lattice = lattice_of(job.batch, model, chain, nullptr);
    const struct visit at = {&lattice,
                             model,
                             pass_reading(true, layout->odd, parity),
                             edges_at(layout, along),
                             place_tid(layout, place),
                             idle};
    struct cell drawn[DRAWN_KINDS];
    draw_bonds(&at, &job.batch.rules[chain], job.round, at.tid, drawn);
    UNROLLED_FOR(layer, LAYERS) {
        uint32_t of_line[DRAWN_KINDS];
        UNROLLED_FOR(kind, DRAWN_KINDS) {
            const uint32_t own = drawn[kind].layer[layer];
            of_line[kind] =
                select_bits(upper_line_bits(1, layer), own, __shfl_xor_sync(WHOLE_WARP, own, 1));
        }
        if (!idle)
            keep_drawn(&memory,
                       {along[X], CELL_LINES * along[Y] + parity, LAYERS * along[Z] + layer},
                       of_line);
    }
}

static __global__ void __launch_bounds__(LABEL_THREADS, LABEL_BLOCKS)
    label_tiles(KERNEL_ARGUMENT cluster_job job)
{
    __shared__ labelling work;
    const cluster_memory memory = await_memory(job);
    label_tile(&memory, blockIdx.x, &work);
}

static __global__ void __launch_bounds__(JOIN_THREADS) join_faces(KERNEL_ARGUMENT cluster_job job)
{
    __shared__ crossings list;
    const cluster_memory memory = await_memory(job);
    join_face(&memory, blockIdx.x / AXES, blockIdx.x % AXES, &list);
}

static __global__ void __launch_bounds__(TURN_THREADS) turn_tiles(KERNEL_ARGUMENT cluster_job job)
{
    __shared__ turning work;
    const cluster_memory memory = await_memory(job);
    const struct problem *problem = &job.batch.problem;
    const size_t first_word = chain_offset(problem, job.first_chain + blockIdx.y);
    turn_tile(&memory, blockIdx.x, &work, problem->storage,
              &job.batch.spins.as<uint32_t>()[first_word]);
}

struct stage_launcher {
    const struct engine *engine;
    uint32_t first, count;
    uint64_t round;

    void operator()(void (*kernel)(cluster_job), uint32_t blocks, uint32_t threads) const
    {
        launch<cluster_job>{kernel, dim3(blocks, count), dim3(threads), {}}
            .early(engine->hopper)
            .run({engine->batch, engine->region[REGION_TILES].as<tile>(),
                  engine->region[REGION_CLUSTERS], first, round});
    }
};

void cuda_draw_bonds(struct engine *engine, uint64_t round, uint32_t first, uint32_t count)
{
    const stage_launcher run = {engine, first, count, round};
    run(draw_bonds_of_cells, divide_up(2 * engine->batch.problem.model.layout.cells, BOND_THREADS),
        BOND_THREADS);
}

void cuda_turn_clusters(struct engine *engine, uint32_t first, uint32_t count)
{
    const stage_launcher run = {engine, first, count, 0};
    const uint32_t tiles = engine->batch.problem.clusters.n_tiles;
    run(label_tiles, tiles, LABEL_THREADS);
    run(join_faces, AXES * tiles, JOIN_THREADS);
    run(turn_tiles, tiles, TURN_THREADS);
}
