/* Where each site of a periodic lattice lies in memory. Every index formula is in this
 * folder, for host and device alike, and `ising audit` checks them all (see docs/method.md).
 *
 * A site's parity is that of x + y + z, and each parity has an array of its own. A *cell* is a box
 * of 32 x 2 x 4 sites. It has four words in each array, one per *layer* of z; bit x of a word is
 * whichever of the two lines has the array's parity there. Cells at the high faces may be padded.
 */
#ifndef ISING_LAYOUT_H
#define ISING_LAYOUT_H

#include "portable.h"

enum { X, Y, Z, AXES };
enum { WORD_BITS = 32, CELL_LINES = 2, LAYERS = 4 };

/* The arrays of one chain. Only an odd lattice has the third: see pass.h. */
enum { ARRAY_EVEN, ARRAY_ODD, ARRAY_HELD };

struct axis {
    uint32_t sites;      /* the real extent */
    uint32_t cells;      /* the padded extent */
    uint32_t last_sites; /* real sites along the last cell */
    int32_t step;        /* from a cell's tid to the next one's along this axis */
    int32_t span;        /* from the first cell's tid to the last one's */
    uint64_t reciprocal; /* 2^32 / cells, rounded up */
};

struct layout {
    struct axis axis[AXES];
    uint32_t cells;
    bool odd; /* the wrap joins sites of the same parity */
};

INLINE struct axis axis_make(uint32_t sites, uint32_t cell_sites, uint32_t step)
{
    struct axis axis;
    axis.sites = sites;
    axis.cells = divide_up(sites, cell_sites);
    axis.last_sites = sites - (axis.cells - 1) * cell_sites;
    axis.step = (int32_t)step;
    axis.span = (int32_t)((axis.cells - 1) * step);
    axis.reciprocal = UINT32_MAX / axis.cells + (uint64_t)1;
    return axis;
}

/* number / axis->cells, without the slow division; exact while number * cells < 2^32. */
INLINE uint32_t axis_laps(const struct axis *axis, uint32_t number)
{
    return (uint32_t)(number * axis->reciprocal >> 32);
}

/* The three extents are all even or all odd. */
INLINE struct layout layout_of_box(uint32_t nx, uint32_t ny, uint32_t nz)
{
    struct layout layout;
    layout.axis[X] = axis_make(nx, WORD_BITS, 1);
    layout.axis[Y] = axis_make(ny, CELL_LINES, layout.axis[X].cells);
    layout.axis[Z] = axis_make(nz, LAYERS, layout.axis[X].cells * layout.axis[Y].cells);
    layout.cells = layout.axis[X].cells * layout.axis[Y].cells * layout.axis[Z].cells;
    layout.odd = nx % 2 == 1;
    return layout;
}

INLINE struct layout layout_of_cube(int side)
{
    return layout_of_box((uint32_t)side, (uint32_t)side, (uint32_t)side);
}

INLINE bool layout_is_padded(const struct layout *layout)
{
    return layout->axis[X].last_sites != WORD_BITS || layout->axis[Y].last_sites != CELL_LINES ||
           layout->axis[Z].last_sites != LAYERS;
}

INLINE int64_t layout_sites(const struct layout *layout)
{
    return (int64_t)layout->axis[X].sites * layout->axis[Y].sites * layout->axis[Z].sites;
}

INLINE uint32_t layout_arrays(const struct layout *layout)
{
    return layout->odd ? 3 : 2;
}

/* A cell, counted in cells along each axis. */
struct place {
    uint32_t along[AXES];
};

/* THE tid formula. It names a cell within its chain, whatever the launch: it is the cell's index in
 * each array, and it picks the cell's random stream. */
INLINE uint32_t place_tid(const struct layout *layout, struct place place)
{
    return place.along[Z] * (uint32_t)layout->axis[Z].step +
           place.along[Y] * (uint32_t)layout->axis[Y].step + place.along[X];
}

/* The cell that comes `number`-th when x runs fastest and z slowest. */
INLINE struct place place_numbered(const struct layout *layout, uint32_t number)
{
    uint32_t line = axis_laps(&layout->axis[X], number);
    struct place place;
    place.along[X] = number - line * layout->axis[X].cells;
    place.along[Z] = axis_laps(&layout->axis[Y], line);
    place.along[Y] = line - place.along[Z] * layout->axis[Y].cells;
    return place;
}

