/* What an observable is given. Each is a sum over cells, of one function of this. */
#ifndef ISING_OBSERVED_H
#define ISING_OBSERVED_H

#include "ising.h"
#include "multispin/line.h"

/* The cosine and sine of 2 pi x / L in units of 1 / PHASE_UNIT, so that sums are exact integers. */
struct phase {
    int32_t cosine, sine;
};
enum { PHASE_UNIT = 1 << 24 };

enum { CELL_LINE_COUNT = LAYERS * CELL_LINES, MOST_SUMS = 4 };

struct observed_cell {
    struct signs chain, partner; /* whole lattices; the partner's words may be NULL */
    struct place place;
    /* For each line of the cell: its spins, s_i s'_i with the partner, and the bits that count. */
    uint32_t spins[CELL_LINE_COUNT], overlaps[CELL_LINE_COUNT], sites[CELL_LINE_COUNT];
    uint32_t index; /* along the observable's own axis, if it has one */
    const struct phase *wave;
    const struct ising_ladder_state *ladder;
};

INLINE struct line cell_line(struct place place, uint32_t number)
{
    struct line line = {place.along[X], CELL_LINES * place.along[Y] + number % CELL_LINES,
                        LAYERS * place.along[Z] + number / CELL_LINES};
    return line;
}

/* The sum of +1 for each set bit and -1 for each clear one, over `sites`. */
KERNEL_INLINE int32_t sum_signs(uint32_t bits, uint32_t sites)
{
    return 2 * (int32_t)count_bits(bits & sites) - (int32_t)count_bits(sites);
}

#endif
