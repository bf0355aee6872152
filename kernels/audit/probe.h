/* What a thread of the main kernel works out for its cell, in a form that the GPU can report and
 * the host can compute again. It defines a struct lattice, so it goes in a file of its own. */
#ifndef ISING_AUDIT_PROBE_H
#define ISING_AUDIT_PROBE_H

#include "multispin/gather.h"
#include "multispin/launch.h"
#include "random/stream.h"

/* A launch of the main kernel's shape, for one pass. Its last warp reports, and every
 * `warp_stride`-th before it. */
struct probe {
    struct layout layout;
    struct shape shape;
    uint32_t chains, blocks, pass;
    bool padded;
    uint64_t key, sweep;
    uint32_t warp_stride;
};

/* From one step of one thread's pencil. All is zero in one that no thread wrote. */
struct thread_report {
    uint32_t block[AXES]; /* the shape of the thread's block */
    uint32_t tid;
    uint32_t addresses, masks, neighbours, draws; /* digests; zero if the thread is idle */
};

INLINE uint32_t probe_warps(const struct probe *probe)
{
    return probe->shape.warps * probe->chains;
}

INLINE uint32_t probe_reports(const struct probe *probe)
{
    return divide_up(probe_warps(probe), probe->warp_stride) * WARP_THREADS *
           probe->shape.pencil_cells;
}

INLINE bool warp_reports(const struct probe *probe, uint32_t batch_warp)
{
    return (probe_warps(probe) - 1 - batch_warp) % probe->warp_stride == 0;
}

INLINE uint32_t report_index(const struct probe *probe, uint32_t batch_warp, uint32_t lane,
                             uint32_t step)
{
    return (batch_warp / probe->warp_stride * probe->shape.pencil_cells + step) * WARP_THREADS +
           lane;
}

/* One-to-one in each argument, so a single wrong value always shows. */
INLINE uint32_t digest_with(uint32_t digest, uint32_t value)
{
    uint32_t mixed = (digest ^ value) * 0x9E3779B1U + 1;
    return mixed ^ mixed >> 15;
}

/* Each word is a hash of its address. */
struct lattice {
    uint32_t *addresses;
};

KERNEL_INLINE word touch(const struct lattice *lattice, uint32_t tid, struct reach reach,
                         uint32_t layer)
{
    word hash =
        digest_with(digest_with(0, reached_tid(reach, tid)), reached_array(reach) * LAYERS + layer);
    *lattice->addresses = digest_with(*lattice->addresses, hash);
    return hash;
}

KERNEL_INLINE struct cell load_cell(const struct lattice *lattice, uint32_t tid, struct reach reach)
{
    struct cell cell;
    UNROLLED_FOR(layer, LAYERS)
        cell.layer[layer] = touch(lattice, tid, reach, layer);
    return cell;
}

KERNEL_INLINE word load_layer(const struct lattice *lattice, uint32_t tid, struct reach reach,
                              uint32_t layer, uint32_t face_layer)
{
    return touch(lattice, tid, reach, reach.at_face ? face_layer : layer);
}

/* All of a report but the block's shape. */
KERNEL_INLINE struct thread_report report_of(const struct probe *probe, uint32_t batch_warp,
                                             uint32_t lane, uint32_t step)
{
    const struct layout *layout = &probe->layout;
    uint32_t chain = batch_warp / probe->shape.warps, chain_warp = batch_warp % probe->shape.warps;
    struct pencil pencil = pencil_numbered(layout, probe->shape, chain_warp * WARP_THREADS + lane);
    struct place place = pencil.start;
    place.along[Z] += step;
    struct thread_report seen = {{0, 0, 0}, place_tid(layout, place), 0, 0, 0, 0};
    if (place.along[Z] >= pencil.end)
        return seen;

    struct pass pass = pass_numbered(probe->padded, layout->odd, probe->pass);
    struct edges edges = edges_at(layout, place.along);
    struct lattice lattice = {&seen.addresses};
    struct surroundings around = gather(&lattice, layout, &pass, &edges, seen.tid);
    touch(&lattice, seen.tid, reach_store(&pass, &edges), 0);
    struct stream stream = {probe->key + chain, probe->sweep, PURPOSE_PASS + pass.number, seen.tid};
    struct cell first = stream_draw(&stream, 0), second = stream_draw(&stream, 1);
    UNROLLED_FOR(layer, LAYERS) {
        seen.masks = digest_with(seen.masks, updated_sites(layout, &pass, &edges, layer));
        UNROLLED_FOR(parity, 2)
            seen.masks = digest_with(seen.masks, real_sites(layout, &pass, &edges, parity, layer));
        UNROLLED_FOR(n, NEIGHBOURS)
            seen.neighbours = digest_with(seen.neighbours, around.layer[layer].of[n]);
        seen.draws = digest_with(digest_with(seen.draws, first.layer[layer]), second.layer[layer]);
    }
    return seen;
}

#endif
