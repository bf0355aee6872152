/* The side of a reader that the program's own writers use: which files a run lies in, and its
 * chunks one by one. */
#ifndef ISING_STORE_SOURCE_H
#define ISING_STORE_SOURCE_H

#include "store/checkpoint.h"
#include "store/reader.h"

enum { OPEN_PARTS = 32 };

struct reader {
    char *path;
    struct folder folder;
    struct header header;
    struct layout layout; /* of what header.info shows */
    struct parts parts;
    bool is_checkpoint;

    /* The rest is guarded by the HDF5 lock. The last part stays open in files[0], since a writer
     * soon deletes it; part i of the others takes its turn in files[1 + i % OPEN_PARTS]. */
    struct array_file *files[1 + OPEN_PARTS];
    const struct part *held[1 + OPEN_PARTS];
    const struct part *last_found;
};

/* The file at the path, whatever run may be in progress beside it. Its flaw is not yet a failure.
 */
struct reader *source_open_output(const char *path);
/* The run in progress for that path, or NULL if there is no checkpoint or it is already merged. */
struct reader *source_open_checkpoint(const char *path);
/* Returns the reader, or fails if it has a flaw. */
struct reader *source_require_sound(struct reader *reader);

/* Any chunk that the parts hold, also of chains that header.info does not show. */
void source_read(struct reader *reader, struct chunk_place place, void *values);
/* The same as stored, with its checksum verified. */
struct stored_chunk source_read_stored(struct reader *reader, struct chunk_place place);

/* Fails if a chunk that the chains have saved is damaged. It gives up after that many seconds. */
void source_verify(struct reader *reader, double most_seconds);

/* Lattices of any array of signs; the arguments are as for reader_spins. */
void source_read_lattices(struct reader *reader, enum array array, uint64_t column, size_t row,
                          size_t n_rows, uint8_t *packed);
/* A block of any array of numbers. One without columns has a count of 1. */
void source_read_numbers(struct reader *reader, enum array array, struct block block, void *values);

#endif
