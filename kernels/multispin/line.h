/* A lattice between sweeps, read by coordinates. A *line* is the up to 32 sites along x that one
 * cell has at one y and z; bit i of its word is the site at x = 32 * column + i. */
#ifndef ISING_LINE_H
#define ISING_LINE_H

#include "multispin/cell.h"

/* One chain's words, or any pair of arrays that is laid out like them. */
struct signs {
    const struct layout *layout;
    struct storage storage;
    const uint32_t *words;
};

struct line {
    uint32_t column, y, z;
};

INLINE uint32_t sites_in_column(const struct layout *layout, uint32_t column)
{
    return column + 1 == layout->axis[X].cells ? layout->axis[X].last_sites : (uint32_t)WORD_BITS;
}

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
    const struct axis *along = &signs.layout->axis[axis];
    struct line next = line;
    if (axis == X) {
        uint32_t top = sites_in_column(signs.layout, line.column) - 1;
        next.column = line.column + 1 == along->cells ? 0 : line.column + 1;
        return select_bits(1U << top, read_line(signs, next) << top, read_line(signs, line) >> 1);
    }
    uint32_t *coordinate = axis == Y ? &next.y : &next.z;
    *coordinate = *coordinate + 1 == along->sites ? 0 : *coordinate + 1;
    return read_line(signs, next);
}

#endif
