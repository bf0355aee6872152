/* A cell's sites of one parity, and which of its bits are sites at all.
 *
 * One layer of a cell, seen from above, with its sites of even (e) and odd (o) parity:
 *
 *     y + 1    o e o e ... e        The even word has an e for each x, from the two lines in turn;
 *     y        e o e o ... o        the odd word has the o's. In the next layer they change places.
 *     bit      0 1 2 3 ... 31
 *
 * So all six neighbours of an e are o's, and one operation on words treats 32 sites alike. */
#ifndef ISING_CELL_H
#define ISING_CELL_H

#include "multispin/layout.h"
#include "multispin/word.h"

struct cell {
    word layer[LAYERS];
};

/* Whether a cell is the first, and the last, along each axis: there the lattice wraps round. */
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

/* The bits of a word whose sites have x, y and z below L. The rest is padding, and may hold
 * anything. `odd` is the layout's, but known to the compiler. */
KERNEL_INLINE word sites_within(const struct layout *layout, bool odd, const struct edges *edges,
                                uint32_t parity, uint32_t layer)
{
    word sites = word_of(ALL_SITES);
    sites = choose(edges->last[X], sites >> (WORD_BITS - layout->axis[X].last_sites), sites);
    flag lacks_upper_line = both(edges->last[Y], flag_of(odd));
    sites = choose(lacks_upper_line, sites & ~upper_line_bits(parity, layer), sites);
    flag lacks_layer = both(edges->last[Z], flag_of(layer >= layout->axis[Z].last_sites));
    return choose(lacks_layer, word_of(0), sites);
}

/* Along y, one neighbour is in the cell's other line and one is outside the cell. */
enum { X_PREVIOUS, X_NEXT, Y_INSIDE, Y_OUTSIDE, Z_PREVIOUS, Z_NEXT };

#endif
