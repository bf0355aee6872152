/* Between the kernels for a few small chains and the code that launches them. */
#ifndef ISING_CUDA_RESIDENT_CUH
#define ISING_CUDA_RESIDENT_CUH

#include "cuda/device.cuh"

enum {
    PASSES_AHEAD = 4, /* of events, in registers, to hide the wait for memory */
    DRAWING_WARPS = 4,
};

struct resident_job {
    device_batch batch;
    device_array<uint4> events; /* (pass, class, chain, cell) */
    struct ising_stretch stretch;
    struct slot slot;
};

INLINE uint32_t batch_cells(const struct problem *problem)
{
    return problem->chains * problem->model.layout.cells;
}

typedef void (*resident_kernel)(resident_job);
resident_kernel drawing_kernel(void);
resident_kernel applying_kernel(enum variant variant, bool clustered);

#endif
