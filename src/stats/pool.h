/* The chains of many files, sorted into points and disorder samples. */
#ifndef ISING_STATS_POOL_H
#define ISING_STATS_POOL_H

#include "output/reader.h"

struct point {
    int side;
    double T, beta, h, random_field, negative_bonds;
    unsigned series; /* what all of its chains measured */
    size_t n_chains; /* those with measurements or, if there are none, all */
    size_t n_samples;
    size_t n_joint_samples; /* with those of the point's other parts: see pool.points */
    const char *path;       /* of a file that holds some of its chains */
    /* Sets of chains that are independent of each other, given the disorder: single chains or,
     * where overlaps tie the replicas together, all those of a run. */
    size_t n_units;
    uint64_t n_measurements; /* over all chains */
    uint64_t samples_hash;   /* equal where two points have the same disorder samples */
};

/* Where a chain belongs. `sample` counts through the whole pool, `joint_sample` through all parts
 * of the point, and `unit` within its own. */
struct member {
    uint32_t point, sample, joint_sample, unit;
};

struct pool_file {
    const char *path;
    struct reader *reader; /* a run in progress stays open, so that it reads the same twice */
    uint64_t chains_hash;
    uint64_t first, count; /* the measurements that are not discarded */
    uint64_t measure_every;
    double settling_sweeps; /* before the first of them; INFINITY after a start from a file */
    enum ising_update update;
    uint64_t exchange_every, flip_every;
    size_t n_rungs;   /* of a tempering ladder, and ... */
    double hottest_T; /* ... its top; zeros without tempering */
    bool has_cold_start;
    size_t n_chains;
    struct member *members;
};

struct pool {
    bool is_quench;
    size_t n_files, n_points, n_samples;
    struct pool_file *files;
    /* Sorted by L, model, h and T. A point comes in parts, one for each way in which its chains
     * were moved and measured: those of one part say nothing of how well the others mix. */
    struct point *points;
    uint32_t *sample_chains; /* how many chains with measurements each sample has */
};

struct pool_request {
    const char *const *paths; /* must outlive the pool */
    size_t n_paths;
    uint64_t discard;  /* sweeps after thermalisation whose measurements are left out */
    bool names_shards; /* say on stderr which shards are missing and which runs unfinished */
};

/* Refuses a chain that is present twice, and quenches beside equilibrium runs. */
struct pool *pool_open(struct pool_request request);
void pool_close(struct pool *pool);

/* A reader for one of the files, to be handed back to pool_release. */
struct reader *pool_acquire(const struct pool_file *file);
void pool_release(const struct pool_file *file, struct reader *reader);

/* Measurements [first, first + count) of one chain, counted from the first that is kept. */
struct piece {
    size_t chain;
    uint64_t first;
    size_t count;
    const union ising_value *of[SERIES_COUNT]; /* NULL for a series that is not read */
    bool has_flips;
    /* With flips and overlaps, the FIELD_SERIES of the chain that overlaps are taken with. */
    const union ising_value *partner[SERIES_COUNT];
};

#define FIELD_SERIES (SERIES_BIT(SERIES_MAGNETIZATION) | SERIES_BIT(SERIES_FIELD_ALIGNMENT))

/* Streams the file's series that `series` names. A chain's pieces come in order; the chains whose
 * pieces alternate are consecutive, and at most `band` many. */
void pool_scan(const struct pool_file *file, unsigned series, size_t band,
               void (*visit)(void *context, const struct piece *piece), void *context);

/* -sum (h + h_i) s_i, at measurement k. */
static inline double series_field_energy(const union ising_value *const of[SERIES_COUNT], size_t k,
                                         const struct point *point)
{
    double energy = -point->h * (double)of[SERIES_MAGNETIZATION][k].total;
    if (of[SERIES_FIELD_ALIGNMENT])
        energy -= point->random_field * (double)of[SERIES_FIELD_ALIGNMENT][k].total;
    return energy;
}

/* H of measurement k of a piece. */
static inline double piece_energy(const struct piece *piece, size_t k, const struct point *point)
{
    return (double)piece->of[SERIES_BOND_ENERGY][k].total +
           series_field_energy(piece->of, k, point);
}

static inline bool point_has_disorder(const struct point *point)
{
    return point->random_field != 0 || point->negative_bonds != 0;
}

/* Without any field, turning all spins over costs nothing, and the sign of m means nothing. */
static inline bool point_has_field(const struct point *point)
{
    return point->h != 0 || point->random_field != 0;
}

/* Negative, zero or positive, in the order of pool.points. */
int point_compare(const struct point *a, const struct point *b);

/* "L = 16, T = 4.5", and the rest of the model where it is not zero. */
struct point_name {
    char text[200];
};
struct point_name point_name(const struct point *point);

#endif
