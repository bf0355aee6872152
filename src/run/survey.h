/* What a run command finds at its output paths, and what it will therefore do. Whatever would harm
 * or misuse existing data is refused here, before anything is changed. */
#ifndef ISING_RUN_SURVEY_H
#define ISING_RUN_SURVEY_H

#include "store/source.h"

struct run_options {
    const char *config_path, *output;
    const char **sets;
    size_t n_sets;
    struct shard shard;
    bool overwrite, dry_run, quiet;
};

enum action {
    ACTION_START,  /* from sweep 0, replacing whatever is there */
    ACTION_RESUME, /* from `saved`: an unfinished run, or a finished one that is extended */
    ACTION_KEEP,   /* it is finished */
};

/* The output of one size. */
struct target {
    struct job job;
    char *path;
    struct folder folder; /* locked if it was there, unless this is a dry run */
    struct file_identity output;
    bool *siblings;     /* from siblings_list; NULL without --shard */
    bool is_taken_back; /* `saved` had been set aside */
    enum action action;
    struct reader *saved; /* NULL for ACTION_START */
};

struct survey {
    const struct run_options *options;
    char *typed_config;
    struct config *config; /* with its seed, and with any disorder that it inherits */
    char *shown_config;    /* its text, but without a seed that was only just drawn */
    bool has_drawn_seed;
    struct reader *start; /* the file of lattice.start, if a size starts from it */
    size_t n_targets;
    struct target *targets;
};

/* Unless it is a dry run, this verifies what is saved. */
struct survey survey_take(const struct run_options *options);
void survey_free(struct survey *survey);

/* Whether it has chains whose first lattices are still to come from survey.start. */
bool target_needs_start(const struct target *target);

/* Locks the targets that have work to do, marks the outputs that will be replaced, and clears away
 * what is left beside the finished ones. */
void survey_claim(struct survey *survey);

#endif
