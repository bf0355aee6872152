#include "cluster/tile.h"

/* The sites that lie on no face of their tile, among so many along an axis. */
static uint64_t inner_sites(uint32_t sites, int axis)
{
    uint32_t size = tile_size(axis), rest = sites % size;
    return sites / size * (size - 2) + (rest > 2 ? rest - 2 : 0);
}

struct cluster_plan cluster_plan_of(const struct layout *layout)
{
    const struct axis *axes = layout->axis;
    size_t lines = (size_t)axes[X].cells * axes[Y].sites * axes[Z].sites;
    size_t sites = (size_t)layout_sites(layout), inner = 1;
    struct cluster_plan plan = {.n_tiles = 1};
    for (int axis = 0; axis < AXES; axis++) {
        plan.n_tiles *= divide_up(axes[axis].sites, tile_size(axis));
        inner *= inner_sites(axes[axis].sites, axis);
    }
    plan.n_pieces = (uint32_t)(1 + sites - inner);
    plan.marks = lines * sizeof(struct line_bonds);
    plan.pieces = plan.marks + lines * sizeof(struct line_marks);
    plan.counts = plan.pieces + plan.n_pieces * sizeof(uint32_t);
    plan.labels = plan.counts + plan.n_tiles * sizeof(struct tile_counts);
    plan.piece_coins = plan.labels + sites * sizeof(uint16_t);
    const size_t cache_line = 128;
    plan.bytes = divide_up(plan.piece_coins + plan.n_pieces, cache_line) * cache_line;
    return plan;
}

void list_tiles(const struct layout *layout, struct tile *tiles)
{
    uint64_t sites_before = 0, inner_before = 0;
    for (uint32_t number = 0, count = cluster_plan_of(layout).n_tiles; number < count; number++) {
        struct tile *tile = &tiles[number];
        uint32_t corner[AXES], step = 1;
        uint64_t sites = 1, inner = 1;
        for (int axis = 0; axis < AXES; axis++) {
            uint32_t extent = layout->axis[axis].sites, along = divide_up(extent, tile_size(axis));
            corner[axis] = number / step % along * tile_size(axis);
            sites *= tile->extent[axis] = least(tile_size(axis), extent - corner[axis]);
            inner *= inner_sites(tile->extent[axis], axis);
            tile->previous[axis] = number - step + (corner[axis] == 0 ? along * step : 0);
            step *= along;
        }
        tile->corner = (struct line){corner[X] / WORD_BITS, corner[Y], corner[Z]};
        tile->sites_before = sites_before;
        tile->face_sites_before = (uint32_t)(sites_before - inner_before);
        sites_before += sites;
        inner_before += inner;
    }
}
