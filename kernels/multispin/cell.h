/* One cell in one pass of a sweep: which of its bits are sites, which of those are updated, and
 * where their six neighbours are. */
#ifndef ISING_CELL_H
#define ISING_CELL_H

#include "multispin/layout.h"
#include "multispin/word.h"

struct cell {
    word layer[LAYERS];
};

/* Whether a cell is the first, and the last, along each axis. */
struct edges {
    flag first[AXES], last[AXES];
};

KERNEL_INLINE struct edges edges_at(const struct layout *layout, const word along[AXES])
{
    struct edges edges;
    UNROLLED_FOR(axis, AXES) {
        edges.first[axis] = is_below(along[axis], word_of(1));
        edges.last[axis] = opposite(is_below(along[axis], word_of(layout->axis[axis].cells - 1)));
    }
    return edges;
}

KERNEL_INLINE flag is_seam_cell(const struct edges *edges)
{
    return either(edges->last[X], either(edges->last[Y], edges->last[Z]));
}

/* A pass updates the sites of one colour. An even lattice has two colours, the parities.
 *
 * On an odd lattice the wrap joins equal parities, so each parity takes two passes. The second is
 * for the *seam sites*, which have one or three coordinates equal to L - 1. Across the wrap a pass
 * then needs words of the very parity that it writes. So that no thread reads what another writes,
 * the first pass parks its seam cells in ARRAY_HELD, and the second brings them back. */
struct pass {
    uint32_t number; /* within the sweep */
    uint32_t parity;
    bool padded, odd, seam;
    uint32_t self, other;           /* arrays that hold the cell itself, and the other parity */
    uint32_t wrap_seam, wrap_inner; /* arrays read across the wrap: in seam cells, and in others */
    uint32_t store_seam, store_inner; /* arrays written, likewise */
};

INLINE uint32_t passes_per_sweep(bool odd)
{
    return odd ? 4 : 2;
}

/* Reads every site of a parity and writes nothing. */
INLINE struct pass pass_reading(bool padded, bool odd, uint32_t parity)
{
    struct pass pass;
    pass.number = pass.parity = parity;
    pass.padded = padded;
    pass.odd = odd;
    pass.seam = false;
    pass.self = pass.store_seam = pass.store_inner = parity;
    pass.other = 1 - parity;
    pass.wrap_seam = pass.wrap_inner = odd ? pass.self : pass.other;
    return pass;
}

INLINE struct pass pass_numbered(bool padded, bool odd, uint32_t number)
{
    struct pass pass = pass_reading(padded, odd, odd ? number / 2 : number);
    pass.number = number;
    if (odd) {
        pass.seam = number % 2 == 1;
        pass.self = pass.wrap_seam = pass.store_inner =
            pass.seam ? (uint32_t)ARRAY_HELD : pass.parity;
        pass.wrap_inner = pass.store_seam = pass.seam ? pass.parity : (uint32_t)ARRAY_HELD;
    }
    return pass;
}

/* For a GPU thread that only keeps in step with its warp: it must not read a cell that the thread
 * with the right to it is writing. That is all there is to avoid on an even lattice. */
INLINE struct pass pass_for_thread(struct pass pass, bool idle)
{
    pass.self = idle ? pass.other : pass.self;
    return pass;
}

/* The bits of a word that are sites of the lattice. The rest is padding, and may hold anything. */
KERNEL_INLINE word real_sites(const struct layout *layout, const struct pass *pass,
                              const struct edges *edges, uint32_t parity, uint32_t layer)
{
    word real = word_of(ALL_SITES);
    if (!pass->padded)
        return real;
    real = choose(edges->last[X], real >> (WORD_BITS - layout->axis[X].last_sites), real);
    real = choose(both(edges->last[Y], flag_of(pass->odd)), real & ~upper_line_bits(parity, layer),
                  real);
    return choose(both(edges->last[Z], flag_of(layer >= layout->axis[Z].last_sites)), word_of(0),
                  real);
}

KERNEL_INLINE word updated_sites(const struct layout *layout, const struct pass *pass,
                                 const struct edges *edges, uint32_t layer)
{
    word real = real_sites(layout, pass, edges, pass->parity, layer);
    if (!pass->odd)
        return real;
    word seam = choose(edges->last[X], word_of(1U << (layout->axis[X].last_sites - 1)), word_of(0));
    seam = choose(edges->last[Y], ~seam, seam);
    seam =
        choose(both(edges->last[Z], flag_of(layer + 1 == layout->axis[Z].last_sites)), ~seam, seam);
    return real & (pass->seam ? seam : ~seam);
}

/* The way from a cell to another: `step` cells on in `array`, unless it takes the detour. That goes
 * `face_step` cells on in `face_array`, or in `inner_array` if it also ends in an inner cell.
 */
struct reach {
    uint32_t array, face_array, inner_array;
    int32_t step, face_step;
    flag at_face, ends_inside;
};

KERNEL_INLINE struct reach reach_here(uint32_t array)
{
    struct reach reach = {array, array, array, 0, 0, flag_of(false), flag_of(false)};
    return reach;
}

KERNEL_INLINE struct reach reach_previous(const struct layout *layout, const struct pass *pass,
                                          const struct edges *edges, int axis)
{
    struct reach reach = reach_here(pass->other);
    reach.step = -layout->axis[axis].step;
    reach.at_face = edges->first[axis];
    reach.face_step = layout->axis[axis].span;
    reach.face_array = reach.inner_array = pass->wrap_seam;
    return reach;
}

KERNEL_INLINE struct reach reach_next(const struct layout *layout, const struct pass *pass,
                                      const struct edges *edges, int axis)
{
    struct reach reach = reach_here(pass->other);
    reach.step = layout->axis[axis].step;
    reach.at_face = edges->last[axis];
    reach.face_step = -layout->axis[axis].span;
    reach.face_array = pass->wrap_seam;
    reach.inner_array = pass->wrap_inner;
    flag stays_on_seam = either(edges->last[(axis + 1) % AXES], edges->last[(axis + 2) % AXES]);
    reach.ends_inside = both(flag_of(pass->odd && layout->axis[axis].cells > 1), opposite(stays_on_seam));
    return reach;
}

KERNEL_INLINE struct reach reach_store(const struct pass *pass, const struct edges *edges)
{
    struct reach reach = reach_here(pass->store_inner);
    reach.at_face = both(flag_of(pass->odd), is_seam_cell(edges));
    reach.face_array = reach.inner_array = pass->store_seam;
    return reach;
}

#ifndef WORD_IS_VECTOR
KERNEL_INLINE uint32_t reached_array(struct reach reach)
{
    return !reach.at_face ? reach.array : reach.ends_inside ? reach.inner_array : reach.face_array;
}

KERNEL_INLINE int32_t reached_step(struct reach reach)
{
    return reach.at_face ? reach.face_step : reach.step;
}

KERNEL_INLINE uint32_t reached_tid(struct reach reach, uint32_t tid)
{
    return tid + (uint32_t)reached_step(reach);
}
#endif

/* Along y, one neighbour is in the cell's other line and one is outside the cell. */
enum { X_PREVIOUS, X_NEXT, Y_INSIDE, Y_OUTSIDE, Z_PREVIOUS, Z_NEXT };

#endif
