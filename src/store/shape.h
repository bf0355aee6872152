/* Named arrays, and how they are cut into chunks.
 *
 * An array has an *entry* for each chain and column: one value, or up to three axes of them. Chains
 * are cut into bands, and a large entry into slabs along its first axis. A chunk that spans several
 * columns has whole entries of numbers. The cuts must not depend on the length of the run, so that
 * a chunk that was written once is right for every later part, extension and merged file. */
#ifndef ISING_STORE_SHAPE_H
#define ISING_STORE_SHAPE_H

#include "schedule.h"

#include <stdbool.h>
#include <stddef.h>

enum element { ELEMENT_INT64, ELEMENT_REAL, ELEMENT_SIGN };

/* What kind an array is and, as a mask, what a part holds. Checkpoints store these numbers. */
enum content {
    /* Columns that the sweeps add. A part has the chunks that its sweeps filled. */
    CONTENT_RECORDS = 1,
    /* What is needed to go on. A part also has the chunks of records that are partly empty. */
    CONTENT_STATE = 2,
    CONTENT_OUTPUT = 4, /* the part is the output file; the array is in no other */
    /* Written once and whole, before the sweeps. Its first axis counts what chains share. */
    CONTENT_FIXED = 8,
};

enum { AXIS_CHAINS, AXIS_COLUMNS, AXIS_SLABS, MAX_RANK = 5, MOST_ARRAYS = 64 };

struct axis {
    const char *scale; /* its name; NULL for NO_AXIS, which files leave out */
    uint64_t extent, chunk;
};
#define NO_AXIS ((struct axis){NULL, 1, 1})

struct shape {
    const char *name, *meaning;
    bool is_present;
    enum element element;
    enum content content;
    struct axis axes[MAX_RANK];
    struct schedule times; /* of its columns, if it has records */
};

/* Arrays go by their numbers in this. */
struct catalog {
    struct shape *of; /* for free(); first, so that a catalog can be SCOPED */
    int count;
    const uint32_t *shared_of; /* each chain's place in the fixed arrays */
};

/* Chains [chain, chain + n_chains) in columns [first, first + count). In memory, its entries follow
 * one another chain by chain: 8 bytes to a number, or a bit to a sign as in ising.h. */
struct block {
    size_t chain, n_chains;
    uint64_t first;
    size_t count;
};

/* A chunk, by its first chain, column, and index along the slabs. */
struct place {
    int array;
    uint64_t corner[MAX_RANK];
};

struct block shape_whole(const struct shape *shape); /* empty unless it is present */
struct block shape_tile(const struct shape *shape);  /* that of its first chunk */
size_t shape_entry_values(const struct shape *shape);
size_t shape_entry_bytes(const struct shape *shape);
/* In memory a chunk is full-sized, at the edges too. */
size_t shape_chunk_values(const struct shape *shape);
size_t shape_chunk_bytes(const struct shape *shape);

/* The pieces into which a grid of such tiles cuts a block, column by column. */
uint64_t block_count_pieces(struct block block, struct block tile);
struct block block_piece(struct block block, struct block tile, uint64_t i);
/* Likewise the chunks that it touches. */
uint64_t block_count_chunks(struct block block, const struct shape *shape);
struct place block_chunk(struct block block, const struct catalog *catalog, int array, uint64_t i);
/* Whether it lies in memory just as a chunk does. */
bool block_is_chunk(struct block block, const struct shape *shape);

enum direction { INTO_CHUNK, OUT_OF_CHUNK };
/* Copies what a block and a chunk have in common. A chunk must begin as zeros. */
void block_exchange(const struct shape *shape, struct block block, uint8_t *values,
                    struct place place, uint8_t *chunk, enum direction direction);

#endif
