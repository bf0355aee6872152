/* A config, checked and with every default filled in. docs/config.md describes the keys. */
#ifndef ISING_CONFIG_H
#define ISING_CONFIG_H

#include "error.h"
#include "system/parameters.h"

#define MAX_LIST_VALUES 10000
#define MAX_CHAINS 10000000                     /* of one size */
#define MAX_MEASUREMENTS UINT64_C(100000000000) /* of one size, over all its chains */
#define MAX_SNAPSHOTS UINT64_C(100000000)       /* likewise */

#define AUTOMATIC UINT64_MAX

/* The parameters but T and beta, which go by size. */
#define FOR_EACH_LIST(id) for (enum parameter_id id = PARAMETER_H; (id) < PARAMETER_COUNT; (id)++)

/* Distinct values, in the order in which they were typed. */
struct values {
    size_t count;
    double *of;
};

/* One lattice size, with its [L=...] section applied. */
struct size_config {
    int side;
    struct values T, beta; /* the same points: one as typed, the other its reciprocal */
    uint64_t thermalize, sweeps;
    uint64_t measure_every; /* 0 in a quench */
    uint64_t replicas;
    uint64_t flips; /* sweeps between them, 0 for none, or AUTOMATIC: see job_flip_interval */
    uint64_t cluster_every; /* 0 for no steps */
};

/* The table in keys.c fills the fields of both. */
struct config {
    struct values sides;
    size_t n_sizes;
    struct size_config *sizes, general; /* the latter as the general sections have it */
    enum ising_start start; /* ISING_DEFAULT_START only where the chains differ: see chain_start */
    char *start_file;       /* NULL unless ISING_GIVEN */

    struct values lists[PARAMETER_COUNT]; /* see FOR_EACH_LIST */
    uint64_t samples, disorder_seed;      /* 1 and 0 without disorder */

    bool has_seed; /* if not, only its text and names are of use before config_set_seed */
    uint64_t seed;
    enum ising_update update;
    uint64_t exchange_every; /* 0 without tempering */
    uint64_t log_times;      /* measurements per decade of a quench; 0 for an ordinary run */
    unsigned observables;    /* the set of series that are asked for */
    enum ising_backend backend;
    uint64_t threads;  /* 0: OpenMP's default */
    double time_limit; /* seconds; 0 for none */

    char *output_file;         /* before the suffixes of sizes and shards: see job_output_path */
    uint64_t snapshot_every;   /* sweeps or, in a quench, measurements; 0 for none */
    double checkpoint_seconds; /* 0 if not given: 60, or longer where that costs over 1% */

    struct values log_sweeps; /* the times of a quench, up to ISING_MAX_SWEEPS */

    const char *name; /* for messages */
    bool is_stored;   /* in an output, by this or an earlier release */
    bool disorder_inherited;
    struct setting *sections[ISING_MAX_L + 1]; /* by side: NULL, or a place for each key */
    size_t listed_values, n_kept;
    void **kept; /* all its memory */
};

#define FOR_EACH_SIZE(it, config)                                                                 \
    for (struct size_config * (it) = (config)->sizes; (it) < (config)->sizes + (config)->n_sizes; \
         (it)++)

/* Reads the text of a file, then applies `--set` arguments ("section.key=value"). `output` is the
 * argument of `-o`, or NULL. Returns NULL with an error that gives `name`, the line, the key and
 * the cause. */
struct config *config_parse_with(const char *text, const char *name, const char *const *sets,
                                 size_t n_sets, const char *output, struct error *error);
/* A stored config. It is read as the release that wrote it did: before there was a key for flips
 * there were none, and a run did not have to measure anything. */
struct config *config_parse(const char *text, const char *name, struct error *error);
void config_free(struct config *config);

/* The config to store and to show, for free(): every size, and every key that has an effect, in one
 * order and one spelling. config_parse gives the same config back. */
char *config_text(const struct config *config);

/* Gives a config without run.seed one that was drawn or read back; model.disorder_seed follows. */
void config_set_seed(struct config *config, uint64_t seed);

/* After either of these, jobs must be made again. The first gives a config the keys that it leaves
 * out and that a saved run may have had otherwise: run.seed, and that size's run.flip_every. */
void config_resume_from(struct config *config, const struct config *stored, int side);
/* For lattice.start = FILE: takes the disorder keys that it leaves out from the source's config or,
 * on resuming, from the run's own. Refuses keys that would give other disorder. */
bool config_inherit_disorder(struct config *config, const struct config *source,
                             struct error *error);

/* Refuses a key that is missing or has no effect, keys in conflict, or too much work. */
bool config_check_rules(const struct config *config, struct error *error);
/* For free(), or NULL: a line for each key that does nothing yet, but would with more sweeps or
 * other sizes. */
char *config_warnings(const struct config *config);

/* For free(): data/<config name>.h5, with each --set value that makes it another run. */
char *config_default_output(const struct config *config);

/* NULL if the config does not have that size. */
struct size_config *config_size(const struct config *config, int side);

/* For free(): the table of keys, for --help. */
char *config_help(void);

#endif
