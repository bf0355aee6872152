/* Everything about a stored run but its bulk data. */
#ifndef ISING_STORE_RUN_INFO_H
#define ISING_STORE_RUN_INFO_H

#include "config/plan.h"

enum run_state {
    RUN_FINISHED,
    RUN_UNFINISHED,     /* what there is so far is read */
    RUN_BEING_REPLACED, /* the old file is read; a run with --overwrite has not finished */
};

struct disorder {
    double random_field, negative_bonds;
    uint64_t seed;
};

struct run_info {
    const char *path;
    enum run_state state;
    const char *flaw; /* NULL but from reader_open_as_is: "has no dataset spins", say */

    struct job job;     /* from the stored config, job.config, and the file's share */
    const char *config; /* the same as the text of a config file */
    uint64_t id;        /* drawn for each file, and shared by the parts that it is merged from */
    const char *build, *hardware;
    int trajectory_version;
    double flips_per_ns, run_seconds; /* of the last command that advanced it */

    int side;
    uint64_t seed;
    enum ising_update update;
    struct disorder disorder;
    uint64_t thermalize, sweeps; /* as asked for */
    uint64_t sweeps_done;        /* thermalisation included; final lattices are of this sweep */
    uint64_t exchange_every;     /* 0 without tempering */
    bool is_quench;
    bool has_final_spins; /* a finished run always has */
    unsigned series;      /* the set of SERIES_BIT()s that it holds */

    uint32_t shard, n_shards; /* 0 and 1 for a whole run */
    uint64_t n_run_chains;    /* of the whole run, over all shards */
    /* 0 in an empty shard. An unfinished run in waves shows the chains that have got furthest. */
    size_t n_chains;
    struct ising_chain *chains;
    size_t n_samples;  /* disorder samples stored; 0 without disorder */
    uint32_t *samples; /* their indices, ascending */

    struct schedule measurements, snapshots; /* those that it holds */
};

/* A job before its first sweep, with a new id. Its chains have no keys yet, and it has no path,
 * config text, build or hardware. */
struct run_info run_info_create(const struct job *job);
/* The same at no cost, for estimates: it lists no chains or samples, and n_samples is a bound. */
struct run_info run_info_outline(const struct job *job);
/* Frees the chains and samples: the rest is borrowed. */
void run_info_free(struct run_info *info);

void run_info_draw_disorder(const struct run_info *info, size_t row, enum ising_signs which,
                            uint8_t *packed);

/* Sets these two fields and those that follow from them. */
void run_info_set_progress(struct run_info *info, size_t n_chains, uint64_t sweeps_done);

/* How many events of a schedule are stored with the state at that sweep. A quench that is saved at
 * sweep 0 has not yet measured its start. */
uint64_t events_stored(const struct schedule *schedule, uint64_t sweep);

/* This program's version and build, as files record it. */
const char *build_name(void);

uint64_t random_word(void);

#endif
