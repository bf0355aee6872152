/* A chunk as HDF5's stock filters store it, made and read without HDF5, so that many threads can
 * do it at once. Reading is also quicker on one: twice for numbers, and 100 times for signs.
 *
 * Numbers pass through shuffle, deflate and Fletcher-32. Signs pass through scale-offset, which
 * leaves one bit each, then deflate and Fletcher-32. There deflate only stores, for the sake of its
 * Adler-32: to Fletcher-32, 16 spins up and 16 zeroed bits are the same. */
#ifndef ISING_STORE_CHUNK_H
#define ISING_STORE_CHUNK_H

#include "store/shape.h"

#define NUMBER_DEFLATE_LEVEL 1
#define SIGN_DEFLATE_LEVEL 0

struct stored_chunk {
    uint8_t *bytes; /* for free() */
    size_t size;
};

/* `values` has shape_chunk_bytes(shape) bytes. */
struct stored_chunk chunk_encode(const struct shape *shape, const void *values);

/* Whether its checksums hold. */
bool chunk_is_intact(const struct shape *shape, struct stored_chunk chunk);

/* False if the chunk is damaged, or is not as chunk_encode makes them. */
bool chunk_decode(const struct shape *shape, struct stored_chunk chunk, void *values);

#endif
