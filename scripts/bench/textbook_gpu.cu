/* The GPU baseline: checkerboard Metropolis at T_c with a byte per spin, a thread per site and a
 * Philox draw from cuRAND for each. It measures nothing and writes nothing, and its launches are
 * replayed from a graph so that small lattices do not wait for the host.
 * Usage: textbook_gpu SECONDS L... Prints a line of L and flips/ns for each L, a power of two. */
#include <curand_kernel.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"

#define CHECK(call) check(call, #call)

static constexpr float critical_beta = 0.221654626f;
static constexpr int sweeps_per_graph = 20, largest_side = 1024;

static void check(cudaError_t status, const char *call)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(status));
    exit(2);
}

__device__ static int site(int side, int x, int y, int z)
{
    const int wrap = side - 1;
    return ((z & wrap) * side + (y & wrap)) * side + (x & wrap);
}

__global__ static void update_colour(int8_t *spins, int side, int pass)
{
    int pair = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    int x = 2 * pair + ((y + z + pass) & 1);
    if (x >= side)
        return;
    int here = site(side, x, y, z);
    int neighbours = spins[site(side, x - 1, y, z)] + spins[site(side, x + 1, y, z)] +
                     spins[site(side, x, y - 1, z)] + spins[site(side, x, y + 1, z)] +
                     spins[site(side, x, y, z - 1)] + spins[site(side, x, y, z + 1)];
    curandStatePhilox4_32_10_t state;
    curand_init(1, here, 4ull * pass, &state);
    if (curand_uniform(&state) <= __expf(-2 * critical_beta * (spins[here] * neighbours)))
        spins[here] = -spins[here];
}

/* Each replay draws the same numbers again: that serves for timing, and for nothing else. */
static cudaGraphExec_t record_sweeps(int8_t *spins, int side, cudaStream_t stream)
{
    const dim3 block(32, 4, 4),
        grid((side / 2 + block.x - 1) / block.x, side / block.y, side / block.z);
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int pass = 0; pass < 2 * sweeps_per_graph; pass++) {
        update_colour<<<grid, block, 0, stream>>>(spins, side, pass);
        CHECK(cudaGetLastError());
    }
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t sweeps = nullptr;
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&sweeps, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    return sweeps;
}

static double seconds_to_replay(cudaGraphExec_t sweeps, long times, cudaStream_t stream)
{
    double begun = clock_seconds();
    for (long i = 0; i < times; i++)
        CHECK(cudaGraphLaunch(sweeps, stream));
    CHECK(cudaStreamSynchronize(stream));
    return clock_seconds() - begun;
}

static double flips_per_ns(int side, double seconds)
{
    const size_t sites = (size_t)side * side * side;
    int8_t *spins = nullptr;
    cudaStream_t stream = nullptr;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&spins, sites));
    CHECK(cudaMemsetAsync(spins, 1, sites, stream));
    cudaGraphExec_t sweeps = record_sweeps(spins, side, stream);

    seconds_to_replay(sweeps, 1, stream); /* the first one also uploads the graph */
    long times = 1 + (long)(seconds / seconds_to_replay(sweeps, 1, stream));
    double flips = (double)sites * sweeps_per_graph * (double)times;
    double rate = 1e-9 * flips / seconds_to_replay(sweeps, times, stream);

    CHECK(cudaGraphExecDestroy(sweeps));
    CHECK(cudaFree(spins));
    CHECK(cudaStreamDestroy(stream));
    return rate;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: textbook_gpu SECONDS L...\n", stderr);
        return 2;
    }
    for (int i = 2; i < argc; i++) {
        long side = strtol(argv[i], nullptr, 10);
        if (side < 4 || side > largest_side || (side & (side - 1))) {
            fprintf(stderr, "L = %s: it must be a power of two from 4 to %d\n", argv[i],
                    largest_side);
            return 2;
        }
        printf("%ld %g\n", side, flips_per_ns((int)side, strtod(argv[1], nullptr)));
    }
    return 0;
}
