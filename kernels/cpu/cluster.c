/* Swendsen-Wang steps on the CPU. Threads take tiles, of one chain or of several. */
#include "cpu/engine.h"
#include "multispin/launch.h"

static struct cluster_memory memory_of(const struct engine *engine, uint32_t nth)
{
    size_t bytes = engine->problem.clusters.bytes;
    CHECK_INDEX(nth, engine->problem.region_bytes[REGION_CLUSTERS] / bytes);
    return cluster_memory_at(&engine->problem.model.layout, &engine->problem.clusters,
                             engine->region[REGION_TILES],
                             (char *)engine->region[REGION_CLUSTERS] + nth * bytes);
}

/* A stage costs about as much as so many passes of a sweep. */
enum { STAGE_PASSES = 20 };

void cpu_draw_bonds(struct engine *engine, uint64_t round, uint32_t first, uint32_t count)
{
    int threads = cpu_threads_worth(engine, STAGE_PASSES);
    uint32_t parts = least(threads, largest_team(&engine->problem.model.layout));
#pragma omp parallel for num_threads(threads)
    for (uint32_t task = 0; task < count * parts; task++) {
        struct cell_range range = cpu_cell_range(engine, first + task / parts, task % parts, parts);
        struct cluster_memory memory = memory_of(engine, task / parts);
        engine->vectors->draw_bonds(&range, round, &memory);
    }
}

void cpu_turn_clusters(struct engine *engine, uint32_t first, uint32_t count)
{
    const struct problem *problem = &engine->problem;
    const struct tile_stages *stages = engine->vectors->tiles;
    const uint32_t tiles = problem->clusters.n_tiles;
    uint32_t *spins = engine->region[REGION_SPINS];
#pragma omp parallel num_threads(cpu_threads_worth(engine, STAGE_PASSES))
    for (int stage = 0; stage < 3; stage++) {
#pragma omp for
        for (uint32_t task = 0; task < count * tiles; task++) {
            const struct cluster_memory memory = memory_of(engine, task / tiles);
            if (stage < 2)
                (stage == 0 ? stages->label : stages->join_faces)(&memory, task % tiles);
            else
                stages->turn(&memory, task % tiles, problem->storage,
                             spins + chain_offset(problem, first + task / tiles));
        }
    }
}
