/* A lattice between sweeps, read by coordinates. */
#ifndef ISING_LINE_H
#define ISING_LINE_H

#include "multispin/cell.h"

/* One chain's words, or any pair of arrays that is laid out like them. */
struct signs {
    const struct layout *layout;
    struct storage storage;
    const uint32_t *words;
};

/* The bits that are sites. A line that is all padding has none. */
INLINE uint32_t line_sites(const struct layout *layout, struct line line)
{
    bool is_real = line.y < layout->axis[Y].sites && line.z < layout->axis[Z].sites;
    return is_real ? ALL_SITES >> (WORD_BITS - sites_in_column(layout, line.column)) : 0;
}

INLINE uint32_t line_tid(const struct layout *layout, struct line line)
{
    struct place place = {{line.column, line.y / CELL_LINES, line.z / LAYERS}};
    return place_tid(layout, place);
}

/* The bits of the line that are in the even array. */
INLINE uint32_t line_even_sites(struct line line)
{
    return upper_line_bits(1 - line.y % CELL_LINES, line.z % LAYERS);
}

/* Its bits of padding may hold anything. */
KERNEL_INLINE uint32_t read_line(struct signs signs, struct line line)
{
    uint32_t tid = line_tid(signs.layout, line), layer = line.z % LAYERS;
    CHECK_INDEX(tid, signs.layout->cells);
    return select_bits(line_even_sites(line),
                       signs.words[word_index(signs.storage, ARRAY_EVEN, tid, layer)],
                       signs.words[word_index(signs.storage, ARRAY_ODD, tid, layer)]);
}

/* For each site of a real line, its neighbour one step up the axis, round the periodic wrap. */
KERNEL_INLINE uint32_t read_next_line(struct signs signs, struct line line, int axis)
{
    uint32_t next = read_line(signs, line_next(signs.layout, line, axis));
    uint32_t top = sites_in_column(signs.layout, line.column) - 1;
    return axis == X ? select_bits(1U << top, next << top, read_line(signs, line) >> 1) : next;
}

#endif
