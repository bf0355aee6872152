/* An HDF5 file of a run's arrays: an output, a part or a saved state. A part has the same datasets
 * as an output, with only some of their chunks. Chunks may be read or written from any thread. */
#ifndef ISING_STORE_ARRAY_FILE_H
#define ISING_STORE_ARRAY_FILE_H

#include "store/chunk.h"
#include "store/h5.h"

struct array_file {
    struct h5_file h5;
    struct layout layout;
    hid_t datasets[ARRAY_COUNT]; /* 0 until first used */
    bool is_native[ARRAY_COUNT]; /* false where another program has stored it in its own way */
    int descriptor;              /* of a new file, for flushing it */
    uint64_t bytes_written;      /* in chunks */
};

/* A new file under a temporary name. It ends in array_file_publish. */
struct array_file *array_file_create(const char *temporary_path, const struct layout *layout);
/* Waits until the chunks so far are on the disk. */
void array_file_flush(struct array_file *file);
/* Closes it, waits for the disk and renames it. Returns its size. */
uint64_t array_file_publish(struct array_file *file, const char *path);

/* Takes over a file that is open for reading. */
struct array_file *array_file_adopt(struct h5_file h5, const struct layout *layout);
void array_file_close(struct array_file *file);

/* The dataset, created or opened if need be. The caller holds the HDF5 lock. */
hid_t array_file_dataset(struct array_file *file, enum array array);

/* A dataset of that shape in any new file, for chunks from chunk_encode. The caller holds the lock.
 */
hid_t array_create_dataset(const struct h5_file *h5, const struct array_shape *shape);

/* NULL if every array is there with the layout's extents; otherwise, for free(), what is wrong. */
char *array_file_flaw(struct array_file *file);

void array_file_write_stored(struct array_file *file, struct chunk_place place,
                             struct stored_chunk chunk);
void array_file_write(struct array_file *file, struct chunk_place place, const void *values);
/* All slabs of a band of lattices, from a packed lattice for each of its rows. */
void array_file_write_lattices(struct array_file *file, struct chunk_place place,
                               const uint8_t *packed);

/* The bytes as stored, unchecked; none if they cannot be found, or the dataset is not native. */
struct stored_chunk array_file_read_stored(struct array_file *file, struct chunk_place place);
/* The slow way, through HDF5's own filters, which reads any dataset and fails on damage. */
void array_file_read_filtered(struct array_file *file, struct chunk_place place, void *values);

#endif
