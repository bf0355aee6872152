/* The events of many sweeps, for the resident kernel. They need no spins, so the whole GPU draws.
 */
#include "cuda/global_lattice.cuh"
#include "cuda/resident.cuh"

/* Where there are two acceptances, each site keeps the events of its own. */
template <variant VARIANT>
static __global__ void __launch_bounds__(DRAWING_WARPS *WARP_THREADS, is_general(VARIANT) ? 3 : 4)
    draw_ahead(KERNEL_ARGUMENT resident_job job)
{
    const struct model model = model_as(job.batch.problem.model, VARIANT);
    const struct layout *layout = &model.layout;
    const struct lattice lattice = lattice_of(job.batch, &model, blockIdx.y, nullptr);
    const uint32_t in_sweep = passes_per_sweep(layout->odd);
    const uint32_t passes = in_sweep * (uint32_t)(job.stretch.to - job.stretch.from);
    const struct acceptance *acceptances = for_each_lane(job.batch.rules[blockIdx.y].acceptance);
    const uint64_t key = job.batch.rules[blockIdx.y].key;
    const int classes = model_classes(&model);
    struct probability symmetric[SYMMETRIC_CLASSES];
    copy_probabilities(job.batch.rules[blockIdx.y].acceptance, symmetric);
    for (uint32_t number = blockIdx.x * DRAWING_WARPS + warp_number();
         number < drawing_tasks(layout, passes); number += gridDim.x * DRAWING_WARPS) {
        const drawing_task task = drawing_task_numbered(layout, number, lane_number());
        const struct pass pass = pass_numbered(true, layout->odd, task.pass & (in_sweep - 1));
        const struct stream stream = {
            key, job.stretch.from + (layout->odd ? task.pass / 4 : task.pass / 2),
            PURPOSE_PASS + pass.number, task.tid};
        ROLLED_FOR(uint32_t which = 0; which < model.acceptances; which++) {
            struct events events[LAYERS];
            const struct probability *of =
                is_general(VARIANT) ? acceptances[which].against : symmetric;
            draw_events(odds_of(of, classes), &stream, events);
            if (task.tid >= layout->cells)
                continue;
            UNROLLED_FOR(c, classes) {
                uint4 &stored = events_of(job, &model, task.pass, task.tid, c);
                struct cell drawn = {
                    {events[0].of[c], events[1].of[c], events[2].of[c], events[3].of[c]}};
                if (which > 0) {
                    const struct cell negative = load_disorder(&lattice, task.tid, pass.parity),
                                      first = cell_of(stored);
                    UNROLLED_FOR(layer, LAYERS)
                        drawn.layer[layer] = select_bits(negative.layer[layer], drawn.layer[layer],
                                                         first.layer[layer]);
                }
                stored = words_of(drawn);
            }
        }
    }
#if DEVICE_IS_HOPPER
    /* This kernel may have started early, but must not end before the sweeps that it overlapped. */
    if (blockIdx.x == 0 && blockIdx.y == 0)
        cudaGridDependencySynchronize();
#endif
}

resident_kernel drawing_kernel(const struct model *model)
{
    return is_general(model->variant) ? draw_ahead<VARIANT_GENERAL> : draw_ahead<VARIANT_SYMMETRIC>;
}
