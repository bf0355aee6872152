/* A Swendsen-Wang step cuts the lattice into *tiles* of 32 x 16 x 16 sites, small enough for a
 * GPU's shared memory or a CPU's cache. Here are their geometry, and every index into a step's
 * memory.
 *
 * Sites are ordered by tile, and within one by (z, y, x); tiles are ordered likewise. A cluster is
 * known by its lowest site in that order, so the tiles' size is part of every trajectory. */
#ifndef ISING_TILE_H
#define ISING_TILE_H

#include "multispin/layout.h"

enum {
    TILE_Y = 16,
    TILE_Z = 16,
    TILE_LINES = TILE_Y * TILE_Z,
    TILE_SITES = WORD_BITS * TILE_LINES
};
enum { TILE_FACE_SITES = TILE_SITES - (WORD_BITS - 2) * (TILE_Y - 2) * (TILE_Z - 2) };

/* From a site's number within its tile to that of the next along each axis. */
enum { STEP_X = 1, STEP_Y = WORD_BITS, STEP_Z = WORD_BITS * TILE_Y };

struct __attribute__((aligned(16))) tile {
    struct line corner;
    uint32_t face_sites_before; /* in all earlier tiles */
    uint64_t sites_before;
    uint32_t extent[AXES];   /* in sites: less than full at the high faces of the lattice */
    uint32_t previous[AXES]; /* the numbers of the tiles across its low faces */
};

INLINE uint32_t tile_size(int axis)
{
    return axis == X ? (uint32_t)WORD_BITS : axis == Y ? (uint32_t)TILE_Y : (uint32_t)TILE_Z;
}

/* Line n of a tile has its sites 32 n to 32 n + 31. */
INLINE bool tile_has_line(const struct tile *tile, uint32_t n)
{
    return n % TILE_Y < tile->extent[Y] && n / TILE_Y < tile->extent[Z];
}

INLINE struct line tile_line(const struct tile *tile, uint32_t n)
{
    struct line line = {tile->corner.column, tile->corner.y + n % TILE_Y,
                        tile->corner.z + n / TILE_Y};
    return line;
}

/* What is drawn for the sites of a line. */
struct __attribute__((aligned(16))) line_bonds {
    uint32_t back[AXES]; /* the active bonds to x - 1, y - 1 and z - 1 */
    uint32_t coins;      /* a cluster turns over if its lowest site's is set */
};

/* Those of line n that stay within its tile. */
INLINE struct line_bonds bonds_within_tile(struct line_bonds bonds, uint32_t n)
{
    bonds.back[X] &= ~1U;
    bonds.back[Y] = n % TILE_Y > 0 ? bonds.back[Y] : 0;
    bonds.back[Z] = n / TILE_Y > 0 ? bonds.back[Z] : 0;
    return bonds;
}

/* Some of a line's sites, and how many such the tile has before the line. */
struct __attribute__((aligned(8))) line_marks {
    uint32_t sites, before;
};

/* A *piece* is the part of a cluster that hangs together within one tile. It is *open* if it has a
 * bond across a face of the tile. A site's *label* says what becomes of it: it stays, it turns, or
 * it goes with the open piece that is so many after FIRST_OPEN in its tile. */
enum { STAYS, TURNS, FIRST_OPEN, MOST_LABELS = FIRST_OPEN + TILE_FACE_SITES };

struct tile_counts {
    uint16_t marked, open;
};

/* The lowest member of any forest. In the lattice's, it and its coin stay 0 from the start. */
enum { GHOST = 0 };

/* Where each array begins in one chain's memory for a step, in bytes. */
struct cluster_plan {
    uint32_t n_tiles, n_pieces; /* there is room for every site on a face to be an open piece */
    size_t marks, pieces, counts, labels, piece_coins, bytes;
};

struct cluster_memory {
    const struct layout *layout;
    const struct cluster_plan *plan;
    const struct tile *tiles;
    struct line_bonds *bonds;
    struct line_marks *marks; /* first the sites tied to the ghost spin, then those with a label */
    uint32_t *pieces;         /* a forest of the ghost and all open pieces */
    struct tile_counts *counts;
    uint16_t *labels; /* of each tile's marked sites, in order */
    bool *piece_coins;
};

INLINE struct cluster_memory cluster_memory_at(const struct layout *layout,
                                               const struct cluster_plan *plan,
                                               const struct tile *tiles, char *start)
{
    struct cluster_memory memory = {layout,
                                    plan,
                                    tiles,
                                    (struct line_bonds *)start,
                                    (struct line_marks *)(start + plan->marks),
                                    (uint32_t *)(start + plan->pieces),
                                    (struct tile_counts *)(start + plan->counts),
                                    (uint16_t *)(start + plan->labels),
                                    (bool *)(start + plan->piece_coins)};
    return memory;
}

INLINE struct tile tile_numbered(const struct cluster_memory *memory, uint32_t number)
{
    CHECK_INDEX(number, memory->plan->n_tiles);
    return memory->tiles[number];
}

/* In `bonds` and `marks`. A tile's lines at one z lie side by side. */
INLINE uint32_t line_index(const struct layout *layout, struct line line)
{
    CHECK_INDEX(line.column, layout->axis[X].cells);
    CHECK_INDEX(line.y, layout->axis[Y].sites);
    CHECK_INDEX(line.z, layout->axis[Z].sites);
    return (line.z * layout->axis[X].cells + line.column) * layout->axis[Y].sites + line.y;
}

INLINE uint16_t *tile_labels(const struct cluster_memory *memory, const struct tile *tile,
                             uint32_t count)
{
    CHECK_INDEX(count, tile->extent[X] * tile->extent[Y] * tile->extent[Z] + 1);
    return memory->labels + tile->sites_before;
}

/* An open piece's place in the lattice's forest, or the ghost's for one that is tied to it. */
INLINE uint32_t piece_index(const struct cluster_memory *memory, const struct tile *tile,
                            uint32_t label)
{
    uint32_t index =
        label == STAYS ? (uint32_t)GHOST : 1 + tile->face_sites_before + label - FIRST_OPEN;
    CHECK_INDEX(index, memory->plan->n_pieces);
    return index;
}

#ifndef __CUDACC__
struct cluster_plan cluster_plan_of(const struct layout *layout);
/* Fills in cluster_plan.n_tiles of them. */
void list_tiles(const struct layout *layout, struct tile *tiles);
#endif

#endif
