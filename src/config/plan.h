/* From a config to work. A job is what goes into one file: the chains of one size, or one shard's
 * share of them.
 *
 * A size's chains are ordered by (T, h, sample, replica), the last running fastest, or under
 * tempering by (h, sample, replica, T). So each group (a chain; a ladder; all replicas where
 * overlaps are measured) is contiguous, and all groups are equally large. A shard is a contiguous
 * range of whole groups, and the shards of a size follow one another in the order of K. */
#ifndef ISING_PLAN_H
#define ISING_PLAN_H

#include "config/config.h"
#include "config/schedule.h"

#define MAX_SHARDS 100000

struct shard {
    uint32_t index, count; /* K and N */
};
#define WHOLE_RUN ((struct shard){0, 0}) /* no --shard */

/* Reads the argument of --shard, "K/N". */
bool shard_parse(const char *text, struct shard *shard, struct error *error);

/* A plain value that owns nothing; it lasts as long as its config. */
struct job {
    const struct config *config;
    const struct size_config *size;
    struct shard shard;
    size_t run_chains;  /* of this size, in all shards together */
    size_t first_chain; /* the job's chain i is the size's chain first_chain + i */
    size_t n_chains;    /* 0 for an empty share */
    size_t group_chains;
    unsigned series;       /* a mask of SERIES_BIT()s */
    uint64_t total_sweeps; /* thermalize + sweeps */
    struct schedule measurements, snapshots;
};

/* `size` is one of config->sizes. Shares are balanced by sites over all sizes of the config. This
 * is only the plan for a new sweep: a shard's file says which chains it holds. */
struct job plan_job(const struct config *config, const struct size_config *size,
                    struct shard shard);

/* For free(): config->output_file, with "_L64" before its extension where the config has several
 * sizes, and then "_shard3of8". */
char *job_output_path(const struct job *job);
/* Whether `path` is what job_output_path gives for some shard of this job's size, and which. */
bool job_is_shard_path(const struct job *job, const char *path, struct shard *shard);

struct chain_identity {
    size_t index; /* among the size's chains, in all shards together */
    double T, beta, h;
    uint32_t sample, replica;
};
/* What chain i < n_chains of the job is. */
struct chain_identity job_chain(const struct job *job, size_t i);

/* A hash of the seed and of what chain i is: two chains with one key are one chain. `start_hash` is
 * hash_bytes(0, packed, packed_bytes(L)) of its start lattice under START_FILE, and else 0. */
uint64_t job_chain_key(const struct job *job, size_t i, uint64_t start_hash);

/* Fills chains[0 .. count) with the job's chains from `first` on, as one batch. `first` and `count`
 * are multiples of group_chains. start_hashes[0 .. count) is NULL unless START_FILE. */
void job_batch_chains(const struct job *job, size_t first, size_t count,
                      const uint64_t *start_hashes, struct chain *chains);

/* The spec for such a batch. The caller sets max_measurements and resolves BACKEND_AUTO. */
struct batch_spec job_batch_spec(const struct job *job, const struct chain *chains, size_t count);

/* What job_differences may overlook, as a mask. */
enum overlook {
    OVERLOOK_NOTHING = 0,
    OVERLOOK_SWEEPS = 1,     /* one is the other made longer */
    OVERLOOK_SHARD = 2,      /* they hold different shares of the chains */
    OVERLOOK_START_PATH = 4, /* both start from files, under different names */
};

/* NULL if the two jobs give the same data. Otherwise, for free(), each key that differs with a's
 * value and then b's: "model.T (4.5 against 4.6), run.seed (7 against 8)". The back end, threads,
 * time limit, checkpoint interval, output name and other sizes never count. */
char *job_differences(const struct job *a, const struct job *b, unsigned overlook);

#endif