/* *Seam cells* are those that are last along some axis. */
INLINE uint32_t seam_cells(const struct layout *layout)
{
    return layout->cells -
           (layout->axis[X].cells - 1) * (layout->axis[Y].cells - 1) * (layout->axis[Z].cells - 1);
}

/* The seam cells in turn: the z face, what is left of the y face, what is left of the x face. */
INLINE struct place seam_place_numbered(const struct layout *layout, uint32_t number)
{
    uint32_t nx = layout->axis[X].cells, ny = layout->axis[Y].cells, nz = layout->axis[Z].cells;
    uint32_t z_face = nx * ny, two_faces = z_face + nx * (nz - 1);
    bool on_z = number < z_face, on_x = number >= two_faces;
    uint32_t within = number - (on_z ? 0 : on_x ? two_faces : z_face), width = on_x ? ny - 1 : nx;
    uint32_t slow = within / width, fast = within % width;
    struct place place = {{on_x ? nx - 1 : fast,
                           on_z   ? slow
                           : on_x ? fast
                                  : ny - 1,
                           on_z ? nz - 1 : slow}};
    return place;
}

/* A *line* is the up to 32 sites along x that one cell has at one y and z. Bit i of its word is the
 * site at x = 32 * column + i. */
struct line {
    uint32_t column, y, z;
};

INLINE uint32_t sites_in_column(const struct layout *layout, uint32_t column)
{
    return column + 1 == layout->axis[X].cells ? layout->axis[X].last_sites : (uint32_t)WORD_BITS;
}

/* The line's neighbour one step up an axis, round the periodic wrap. */
INLINE struct line line_next(const struct layout *layout, struct line line, uint32_t axis)
{
    struct line next = {line.column + (axis == X), line.y + (axis == Y), line.z + (axis == Z)};
    next.column = next.column == layout->axis[X].cells ? 0 : next.column;
    next.y = next.y == layout->axis[Y].sites ? 0 : next.y;
    next.z = next.z == layout->axis[Z].sites ? 0 : next.z;
    return next;
}

/* The bits of a word whose sites lie in the upper of the cell's two lines, the one with odd y. */
INLINE uint32_t upper_line_bits(uint32_t parity, uint32_t layer)
{
    return (parity + layer) % 2 ? 0x55555555U : 0xAAAAAAAAU;
}

/* The arrays of one disorder sample, in which a set bit is a negative sign. */
enum { NEIGHBOURS = 6, FIELD_ARRAYS = 2, BOND_ARRAYS = 2 * NEIGHBOURS };

INLINE uint32_t bond_array(uint32_t parity, uint32_t neighbour)
{
    return FIELD_ARRAYS + parity * NEIGHBOURS + neighbour;
}

/* How a back end orders the words of an array: a GPU thread wants the four words of its cell side
 * by side, and a CPU vector wants one layer of many cells. */
struct storage {
    uint32_t cell_step, layer_step, array_words;
};

INLINE struct storage storage_by_cell(const struct layout *layout)
{
    struct storage storage = {LAYERS, 1, LAYERS * layout->cells};
    return storage;
}

/* The same order, counted in whole cells. */
INLINE uint32_t cell_index(uint32_t cells, uint32_t array, uint32_t tid)
{
    return array * cells + tid;
}

enum { MAX_LANES = 16 };

/* Spare lanes of the last vector stand for cells past the end; room is left for all they reach. */
INLINE struct storage storage_by_layer(const struct layout *layout)
{
    uint32_t spare = layout->cells % MAX_LANES ? (uint32_t)layout->axis[Z].step : 0;
    uint32_t cells = (divide_up(layout->cells + spare, MAX_LANES) + 1) * MAX_LANES;
    struct storage storage = {1, cells, LAYERS * cells};
    return storage;
}

INLINE size_t word_index(struct storage storage, uint32_t array, uint32_t tid, uint32_t layer)
{
    CHECK_INDEX(tid, storage.array_words / LAYERS);
    CHECK_INDEX(layer, LAYERS);
    return (size_t)array * storage.array_words + (size_t)tid * storage.cell_step +
           (size_t)layer * storage.layer_step;
}

#endif
