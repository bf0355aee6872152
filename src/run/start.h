/* lattice.start = FILE: a run that begins with the final lattices of another. */
#ifndef ISING_RUN_START_H
#define ISING_RUN_START_H

#include "store/source.h"

/* Fails unless the file is a finished run. `output` is the path that the new run will write. */
struct reader *start_open(const char *path, const char *output);

/* Fails unless the source has the size of the run, and a chain for each of its chains. */
void start_check(const struct reader *source, const struct run_info *info);

/* Saves the lattices as the run's state at sweep 0, so that it never needs the source again, and
 * sets the keys, which depend on them. The folder is locked. */
void start_import(struct reader *source, const struct folder *folder, struct run_info *info);

#endif
