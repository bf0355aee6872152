/* The barrier between passes, across the whole GPU. It is in two halves: a warp reports the end of
 * its pass, goes on to draw the next one's random numbers, and waits only when it needs spins. */
#ifndef ISING_CUDA_GATE_CUH
#define ISING_CUDA_GATE_CUH

#include "cuda/warp.cuh"

/* In shared memory. */
struct block_gate {
    uint32_t finished_warps;
    uint32_t seen_arrivals; /* spares most warps the trip to main memory */
};

/* Each warp's own. Counts wrap round, and are never more than a pass apart. */
struct pass_gate {
    uint32_t *arrivals;
    block_gate *block;
    uint32_t warps;    /* of this block that take part */
    uint32_t expected; /* arrivals, once the previous pass is over */
    bool passed;
};

KERNEL_INLINE bool has_reached(uint32_t count, uint32_t expected)
{
    return __all_sync(WHOLE_WARP, (int32_t)(count - expected) >= 0);
}

KERNEL_INLINE uint32_t peek(uint32_t *counter)
{
#if __CUDA_ARCH__ >= 700
    uint32_t value;
    asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
    return value;
#else
    return atomicOr(counter, 0);
#endif
}

/* This empties the multiprocessor's cache, so the waiting itself is done with peek(). */
KERNEL_INLINE void acquire_from_device(uint32_t *counter)
{
#if __CUDA_ARCH__ >= 700
    asm volatile("{ .reg .u32 seen; ld.acquire.gpu.global.u32 seen, [%0]; }"
                 :
                 : "l"(counter)
                 : "memory");
#else
    __threadfence();
#endif
}

KERNEL_INLINE void release_to_device(uint32_t *counter)
{
#if __CUDA_ARCH__ >= 700
    asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(counter) : "memory");
#else
    __threadfence();
    atomicAdd(counter, 1);
#endif
}

KERNEL_INLINE void fence_block(void)
{
#if __CUDA_ARCH__ >= 700
    asm volatile("fence.acq_rel.cta;" : : : "memory");
#else
    __threadfence_block();
#endif
}

/* A warp that spins takes turns from those that it is waiting for. */
KERNEL_INLINE void rest(uint32_t nanoseconds)
{
#if __CUDA_ARCH__ >= 700
    __nanosleep(nanoseconds);
#endif
}

enum { POLL_NANOSECONDS = 300 };

KERNEL_INLINE void gate_await(pass_gate *gate)
{
    if (gate->passed)
        return;
    if (!has_reached(atomicOr(&gate->block->seen_arrivals, 0), gate->expected)) {
        while (!has_reached(peek(gate->arrivals), gate->expected))
            rest(POLL_NANOSECONDS);
        acquire_from_device(gate->arrivals);
        fence_block();
        if (lane_number() == 0)
            atomicExch(&gate->block->seen_arrivals, gate->expected);
    }
    fence_block();
    gate->passed = true;
}

/* The block's last warp to finish reports for it. */
KERNEL_INLINE void gate_arrive(pass_gate *gate)
{
    gate_await(gate); /* for a warp that had no cells */
    __syncwarp();
    if (lane_number() == 0) {
        fence_block();
        if (atomicInc(&gate->block->finished_warps, gate->warps - 1) == gate->warps - 1) {
            fence_block();
            release_to_device(gate->arrivals);
        }
    }
    gate->expected += gridDim.x;
    gate->passed = false;
}

#endif
