/* The bulk datasets of a run, called arrays here, and how they are cut into chunks.
 *
 * The first axis (chains, or disorder samples) is cut into bands. The second, where it counts
 * measurements, snapshots or bond directions, is cut into columns. A large lattice is cut along z
 * into slabs. The cuts depend on the job's size and chains but not on its length, so a chunk that
 * was written once is right for every later part, extension and merged file. */
#ifndef ISING_STORE_LAYOUT_H
#define ISING_STORE_LAYOUT_H

#include "store/run_info.h"

/* An enum series is also the enum array of that series. */
enum array {
    ARRAY_SPINS = SERIES_COUNT,
    ARRAY_FINAL_SPINS,
    ARRAY_LADDER_STATE,
    CHAIN_ARRAYS, /* those above have a row for each chain; the rest follow from the config */
    ARRAY_FIELD_SIGNS = CHAIN_ARRAYS,
    ARRAY_BONDS,
    ARRAY_SWEEP,
    ARRAY_SNAPSHOT_SWEEP,
    ARRAY_COUNT
};

enum element { ELEMENT_INT64, ELEMENT_REAL, ELEMENT_SIGN };

#define MAX_RANK 5
#define BOND_AXES 3
#define LADDER_FIELDS (sizeof(struct ising_ladder_state) / sizeof(int64_t))

struct array_shape {
    bool is_present;
    const char *name, *meaning;
    enum element element;
    bool has_columns;
    int rank;
    const char *axes[MAX_RANK]; /* the names of their scales; NULL in an array that is a scale */
    uint64_t extent[MAX_RANK], chunk[MAX_RANK];
};

struct layout {
    int side;
    size_t band;  /* chains to a chunk: a multiple or a divisor of the job's group */
    size_t width; /* measurements to a chunk of a series: a power of two */
    struct array_shape of[ARRAY_COUNT];
};

struct chunk_place {
    enum array array;
    uint64_t band, column, slab;
};

struct layout layout_of(const struct run_info *info);

uint64_t shape_bands(const struct array_shape *shape);
uint64_t shape_columns(const struct array_shape *shape); /* 1 if it has none */
uint64_t shape_slabs(const struct array_shape *shape);   /* likewise */
/* The rows of a band, which are fewer in the last. */
size_t shape_band_rows(const struct array_shape *shape, uint64_t band);

size_t shape_chunk_elements(const struct array_shape *shape);
/* In memory a chunk is full-sized, edge chunks too: 8 bytes to a number, or 1 bit to a sign. */
size_t shape_chunk_bytes(const struct array_shape *shape);
void shape_chunk_corner(const struct array_shape *shape, struct chunk_place place,
                        uint64_t corner[MAX_RANK]);

/* An estimate of a run's size on disk, for series as noisy as at the critical point. */
double layout_disk_bytes(const struct layout *layout);

#endif
