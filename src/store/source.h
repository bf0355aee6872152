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

    /* The rest is guarded by the HDF5 lock. The first chain's state stays open in files[0], since
     * a writer soon deletes it; part i of the others takes its turn in files[1 + i % OPEN_PARTS].
     */
    const struct part *state;
    bool is_pinned; /* then reader_rest leaves files[0] open */
    struct array_file *files[1 + OPEN_PARTS];
    const struct part *held[1 + OPEN_PARTS];
    const struct part *last_found;
};

/* With the header of an output or of a checkpoint, and as yet no parts. */
struct reader *source_create(const char *path, const struct h5_file *described_by,
                             bool is_checkpoint);
void source_close_parts(struct reader *reader);

/* The file at the path, whatever run may be in progress beside it. Its flaw is not yet a failure.
 */
struct reader *source_open_output(const char *path);
/* Returns the reader, or fails if it has a flaw. */
struct reader *source_require_sound(struct reader *reader);

/* For free(). */
char *source_part_path(const struct reader *reader, const struct part *part);
/* NULL if it is missing or damaged. The caller holds the HDF5 lock while it uses the file. */
struct array_file *source_try_part(struct reader *reader, const struct part *part);
/* Whether the run has finished since its checkpoint was written. */
bool source_is_merged(const struct reader *reader);

struct columns {
    uint64_t first, end;
};
/* Those of which a part holds chunks. */
struct columns source_part_columns(const struct reader *reader, const struct part *part,
                                   enum array array);

/* Any chunk that the parts hold, also of chains that header.info does not show. */
void source_read(struct reader *reader, struct chunk_place place, void *values);
/* The same as stored, with its checksum verified. */
struct stored_chunk source_read_stored(struct reader *reader, struct chunk_place place);

/* Lattices of any array of signs; the arguments are as for reader_spins. */
void source_read_lattices(struct reader *reader, enum array array, uint64_t column, size_t row,
                          size_t n_rows, uint8_t *packed);
/* A block of any array of numbers. One without columns has a count of 1. */
void source_read_numbers(struct reader *reader, enum array array, struct block block, void *values);

#endif
