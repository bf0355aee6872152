/* Sums over a warp, and their way into the totals. Every thread of the warp makes each call. */
#ifndef ISING_CUDA_WARP_CUH
#define ISING_CUDA_WARP_CUH

#include "cuda/device.cuh"
#include "multispin/update.h"
#include "observables/totals.h"

template <class Integer> KERNEL_INLINE Integer warp_sum(Integer value)
{
    UNROLLED_FOR(halving, 5)
        value += __shfl_xor_sync(WHOLE_WARP, value, WARP_THREADS / 2 >> halving);
    return value;
}

#if __CUDA_ARCH__ >= 800
KERNEL_INLINE uint32_t warp_sum(uint32_t value)
{
    return __reduce_add_sync(WHOLE_WARP, value);
}
#endif

struct totals {
    device_array<int64_t> values;
};

KERNEL_INLINE void add_total(const struct totals *totals, size_t index, int64_t amount)
{
    atomicAdd(reinterpret_cast<unsigned long long *>(&totals->values[index]),
              (unsigned long long)amount);
}

KERNEL_INLINE void add_warp_tally(const device_batch &batch, const struct model *model,
                                  struct tally_target target, struct tally tally)
{
    struct totals totals = {batch.totals};
    tally_sum sum = {warp_sum(tally.opposed), warp_sum(tally.up),
                     model->field ? warp_sum(tally.aligned) : 0};
    target.has_alignment = model->field; /* known when the kernel is compiled */
    if (lane_number() == 0)
        add_tally(&totals, &target, 0, sum);
}

KERNEL_INLINE struct cell cell_of(uint4 words)
{
    struct cell cell = {{words.x, words.y, words.z, words.w}};
    return cell;
}

KERNEL_INLINE uint4 words_of(struct cell cell)
{
    return make_uint4(cell.layer[0], cell.layer[1], cell.layer[2], cell.layer[3]);
}

/* The accessors of gather.h and update.h, for any struct lattice that says where a cell is. Only a
 * reach along z can leave the slab, and so the block that holds it. */
KERNEL_INLINE uint4 &cell_in_slab(const struct lattice *lattice, uint32_t tid, struct reach reach);
KERNEL_INLINE uint4 &cell_along_z(const struct lattice *lattice, uint32_t tid, struct reach reach);

KERNEL_INLINE struct cell load_cell(const struct lattice *lattice, uint32_t tid, struct reach reach)
{
    return cell_of(cell_in_slab(lattice, tid, reach));
}

KERNEL_INLINE word load_layer(const struct lattice *lattice, uint32_t tid, struct reach reach,
                              uint32_t layer, uint32_t face_layer)
{
    uint32_t wanted = reach.at_face ? face_layer : layer;
    CHECK_INDEX(wanted, LAYERS);
    return reinterpret_cast<uint32_t *>(&cell_along_z(lattice, tid, reach))[wanted];
}

KERNEL_INLINE void store_cell(const struct lattice *lattice, uint32_t tid, struct reach reach,
                              struct cell cell)
{
    cell_in_slab(lattice, tid, reach) = words_of(cell);
}

#endif
