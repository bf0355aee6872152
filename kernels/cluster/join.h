/* The third stage of a step: joining open pieces along the bonds that cross the tiles' faces. */
#ifndef ISING_CLUSTER_JOIN_H
#define ISING_CLUSTER_JOIN_H

#include "cluster/forest.h"

/* The sites of one face that have a bond across it. */
struct crossings {
    uint32_t count;
    uint16_t sites[WORD_BITS * (TILE_Y > TILE_Z ? TILE_Y : TILE_Z) + LIST_SLACK];
};

KERNEL_INLINE struct forest forest_of_pieces(const struct cluster_memory *memory)
{
    struct forest forest = {memory->pieces, memory->plan->n_pieces, IN_LATTICE};
    return forest;
}

KERNEL_INLINE uint32_t piece_at(const struct cluster_memory *memory, const struct tile *tile,
                                uint32_t site)
{
    const struct line line = tile_line(tile, site / WORD_BITS);
    const uint32_t nth =
        marks_before(memory->marks[line_index(memory->layout, line)], site % WORD_BITS);
    return piece_index(memory, tile, tile_labels(memory, tile, nth + 1)[nth]);
}

/* The tile's low face along `axis`, and the high face of the tile before it. */
KERNEL_INLINE void join_face(const struct cluster_memory *memory, uint32_t number, uint32_t axis,
                             struct crossings *list)
{
    const struct tile tile = tile_numbered(memory, number);
    const struct tile far = tile_numbered(memory, memory->tiles[number].previous[axis]);
    const uint32_t across = axis == X   ? (far.extent[X] - 1) * STEP_X
                            : axis == Y ? (far.extent[Y] - 1) * STEP_Y
                                        : (far.extent[Z] - 1) * STEP_Z;
    if (is_first_thread())
        list->count = 0;
    wait_for_block();
    SHARED_FOR(i, axis == X   ? TILE_Y * tile.extent[Z]
                  : axis == Y ? tile.extent[Z]
                              : tile.extent[Y]) {
        const uint32_t n = axis == Y ? i * TILE_Y : i;
        if (tile_has_line(&tile, n)) {
            uint32_t bonds =
                memory->bonds[line_index(memory->layout, tile_line(&tile, n))].back[axis];
            bonds &= axis == X ? 1 : ALL_SITES;
            list_bits(list->sites, add_to(&list->count, count_bits(bonds)), WORD_BITS * n, bonds);
        }
    }
    wait_for_block();
    const struct forest pieces = forest_of_pieces(memory);
    SHARED_FOR(i, list->count) {
        const uint32_t a = piece_at(memory, &tile, list->sites[i]);
        const uint32_t b = piece_at(memory, &far, list->sites[i] + across);
        join(pieces, find_root(pieces, a), find_root(pieces, b));
    }
}

#endif
