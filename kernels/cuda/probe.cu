/* For the audit: threads that take their cells as the main kernel's do, and report what they find.
 */
#include "audit/probe.h"
#include "cuda/device.cuh"

static __global__ void __launch_bounds__(BLOCK_THREADS, 1)
    report_threads(KERNEL_ARGUMENT struct probe probe, device_array<thread_report> reports)
{
    const uint32_t warp = warp_number(), lane = lane_number();
    const warp_range range = block_warps(probe.shape, probe.chains, blockIdx.x, gridDim.x);
    const uint32_t working = working_warps(range);
    if (warp >= working)
        return;
    for (uint32_t next = range.first + warp; next < range.end; next += working) {
        for (uint32_t step = 0; step < probe.shape.pencil_cells && warp_reports(&probe, next);
             step++) {
            thread_report seen = report_of(&probe, next, lane, step);
            seen.block[X] = blockDim.x;
            seen.block[Y] = blockDim.y;
            seen.block[Z] = blockDim.z;
            reports[report_index(&probe, next, lane, step)] = seen;
        }
    }
}

void cuda_probe(const struct probe *probe, struct thread_report *reports)
{
    uint32_t count = probe_reports(probe);
    device_array<thread_report> reported = device_array<thread_report>::zeroed(count);
    report_threads<<<dim3(probe->blocks), main_block()>>>(*probe, reported);
    reported.copy_to_host(0, reports, count);
    reported.release();
}
