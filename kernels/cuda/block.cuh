/* The operations of cluster/block.h, on a GPU. */
#ifndef ISING_CUDA_BLOCK_CUH
#define ISING_CUDA_BLOCK_CUH

#include <cub/warp/warp_scan.cuh>

#include "multispin/launch.h"

enum { LABEL_THREADS = STEP_Z }; /* one for each column: see SITES_FOR */

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are being declared */
/* After each turn a warp falls in step again, which the compiler neglects where there are atomics.
 */
#define SHARED_FOR(i, count)                                                                  \
    ROLLED_FOR(uint32_t i = threadIdx.x, end = (count); i - threadIdx.x % WARP_THREADS < end; \
               i += blockDim.x, __syncwarp())                                                 \
        if (i < end)
#define LINES_FOR(n, tile) if (const uint32_t n = threadIdx.x; n < worked_lines(tile))
#define SITES_FOR(n, x, tile)                                                               \
    UNROLLED for (uint32_t z = 0, n = threadIdx.x / WORD_BITS, x = threadIdx.x % WORD_BITS; \
                  z < worked_lines(tile) / TILE_Y; z++, n += TILE_Y)
/* NOLINTEND(bugprone-macro-parentheses) */
#define SITES_AT_ONCE_FOR SITES_FOR
#define worked_lines(tile) ((void)(tile), TILE_LINES)
#define is_first_thread() (threadIdx.x == 0)
#define wait_for_block __syncthreads
#define any_in_block __syncthreads_or

/* Plain accesses of a word are atomic, but compute-sanitizer could not tell that to be meant. */
KERNEL_INLINE uint32_t peek(enum scope, uint32_t *word)
{
    return CHECKED_BUILD ? atomicOr(word, 0) : *word;
}

KERNEL_INLINE void poke(enum scope, uint32_t *word, uint32_t value)
{
    if (CHECKED_BUILD)
        atomicExch(word, value);
    else
        *word = value;
}

KERNEL_INLINE uint32_t lower_to(enum scope, uint32_t *word, uint32_t value)
{
    return atomicMin(word, value);
}

KERNEL_INLINE uint32_t add_to(uint32_t *word, uint32_t value)
{
    return atomicAdd(word, value);
}

KERNEL_INLINE void set_bits(uint32_t *word, uint32_t bits)
{
    if (bits)
        atomicOr(word, bits);
}

KERNEL_INLINE void turn_bits(uint32_t *word, uint32_t bits)
{
    atomicXor(word, bits); /* it need not be atomic, but so it need not wait for the word */
}

KERNEL_INLINE void prefetch(const void *start, uint32_t bytes)
{
    SHARED_FOR(i, divide_up(bytes, 32))
        asm("prefetch.global.L2 [%0];" : : "l"((const char *)start + size_t{32} * i));
}

KERNEL_INLINE uint32_t count_marks(struct line_marks *marks, uint32_t)
{
    enum { WARPS = TILE_LINES / WARP_THREADS };
    __shared__ uint32_t of_warp[WARPS], total;
    typedef cub::WarpScan<uint32_t> scan;
    scan::TempStorage none;
    const uint32_t n = threadIdx.x, own_warp = n / WARP_THREADS;
    uint32_t before = 0, in_warp;
    if (n < TILE_LINES) {
        scan(none).ExclusiveSum(count_bits(marks[n].sites), before, in_warp);
        if (n % WARP_THREADS == 0)
            of_warp[own_warp] = in_warp;
    }
    __syncthreads();
    if (n < TILE_LINES) {
        UNROLLED_FOR(warp, WARPS - 1)
            before += warp < own_warp ? of_warp[warp] : 0;
        marks[n].before = before;
        if (n + 1 == TILE_LINES)
            total = before + count_bits(marks[n].sites);
    }
    __syncthreads();
    return total;
}

/* With this, a block's memory is within the 48 KiB that every GPU has. */
enum { LIST_SIZE = 3072, LIST_SLACK = 0 };

KERNEL_INLINE void list_bits(uint16_t *list, uint32_t at, uint32_t first, uint32_t bits)
{
    for (at += count_bits(bits); bits;) {
        uint32_t place = 31 - __clz((int)bits);
        bits ^= 1U << place;
        if (--at < LIST_SIZE)
            list[at] = (uint16_t)(first + place);
    }
}

KERNEL_INLINE uint32_t spread_truths(const bool *truths, uint32_t bits)
{
    uint32_t kept = 0;
    ROLLED_FOR(; bits; bits &= bits - 1)
        kept += (bits & -bits) * *truths++;
    return kept;
}

#endif
