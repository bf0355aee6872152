/* Reads a run by its output path, be it one finished file or the parts of a run in progress.
 *
 * Whatever is read has passed its checksum. A file that is damaged, foreign or of a newer format,
 * and a missing part, fail through fail() with the path and the cause. The reading functions may
 * be called from several threads at once, on one reader too: each decompresses in its caller's
 * thread, so a parallel loop over blocks uses all cores. */
#ifndef ISING_STORE_READER_H
#define ISING_STORE_READER_H

#include "batch.h"

enum run_state {
    RUN_FINISHED,
    RUN_UNFINISHED,     /* what there is so far is read */
    RUN_BEING_REPLACED, /* the old file is read; a run with --overwrite has not finished */
};

struct chain_label {
    double T, beta, h; /* T = INFINITY at beta = 0, and the reverse */
    uint32_t sample, replica;
    uint64_t key;   /* equal keys mean the same chain */
    uint64_t index; /* its place among the chains of the whole run, over all shards */
};

/* When measurements or snapshots were taken: time k = 0 .. count-1 is axis_sweep(axis, k). */
struct sweep_axis {
    uint64_t count;
    uint64_t first, every;  /* if evenly spaced */
    const uint64_t *listed; /* in a quench; otherwise NULL */
};

static inline uint64_t axis_sweep(const struct sweep_axis *axis, uint64_t k)
{
    return axis->listed ? axis->listed[k] : axis->first + k * axis->every;
}

/* Everything about a run but its bulk data. */
struct run_info {
    const char *path;
    enum run_state state;
    const char *config; /* resolved, for this size, as the text of a config file */
    const char *build;
    int trajectory_version;

    int side;
    uint64_t seed;
    enum update update;
    struct disorder disorder;
    uint64_t thermalize, sweeps; /* as asked for */
    uint64_t sweeps_done;        /* thermalisation included; final lattices are of this sweep */
    uint64_t exchange_every;     /* 0 without tempering */
    bool is_quench;              /* then it has a correlation */
    unsigned series;             /* the set of SERIES_BIT()s that it holds */

    uint32_t shard, n_shards; /* 0 and 1 for a whole run */
    uint64_t n_run_chains;    /* of the whole run, over all shards */
    /* 0 in an empty shard. An unfinished run in waves shows the chains that have got furthest. */
    size_t n_chains;
    const struct chain_label *chains;
    size_t n_samples;        /* disorder samples stored; 0 without disorder */
    const uint32_t *samples; /* their indices, ascending */

    struct sweep_axis measurements, snapshots;
};

/* Chains [chain, chain + n_chains) at measurements [first, first + count). */
struct block {
    size_t chain, n_chains;
    uint64_t first;
    size_t count;
};

struct reader;

struct reader *reader_open(const char *path);
void reader_close(struct reader *reader);
/* Lasts until reader_close. */
const struct run_info *reader_info(const struct reader *reader);

/* The shape (n_chains, count) of one stored chunk, at most 1 MiB. Any block can be read, but only
 * blocks whose corners lie on multiples of this shape, or on the ends, decompress nothing twice.
 * Tiles may be visited in any order at the same speed. */
struct block reader_tile(const struct reader *reader);

/* values[c * block.count + k] is measurement block.first + k of chain block.chain + c. */
void reader_series(struct reader *reader, enum series series, struct block block,
                   union measurement *values);
/* sums[(c * block.count + k) * (L/2 + 1) + r], as batch_correlation gave them. Quenches only. */
void reader_correlation(struct reader *reader, struct block block, int64_t *sums);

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
