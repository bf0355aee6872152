/* lattice.start = FILE: a run that begins with the final lattices, and the disorder, of another. */
#ifndef ISING_RUN_START_H
#define ISING_RUN_START_H

#include "config/plan.h"
#include "output/reader.h"

/* Refuses all but a finished run with the disorder that its config draws. `output` is the path that
 * the new run will write. Any reader is the caller's to close. */
bool start_open(const char *path, const char *output, struct reader **source, struct error *error);

/* Refuses unless the source has the size of the run, and a chain for each of its chains. */
bool start_check(struct reader *source, const struct run_info *info, struct error *error);
/* Refuses if the file is still there, and now has other lattices or disorder than the run got. */
bool start_check_unchanged(const struct job *job, const struct run_info *saved,
                           struct error *error);

/* Whether it has chains whose first lattices are still to come from the file. */
bool start_is_needed(const struct job *job, const struct reader *saved);
/* Saves the disorder, and the lattices as the state at sweep 0, so that the run does not need the
 * source again. Sets the keys, which depend on the lattices. */
void start_import(struct reader *source, const struct job *job, struct run_info *info,
                  struct store *store, struct workers *workers);

#endif
