/* Between the kernels for a few small chains and the code that launches them. */
#ifndef ISING_CUDA_RESIDENT_CUH
#define ISING_CUDA_RESIDENT_CUH

#include "cuda/device.cuh"
#include "multispin/pass.h"

enum {
    MOST_AHEAD = 4, /* passes of events that wait in registers, to hide the wait for memory */
    PREFETCHED = 4, /* further passes, on their way into the cache */
    DRAWING_WARPS = 4,
};

struct resident_job {
    device_batch batch;
    device_array<uint4> events; /* (pass, chain, warp, class, lane) */
    uint32_t events_in_pass;
    struct ising_stretch stretch;
    struct slot slot;
    uint32_t first_flip_pass,
        passes_between_flips; /* they may be past the end, but do not wrap round */
};

KERNEL_INLINE uint4 &events_of(const resident_job &job, const struct model *model, uint32_t pass,
                               uint32_t tid, size_t event_class)
{
    const uint32_t warps = drawing_tasks(&model->layout, 1), classes = model_classes(model);
    CHECK_INDEX(tid, warps * WARP_THREADS);
    const uint32_t first =
        pass * job.events_in_pass +
        ((blockIdx.y * warps + tid / WARP_THREADS) * classes * WARP_THREADS + tid % WARP_THREADS);
    return job.events.slice(first, (classes - 1) * WARP_THREADS + 1)[event_class * WARP_THREADS];
}

typedef void (*resident_kernel)(resident_job);
resident_kernel drawing_kernel(const struct model *model);
resident_kernel applying_kernel(const struct model *model, uint32_t blocks, uint32_t threads);

#endif
