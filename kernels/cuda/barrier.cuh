/* The barrier between passes, across the whole GPU. It is in two halves: a warp reports the end of
 * its pass, goes on to draw the next one's random numbers, and waits only when it needs spins. */
#ifndef ISING_CUDA_BARRIER_CUH
#define ISING_CUDA_BARRIER_CUH

#include "cuda/warp.cuh"

/* In shared memory: how many of the block's warps have come to each half. */
struct block_barrier {
    uint32_t finished, waiting;
};

/* Each warp's own. Counts of arrivals wrap round, and are never more than a pass apart. */
struct pass_barrier {
    uint32_t *arrivals; /* of blocks, at the end of any pass */
    block_barrier *block;
    uint32_t warps;    /* of this block that take part */
    uint32_t expected; /* arrivals, once the previous pass is over */
    bool passed;
    bool needed; /* false if no chain is shared between warps */
};

/* Also makes visible what was written before the arrivals that it counts. */
KERNEL_INLINE uint32_t acquire_count(uint32_t *counter)
{
#if __CUDA_ARCH__ >= 700
    uint32_t value;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
#else
    uint32_t value = atomicOr(counter, 0);
    __threadfence();
#endif
    return value;
}

/* Without that, and so without emptying the cache under the warps that are still at work. */
KERNEL_INLINE uint32_t peek_count(uint32_t *counter)
{
#if __CUDA_ARCH__ >= 700
    uint32_t value;
    asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
    return value;
#else
    return atomicOr(counter, 0);
#endif
}

KERNEL_INLINE void release_count(uint32_t *counter)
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

/* The first warp to come watches the count for the block. Were all to, they would take turns from
 * the very warps that they are waiting for. */
KERNEL_INLINE void barrier_await(pass_barrier *barrier)
{
    if (barrier->passed)
        return;
    bool first = lane_number() == 0 && atomicInc(&barrier->block->waiting, barrier->warps - 1) == 0;
    if (__any_sync(WHOLE_WARP, first)) {
        while (__any_sync(WHOLE_WARP,
                          (int32_t)(peek_count(barrier->arrivals) - barrier->expected) < 0))
            continue;
        acquire_count(barrier->arrivals);
    }
    asm volatile("bar.sync 1, %0;" : : "r"(barrier->warps * WARP_THREADS) : "memory");
    barrier->passed = true;
}

/* The block's last warp to finish reports for it. */
KERNEL_INLINE void barrier_arrive(pass_barrier *barrier)
{
    __syncwarp();
    if (!barrier->needed)
        return;
    if (lane_number() == 0) {
        fence_block();
        if (atomicInc(&barrier->block->finished, barrier->warps - 1) == barrier->warps - 1) {
            fence_block();
            release_count(barrier->arrivals);
        }
    }
    barrier->expected += gridDim.x;
    barrier->passed = false;
}

#endif
