/* The arrays of one run, be they in its output file or in parts. Whatever is read has passed its
 * checksum. Several threads may read at once, and each decompresses for itself. */
#ifndef ISING_STORE_STORE_H
#define ISING_STORE_STORE_H

#include "store/array_file.h"
#include "store/folder.h"
#include "store/parts.h"

enum { OPEN_PARTS = 32 };

struct store {
    struct folder *folder;
    uint64_t id;
    struct catalog catalog;
    struct parts parts;

    /* A file that is being written, and what it has: no checkpoint lists it yet. */
    struct array_file *draft;
    unsigned draft_content;

    /* The rest is guarded by the HDF5 lock. The first chain's state is in files[0], and the other
     * parts take turns in the rest. */
    uint64_t first_state;
    bool is_pinned; /* files[0] stays open, since a writer soon deletes it */
    struct array_file *files[1 + OPEN_PARTS];
    uint64_t numbers[1 + OPEN_PARTS];
    size_t last_found;
};

/* Opens the first chain's state, and keeps it open unless hundreds of stores do so. */
void store_pin(struct store *store);
/* Closes files until the next read, so that thousands of stores can wait side by side. */
void store_rest(struct store *store, bool even_pinned);
void store_free(struct store *store);

/* For free(). */
char *store_part_path(const struct store *store, const struct part *part);
/* NULL if it is missing or damaged. The caller holds the HDF5 lock while it uses the file. */
struct array_file *store_try_part(struct store *store, const struct part *part);
/* Whether the run has finished since its checkpoint was written. */
bool store_is_merged(const struct store *store);
/* On the disk. */
double store_bytes(const struct store *store);

/* The chunk that was read last, for a caller that reads it bit by bit. It begins as zeros. */
struct chunk_cache {
    uint8_t *chunk; /* first, so that a cache can be SCOPED */
    const struct store *store;
    struct place place;
};
/* Any block that the parts hold. `cache` may be NULL. */
void store_read(struct store *store, int array, struct block block, void *values,
                struct chunk_cache *cache);

/* Where a chain of a new file comes from. */
struct source {
    struct store *store;
    size_t chain;
};
/* Writes a whole array from that of the same number in other stores, with a source for each of its
 * chains, and waits for that. Chunks that fit are not decompressed. */
void store_copy(struct array_file *file, int array, const struct source *sources,
                struct workers *workers);

#endif
