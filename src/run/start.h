/* lattice.start = FILE: a run that begins with the final lattices, and the disorder, of another. */
#ifndef ISING_RUN_START_H
#define ISING_RUN_START_H

#include "config/plan.h"
#include "output/merge.h"

/* Refuses all but a finished run with the disorder that its config draws. `output` is the path that
 * the new run will write. Any reader is the caller's to close. */
bool start_open(const char *path, const char *output, struct reader **source, struct error *error);

/* Finds a chain of the source for each of the run's, and refuses if there is none. */
bool start_match(struct reader *source, const struct run_info *info, struct sources sources,
                 struct error *error);
/* A chain's key depends on the lattice that it begins with. */
void start_set_keys(const struct job *job, struct ising_chain *chains, size_t count,
                    struct sources sources);

/* Refuses if the file is still there, and now has other lattices or disorder than the run got. */
bool start_check_unchanged(const struct job *job, const struct run_info *saved,
                           struct error *error);

/* The first chain that has no state to go on from, or else the number of chains. */
size_t start_first_lacking(const struct job *job, const struct reader *saved);

/* Whether it has chains whose first lattices are still to come from the file. */
static inline bool start_is_needed(const struct job *job, const struct reader *saved)
{
    return job->config->start == ISING_GIVEN && start_first_lacking(job, saved) < job->n_chains;
}

#endif
