/* Which thread takes which cells. None of it changes a result, and `ising audit` checks that every
 * shape that can be chosen here covers each cell once. */
#ifndef ISING_LAUNCH_H
#define ISING_LAUNCH_H

#include "layout.h"

/* ---- The main GPU kernel */

enum { BLOCK_X = 32, BLOCK_Y = 4, BLOCK_Z = 4 };
enum { WARP_THREADS = 32, BLOCK_THREADS = BLOCK_X * BLOCK_Y * BLOCK_Z };
enum { BLOCK_WARPS = BLOCK_THREADS / WARP_THREADS };

/* A thread *climbs* through up to this many cells along z, to share the cost of setting out. */
enum { MAX_CLIMB = 16 };

/* Each chain's climbs are numbered, and dealt out to whole warps. */
struct shape {
    uint32_t climb;  /* cells in a full climb */
    uint32_t climbs; /* in a chain */
    uint32_t warps;  /* that a chain takes */
    bool seam;       /* only the seam cells, in climbs of one */
};

INLINE struct shape shape_of_climbs(const struct layout *layout, uint32_t climb)
{
    uint32_t climbs =
        layout->axis[X].cells * layout->axis[Y].cells * divide_up(layout->axis[Z].cells, climb);
    struct shape shape = {climb, climbs, divide_up(climbs, WARP_THREADS), false};
    return shape;
}

INLINE struct shape shape_of_seam(const struct layout *layout)
{
    struct shape shape = {1, seam_cells(layout), divide_up(seam_cells(layout), WARP_THREADS), true};
    return shape;
}

/* The cells from `start` up to, and without, z = `end`. A spare thread's is empty. */
struct climb {
    struct place start;
    uint32_t end;
};

INLINE struct climb climb_numbered(const struct layout *layout, struct shape shape, uint32_t number)
{
    struct climb climb;
    climb.start = shape.seam ? seam_place_numbered(layout, number) : place_numbered(layout, number);
    climb.start.along[Z] *= shape.climb;
    climb.end = climb.start.along[Z] + shape.climb;
    if (climb.end > layout->axis[Z].cells)
        climb.end = layout->axis[Z].cells;
    if (number >= shape.climbs)
        climb.end = 0;
    return climb;
}

/* Block b takes the batch's warps from block_boundary(b) to block_boundary(b + 1). */
INLINE uint32_t block_boundary(uint32_t warps, uint32_t block, uint32_t blocks)
{
    uint32_t extra = warps % blocks;
    return warps / blocks * block + (block < extra ? block : extra);
}

/* The climb that finishes a pass soonest, by a count of instructions. */
static inline struct shape fastest_shape(const struct layout *layout, uint32_t chains,
                                         uint32_t blocks)
{
    const double setting_out = 0.3, waiting = 0.6; /* in units of a cell's arithmetic */
    const uint32_t schedulers = 4;
    struct shape best = shape_of_climbs(layout, 1);
    double best_time = 0;
    for (uint32_t climb = 1; climb <= MAX_CLIMB && climb <= layout->axis[Z].cells; climb++) {
        struct shape shape = shape_of_climbs(layout, climb);
        uint32_t turns = divide_up(divide_up(shape.warps * chains, blocks), schedulers);
        /* A scheduler that is down to one or two warps has nothing to do while they load. */
        uint32_t last = (turns - 1) % (BLOCK_WARPS / schedulers) + 1;
        double time = turns * (climb + setting_out) + climb * waiting / (last * last);
        if (climb == 1 || time < best_time) {
            best = shape;
            best_time = time;
        }
    }
    return best;
}

/* ---- The resident GPU kernel: a cluster of blocks holds a chain, with one cell for each thread */

enum { MAX_CLUSTER_BLOCKS = 16 };

INLINE uint32_t resident_block_cells(const struct layout *layout, uint32_t blocks)
{
    return divide_up(layout->cells, blocks * WARP_THREADS) * WARP_THREADS;
}

/* ---- The CPU: a team of threads shares a chain */

/* Member m takes the cells from team_boundary(m) to team_boundary(m + 1). */
INLINE uint32_t team_boundary(const struct layout *layout, uint32_t member, uint32_t members)
{
    if (member == members)
        return layout->cells;
    return block_boundary(layout->cells / MAX_LANES, member, members) * MAX_LANES;
}

/* Each member needs a whole slab of cells, so that only those beside it touch its cells, and enough
 * work to be worth the waiting. */
INLINE uint32_t largest_team(const struct layout *layout)
{
    const uint32_t fewest_vectors = 16;
    uint32_t slab = divide_up((uint32_t)layout->axis[Z].step, MAX_LANES);
    uint32_t members = layout->cells / MAX_LANES / (slab > fewest_vectors ? slab : fewest_vectors);
    return members > 0 ? members : 1;
}

#endif
