/* Reads a run by its output path, be it one finished file or the parts of a run in progress.
 *
 * Whatever is read has passed its checksum. A file that is damaged or of a newer format fails with
 * the path and the cause; a run in progress is read as far as it is intact. Several threads may
 * read at once, from one reader too, so a parallel loop over blocks uses all cores. */
#ifndef ISING_OUTPUT_READER_H
#define ISING_OUTPUT_READER_H

#include "output/arrays.h"
#include "store/store.h"

struct reader {
    struct run_info info;
    struct folder folder;
    struct store store;
    bool is_checkpoint;
};

/* Of a run in progress, what will be read is verified first. */
enum reading {
    READ_SERIES,
    READ_ALL,
    READ_ALL_OF_NEWEST, /* where a run is replacing a file, that run */
    /* For comparing: a dataset that is missing or misshapen is no failure but run_info.flaw. Read
     * no bulk data from a run that has a flaw or is unfinished. */
    READ_AS_IS,
};

/* NULL if the path has no run, or one that has saved nothing. */
struct reader *reader_open(const char *path, enum reading reading, struct error *error);
/* The file at the path, whatever run may be in progress beside it. It may have a flaw. */
struct reader *reader_open_output(const char *path);
/* Returns the reader, or fails if it has a flaw. */
struct reader *reader_require_sound(struct reader *reader);
/* The run in progress, at its last state, by that checkpoint or else by its own. NULL if that
 * cannot be read or the run is already merged. Its parts are there, in their right sizes. */
struct reader *reader_open_unfinished(const char *path, const char *checkpoint);
/* For going on from it: see recovery_verify. */
void reader_verify(struct reader *reader, double most_seconds);

/* Closes its files until the next read, so that thousands of readers can wait side by side. */
void reader_rest(struct reader *reader);
void reader_close(struct reader *reader);

static inline const struct run_info *reader_info(const struct reader *reader)
{
    return &reader->info;
}

/* The shape of one stored chunk of a plain series, at most 1 MiB. Any block can be read, but only
 * blocks whose corners lie on multiples of this shape, or on the ends, decompress nothing twice. */
struct block reader_tile(const struct reader *reader);

/* values[c * block.count + k] is measurement block.first + k of chain block.chain + c, or as many
 * values as the series has along an axis of its own. */
void reader_series(struct reader *reader, enum series series, struct block block,
                   union ising_value *values);

#endif
