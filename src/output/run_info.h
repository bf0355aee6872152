/* Everything about a run of one size but its bulk data. Its file holds all of this. */
#ifndef ISING_OUTPUT_RUN_INFO_H
#define ISING_OUTPUT_RUN_INFO_H

#include "observables/table.h"
#include "schedule.h"
#include "system/parameters.h"

/* A set of parameters is a mask of these. */
#define PARAMETER_BIT(id) (1U << (id))
/* In place of first_chain: an empty share of format 1 does not say where it lies. */
#define UNKNOWN_CHAIN SIZE_MAX

enum run_state {
    RUN_UNFINISHED, /* what there is so far is read */
    RUN_FINISHED,
    RUN_BEING_REPLACED, /* the old file is read; a run with --overwrite has not finished */
};

/* It owns all that it points to. */
struct run_info {
    char *path;
    enum run_state state;
    char *flaw; /* NULL, unless it was opened as it is: "has no dataset spins", say */

    uint64_t id;  /* drawn for each file, and shared by the parts that it is merged from */
    char *config; /* as the text of a config file */
    char *build, *hardware;
    int trajectory_version;
    double flips_per_ns, run_seconds; /* of the last command that advanced it */

    int side;
    uint64_t seed, disorder_seed; /* the second is 0 without disorder */
    enum ising_update update;
    enum ising_start start;
    uint64_t exchange_every, cluster_every, flip_every; /* 0 for none; see run_chain_flips */
    bool flips_by_chain; /* each chain has its default, and they differ */
    char *protocol;
    bool is_equilibrium;         /* if not, its measurements must not be averaged over time */
    uint64_t thermalize, sweeps; /* as asked for */
    uint64_t sweeps_done;        /* thermalisation included; final lattices are of this sweep */
    bool has_final_spins;        /* a finished run always has */
    unsigned series;             /* the set of SERIES_BIT()s that it holds */
    struct schedule measurements, snapshots; /* those that it holds */

    uint32_t shard, n_shards;       /* 0 and 1 for a whole run */
    size_t n_run_chains;            /* of the whole run, over all shards */
    size_t first_chain, share_size; /* its share of those, which may be empty */
    size_t n_chains;                /* of a run in waves, those that have got furthest */
    struct ising_chain *chains;
    /* So many consecutive chains are a ladder, and so many consecutive ladders a ring: see ising.h.
     * Both are 1 unless the chains swap, or measure overlaps. */
    size_t rungs, ring_ladders;
    unsigned varied;           /* the parameters that take several values in the whole run */
    struct ising_chain common; /* has the others */

    /* The distinct disorders, ordered by their parameters and then by sample. None without any. */
    size_t n_disorders;
    uint32_t *disorder_of, *chain_with; /* each chain's; and a chain that has each */
};

void run_info_free(struct run_info *info);

static inline uint64_t run_total_sweeps(const struct run_info *info)
{
    return info->thermalize + info->sweeps;
}

/* A chain's own start, and its sweeps between whole-lattice flips: defaults go chain by chain. */
static inline enum ising_start run_chain_start(const struct run_info *info,
                                               const struct ising_chain *chain)
{
    return chain_start(&(struct ising_spec){.start = info->start}, chain);
}

static inline uint64_t run_chain_flips(const struct run_info *info, const struct ising_chain *chain)
{
    return info->flips_by_chain
               ? ising_flip_interval(&(struct ising_spec){.system.L = info->side}, chain)
               : info->flip_every;
}

/* The parameters of disorder that any chain of the whole run has. */
unsigned run_disorder(const struct run_info *info);
/* Lists the disorders of its chains. */
void run_info_index_disorder(struct run_info *info);
/* Ends it at so many chains and sweeps, and sets what follows from that. */
void run_info_cut(struct run_info *info, size_t n_chains, uint64_t sweeps_done);

/* For free(): "T = 4.5, h = 0, ", for a set of parameters less beta, in 12 digits or all. */
char *chain_text(const struct ising_chain *chain, unsigned set, bool is_exact);

#endif
