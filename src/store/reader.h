/* Reads a run by its output path, be it one finished file or the parts of a run in progress.
 *
 * Whatever is read has passed its checksum. A file that is damaged, foreign or of a newer format
 * fails with the path and the cause; a run in progress is read as far as it is intact. The reading
 * functions may be called from several threads at once, on one reader too: each decompresses in its
 * caller's thread, so a parallel loop over blocks uses all cores. */
#ifndef ISING_STORE_READER_H
#define ISING_STORE_READER_H

#include "store/run_info.h"

/* Chains [chain, chain + n_chains) at measurements [first, first + count). */
struct block {
    size_t chain, n_chains;
    uint64_t first;
    size_t count;
};

struct reader;

/* Of a run in progress, these verify the numbers, or the lattices too, before anything is read. */
struct reader *reader_open(const char *path);
struct reader *reader_open_with_lattices(const char *path);
/* For comparing: a dataset that is missing, or has another shape than the config gives it, is no
 * failure but run_info.flaw. Read no bulk data from a run that has a flaw or is unfinished. */
struct reader *reader_open_as_is(const char *path);
/* Closes its files until the next read, so that thousands of readers can wait side by side. */
void reader_rest(struct reader *reader);
void reader_close(struct reader *reader);
/* Lasts until reader_close. */
const struct run_info *reader_info(const struct reader *reader);

/* The shape (n_chains, count) of one stored chunk, at most 1 MiB. Any block can be read, but only
 * blocks whose corners lie on multiples of this shape, or on the ends, decompress nothing twice.
 * Tiles may be visited in any order at the same speed. */
struct block reader_tile(const struct reader *reader);

/* values[c * block.count + k] is measurement block.first + k of chain block.chain + c, or
 * as many values as the series has along an axis of its own. */
void reader_series(struct reader *reader, enum series series, struct block block,
                   union ising_value *values);

/* Lattices of n_chains chains from `chain` on, each of packed_bytes(L) (see packed.h), one after
 * the other. Tiny lattices share a chunk, so read them reader_lattice_run() chains at a time. */
#define FINAL_SPINS UINT64_MAX /* in place of a snapshot's index */
void reader_spins(struct reader *reader, uint64_t snapshot, size_t chain, size_t n_chains,
                  uint8_t *packed);
size_t reader_lattice_run(const struct reader *reader);

/* The disorder of run_info.samples[row], packed. There are field signs where disorder.random_field
 * is not 0, and bonds where disorder.negative_bonds is not 0. */
void reader_field_signs(struct reader *reader, size_t row, uint8_t *packed);
void reader_bonds(struct reader *reader, size_t row, int axis, uint8_t *packed);

#endif
