#include "gpu/checks.h"

#include <stdio.h>

#include "cuda/device.cuh"

struct launches main_launches;

/* The linker puts the first of these in front of the second. */
extern "C" cudaError_t __real_cudaLaunchCooperativeKernel(const void *, dim3, dim3, void **, size_t,
                                                          cudaStream_t);
extern "C" cudaError_t __wrap_cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block,
                                                          void **arguments, size_t shared,
                                                          cudaStream_t queue)
{
    main_launches.all++;
    main_launches.on_other_blocks += block.x != 32 || block.y != 4 || block.z != 4;
    return __real_cudaLaunchCooperativeKernel(kernel, grid, block, arguments, shared, queue);
}

/* One cuRAND state, set up once and stepped through the draws as docs/method.md describes. */
static __global__ void compare_draws(uint64_t key, uint64_t sweep, uint32_t purpose,
                                     device_array<uint32_t> unlike)
{
    uint32_t tid = (blockIdx.x * blockDim.x + threadIdx.x) * 4099;
    uint64_t block = (sweep & UINT32_MAX) + (((sweep >> 32) * 1024 + (uint64_t)purpose * 64) << 32);
    curandStatePhilox4_32_10_t state;
    curand_init(key, (uint64_t)tid << 32, 4 * block, &state);
    struct stream stream = {key, sweep, purpose, tid};
    for (uint32_t draw = 0; draw < MAX_DRAWS; draw++) {
        uint4 expected = curand4(&state);
        skipahead(4 * ((uint64_t)1 << 32) - 4, &state);
        struct cell got = stream_draw(&stream, draw);
        if (got.layer[0] != expected.x || got.layer[1] != expected.y ||
            got.layer[2] != expected.z || got.layer[3] != expected.w)
            atomicAdd(&unlike[0], 1);
        atomicAdd(&unlike[1], 1);
    }
}

int draws_unlike_curand(void)
{
    device_array<uint32_t> counts = device_array<uint32_t>::zeroed(2);
    const uint64_t sweeps[] = {0, 1, UINT32_MAX, (uint64_t)UINT32_MAX + 1, ISING_MAX_SWEEPS - 1};
    for (uint64_t sweep : sweeps) {
        for (uint32_t purpose = 0; purpose < PURPOSE_COUNT; purpose++) {
            compare_draws<<<32, 256>>>(0x0123456789ABCDEFU * (sweep + 1), sweep, purpose, counts);
            cudaGetLastError();
        }
    }
    uint32_t found[2];
    counts.copy_to_host(0, found, 2);
    counts.release();
    printf("%u of %u draws differ from cuRAND's\n", found[0], found[1]);
    return found[0] > 0 || found[1] == 0;
}
