/* For the audit: threads that take their cells as the main kernel's do, and report what they find.
 */
#include "audit/probe.h"
#include "cuda/device.cuh"

static __global__ void __launch_bounds__(BLOCK_THREADS, 1)
    report_sightings(KERNEL_ARGUMENT struct probe probe, device_array<sighting> sightings)
{
    const uint32_t warp = warp_number(), lane = lane_number();
    const warp_range range = block_warps(probe.shape, probe.chains, blockIdx.x, gridDim.x);
    const uint32_t working = working_warps(range);
    if (warp >= working)
        return;
    for (uint32_t next = range.first + warp; next < range.end; next += working) {
        for (uint32_t step = 0; step < probe.shape.climb && warp_reports(&probe, next); step++) {
            sighting seen = sight(&probe, next, lane, step);
            seen.block[X] = blockDim.x;
            seen.block[Y] = blockDim.y;
            seen.block[Z] = blockDim.z;
            sightings[sighting_index(&probe, next, lane, step)] = seen;
        }
    }
}

void cuda_probe(const struct probe *probe, struct sighting *sightings)
{
    uint32_t count = probe_sightings(probe);
    device_array<sighting> reported = device_array<sighting>::zeroed(count);
    report_sightings<<<dim3(probe->blocks), main_block()>>>(*probe, reported);
    cuda_check(cudaGetLastError(), "the launch of report_sightings");
    reported.copy_to_host(0, sightings, count);
    reported.release();
}
