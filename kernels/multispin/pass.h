/* A sweep is a few *passes*. Each updates the sites of one colour, no two of which are neighbours,
 * so they can all be updated at once.
 *
 * At even L the colours are the two parities: the checkerboard.
 *
 * At odd L the sites at 0 and L - 1 are neighbours of equal parity, so each parity has two colours.
 * The *seam sites*, with one or three coordinates equal to L - 1, come second. Across the wrap a
 * pass then reads the very parity that it writes. So that no thread reads a word that another is
 * writing, seam cells go through a third array, and what is not needed is left there too:
 *
 *     pass over parity p    reads its cell,  across the wrap in a cell     and writes a cell
 *                           from             of the seam    further in     of the seam  further in
 *     even L                p                1 - p          1 - p          p            p
 *     odd L, inner sites    p                p              (HELD)         HELD         p
 *     odd L, seam sites     HELD             HELD           p              p            (HELD)
 *
 * In brackets are words of no use: no site of that colour has such a neighbour, or such a cell. */
#ifndef ISING_PASS_H
#define ISING_PASS_H

#include "multispin/cell.h"

struct pass {
    uint32_t number; /* within the sweep */
    uint32_t parity;
    bool padded, odd; /* of the lattice, where the compiler can see them */
    bool seam;        /* it updates the seam sites */
    /* Arrays: `other` has the other parity, and the rest are the columns of the table above. */
    uint32_t self, other;
    uint32_t wrap_seam, wrap_inner;
    uint32_t store_seam, store_inner;
};

INLINE uint32_t passes_per_sweep(bool odd)
{
    return odd ? 4 : 2;
}

/* For measuring: it reads every site of a parity, and writes nothing. */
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
        const uint32_t held = ARRAY_HELD;
        pass.self = pass.wrap_seam = pass.store_inner = pass.seam ? held : pass.parity;
        pass.wrap_inner = pass.store_seam = pass.seam ? pass.parity : held;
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

KERNEL_INLINE word real_sites(const struct layout *layout, const struct pass *pass,
                              const struct edges *edges, uint32_t parity, uint32_t layer)
{
    return pass->padded ? sites_within(layout, pass->odd, edges, parity, layer)
                        : word_of(ALL_SITES);
}

/* The bits of a word that have the pass's colour. */
KERNEL_INLINE word updated_sites(const struct layout *layout, const struct pass *pass,
                                 const struct edges *edges, uint32_t layer)
{
    word real = real_sites(layout, pass, edges, pass->parity, layer);
    if (!pass->odd)
        return real;
    /* Each coordinate that is L - 1 moves a site into the seam, or out of it again. */
    word last_x = word_of(1U << (layout->axis[X].last_sites - 1));
    word seam = choose(edges->last[X], last_x, word_of(0));
    seam = choose(edges->last[Y], ~seam, seam); /* that cell has only the line y = L - 1 */
    flag last_z = both(edges->last[Z], flag_of(layer + 1 == layout->axis[Z].last_sites));
    seam = choose(last_z, ~seam, seam);
    return real & (pass->seam ? seam : ~seam);
}

#endif
