/* The CUDA back end: finding the GPU, and its memory. It uses the first GPU that is visible. */
#include <stdio.h>
#include <stdlib.h>

#include "cuda/device.cuh"
#include "cuda/advice.h"

static const char *unusable(void)
{
    gpu_fault fault = {nullptr, 0, CUDART_VERSION, 0, getenv("CUDA_VISIBLE_DEVICES")};
    int devices = 0;
    cudaError_t status = cudaGetDeviceCount(&devices);
    if (status == cudaSuccess) {
        fault.capability = (int)(10 * device_attribute(cudaDevAttrComputeCapabilityMajor) +
                                 device_attribute(cudaDevAttrComputeCapabilityMinor));
        status = device_attribute(cudaDevAttrCooperativeLaunch) ? main_kernel_loads()
                                                                : cudaErrorNotSupported;
    }
    if (status == cudaSuccess)
        return nullptr;
    fault.error = cudaGetErrorName(status);
    cudaDriverGetVersion(&fault.driver); /* if even this fails, there is no driver to speak of */
    static gpu_advice advice;
    advice = gpu_advice_for(fault);
    return advice.text;
}

static const char *hardware(void)
{
    static cudaDeviceProp properties;
    if (!properties.name[0])
        CUDA_CHECK(cudaGetDeviceProperties(&properties, 0));
    return properties.name;
}

static uint64_t free_bytes(void)
{
    const size_t rounding = (size_t)64 << 20; /* of allocations, and room for kernels' code */
    size_t available = 0, total = 0;
    CUDA_CHECK(cudaMemGetInfo(&available, &total));
    return available > rounding ? available - rounding : 0;
}

static size_t scratch_bytes(const struct problem *problem)
{
    return resident_scratch_bytes(problem) + flip_tallies(problem) * sizeof(tally_sum);
}

static void *buffer_create(size_t bytes)
{
    void *buffer = nullptr;
    CUDA_CHECK(cudaMallocHost(&buffer, bytes));
    return buffer;
}

static void buffer_free(void *buffer)
{
    CUDA_CHECK(cudaFreeHost(buffer));
}

static struct engine *create(const struct problem *problem)
{
    struct engine *engine = static_cast<struct engine *>(allocate(1, sizeof(struct engine)));
    device_array<char> *region = engine->region;
    for (int r = 0; r < REGION_COUNT; r++)
        region[r] = device_array<char>::zeroed(problem->region_bytes[r]);
    engine->batch = {*problem,
                     region[REGION_SPINS].as<uint4>(),
                     region[REGION_DISORDER].as<uint4>(),
                     region[REGION_RULES].as<rule>(),
                     region[REGION_CHAINS].as<chain>(),
                     region[REGION_LADDERS].as<ladder_state>(),
                     region[REGION_WAVE].as<phase>(),
                     region[REGION_TOTALS].as<int64_t>(),
                     region[REGION_CORRELATION].as<int64_t>()};
    engine->multiprocessors = device_attribute(cudaDevAttrMultiProcessorCount);
    engine->main = main_plan_create(problem, engine->multiprocessors);
    engine->resident = resident_plan_create(problem, engine->multiprocessors);
    return engine;
}

static void destroy(struct engine *engine)
{
    for (const device_array<char> &region : engine->region)
        region.release();
    engine->main.arrivals.release();
    engine->main.flip_tallies.release();
    engine->resident.events.release();
    free(engine);
}

static void write_region(struct engine *engine, enum region region, size_t offset, const void *from,
                         size_t bytes)
{
    engine->region[region].copy_from_host(offset, from, bytes);
}

static void read_region(struct engine *engine, enum region region, size_t offset, void *to,
                        size_t bytes)
{
    cuda_check(cudaDeviceSynchronize(), "a kernel");
    engine->region[region].copy_to_host(offset, to, bytes);
}

static void fill_region(struct engine *engine, enum region region, size_t offset, uint8_t value,
                        size_t bytes)
{
    engine->region[region].fill(offset, value, bytes);
}

static void sweep(struct engine *engine, struct stretch stretch, struct slot slot)
{
    (engine->resident.cluster_blocks > 0 ? resident_sweep : main_sweep)(engine, stretch, slot);
}

const struct backend_operations *cuda_operations(void)
{
    static const struct backend_operations operations = {
        .unusable = unusable,
        .hardware = hardware,
        .free_bytes = free_bytes,
        .storage_by_layer = false,
        .scratch_bytes = scratch_bytes,
        .buffer_create = buffer_create,
        .buffer_free = buffer_free,
        .create = create,
        .destroy = destroy,
        .write = write_region,
        .read = read_region,
        .fill = fill_region,
        .sweep = sweep,
        .observe = cuda_observe,
        .exchange = cuda_exchange,
        .correlate = cuda_correlate,
        .probe = cuda_probe,
    };
    return &operations;
}
