/* The tiles of a cluster step cover the lattice once, and each has memory of its own. */
#include <stdlib.h>

#include "audit/subject.h"
#include "cluster/tile.h"

static const uint32_t true_size[AXES] = {32, 16, 16};

/* What the tiles so far have taken. */
struct taken {
    uint64_t sites, face_sites;
};

static bool check_line(const struct subject *subject, const struct tile *tile,
                       const uint32_t corner[AXES], uint32_t n)
{
    const uint32_t side = subject->side, columns = subject->extent[X];
    const struct line line = {corner[X] / 32, corner[Y] + n % 16, corner[Z] + n / 16},
                      got = tile_line(tile, n);
    if (tile_has_line(tile, n) != (line.y < side && line.z < side) || got.column != line.column ||
        got.y != line.y || got.z != line.z)
        return FAULT(subject, "wrong tile: line %u of the one at (%u, %u, %u) is misplaced", n,
                     corner[X], corner[Y], corner[Z]);
    for (int axis = 0; axis < AXES && tile_has_line(tile, n); axis++) {
        uint64_t column = axis == X ? ring_step(line.column, 1, columns) : line.column;
        uint64_t y = axis == Y ? ring_step(line.y, 1, side) : line.y,
                 z = axis == Z ? ring_step(line.z, 1, side) : line.z;
        if (line_index(&subject->layout, line_next(&subject->layout, line, axis)) !=
            (z * columns + column) * side + y)
            return FAULT(subject,
                         "not the periodic neighbour: along axis %d of the line at (%u, %u, %u)",
                         axis, corner[X], line.y, line.z);
    }
    return true;
}

static bool check_tile(const struct subject *subject, const struct cluster_memory *memory,
                       uint32_t number, struct taken *taken)
{
    const struct tile *tile = &memory->tiles[number];
    uint32_t corner[AXES], sites = 1, inner = 1;
    for (uint32_t axis = 0, step = 1; axis < AXES; axis++) {
        const uint32_t count = divide_up(subject->side, true_size[axis]),
                       at = number / step % count;
        corner[axis] = at * true_size[axis];
        const uint32_t extent = least(true_size[axis], subject->side - corner[axis]);
        if (tile->extent[axis] != extent ||
            tile->previous[axis] != number + (ring_step(at, -1, count) - at) * step)
            return FAULT(subject,
                         "wrong tile: number %u has another extent or neighbour along axis %u",
                         number, axis);
        sites *= extent;
        inner *= extent > 2 ? extent - 2 : 0;
        step *= count;
    }
    const uint64_t last_piece = taken->face_sites + sites - inner;
    if (tile->sites_before != taken->sites || FIRST_OPEN + sites - inner > MOST_LABELS ||
        piece_index(memory, tile, FIRST_OPEN + sites - inner - 1) != last_piece)
        return FAULT(subject, "overlap: tile %u has labels or pieces that are not its own", number);
    *taken = (struct taken){taken->sites + sites, last_piece};
    for (uint32_t n = 0; n < TILE_LINES; n++)
        if (!check_line(subject, tile, corner, n))
            return false;
    return true;
}

static bool check_plan(const struct subject *subject, const struct cluster_plan *plan,
                       struct taken taken)
{
    const uint64_t side = subject->side, lines = subject->extent[X] * side * side,
                   pieces = 1 + taken.face_sites;
    const struct {
        uint64_t start, count, size;
    } arrays[] = {
        {0, lines, sizeof(struct line_bonds)},
        {plan->marks, lines, sizeof(struct line_marks)},
        {plan->pieces, pieces, sizeof(uint32_t)},
        {plan->counts, plan->n_tiles, sizeof(struct tile_counts)},
        {plan->labels, taken.sites, sizeof(uint16_t)},
        {plan->piece_coins, pieces, sizeof(bool)},
        {plan->bytes, 0, sizeof(struct line_bonds)},
    };
    if (taken.sites != side * side * side || plan->n_pieces != pieces)
        return FAULT(subject, "wrong tile: %u of them do not cover the lattice, or their pieces",
                     plan->n_tiles);
    for (size_t i = 1; i < sizeof arrays / sizeof arrays[0]; i++)
        if (arrays[i].start < arrays[i - 1].start + arrays[i - 1].count * arrays[i - 1].size ||
            arrays[i].start % arrays[i].size)
            return FAULT(subject, "overlap: array %zu of a cluster step is out of place", i);
    return true;
}

bool check_tiles(const struct subject *subject)
{
    const struct cluster_plan plan = cluster_plan_of(&subject->layout);
    struct tile *tiles = calloc(plan.n_tiles, sizeof *tiles);
    if (!tiles)
        return refuse(subject->verdict, OUT_OF_MEMORY);
    list_tiles(&subject->layout, tiles);
    const struct cluster_memory memory = {.plan = &plan, .tiles = tiles};
    struct taken taken = {0, 0};
    bool is_sound = true;
    for (uint32_t number = 0; number < plan.n_tiles && is_sound; number++)
        is_sound = check_tile(subject, &memory, number, &taken);
    free(tiles);
    return is_sound && check_plan(subject, &plan, taken);
}
