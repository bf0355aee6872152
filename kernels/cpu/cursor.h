/* The places of the cells in a vector, as it moves through a range. */
#ifndef ISING_CPU_CURSOR_H
#define ISING_CPU_CURSOR_H

#include "multispin/cell.h"

/* Each lane's 32-bit tally is emptied whenever tid reaches a multiple of this. */
enum { TALLY_CELLS = 1 << 20 };

struct cursor {
    word along[AXES];
    struct place stride; /* place_numbered(the number of lanes) */
};

KERNEL_INLINE void cursor_advance(const struct layout *layout, struct cursor *cursor)
{
    UNROLLED_FOR(axis, AXES)
        cursor->along[axis] += cursor->stride.along[axis];
    UNROLLED_FOR(axis, Z) {
        word cells = word_of(layout->axis[axis].cells), *along = &cursor->along[axis];
        flag inside = is_below(along[0], cells);
        along[0] = choose(inside, along[0], along[0] - cells);
        along[1] = choose(inside, along[1], along[1] + 1);
    }
}

#endif
