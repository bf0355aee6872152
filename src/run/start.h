/* lattice.start = FILE: a run that begins with the final lattices of another. */
#ifndef ISING_RUN_START_H
#define ISING_RUN_START_H

#include "store/source.h"

/* Fails unless the file is a finished run with the disorder that its config draws. `output` is the
 * path that the new run will write. */
struct reader *start_open(const char *path, const char *output);

/* Fails unless the source has the size of the run, and a chain for each of its chains. */
void start_check(const struct reader *source, const struct run_info *info);

/* Whether the file is still there, and now has other lattices or disorder than a saved run got. */
bool start_has_changed(const char *path, const struct run_info *saved, const char *output);

/* The first chain that has no state to go on from, or else the number of chains. */
size_t start_first_lacking(const struct reader *saved);

/* Saves the lattices as the state at sweep 0, so that the run does not need the source again, and
 * sets the keys, which depend on them. `saved` is NULL, or a run that has lost that state. The
 * folder is locked. */
void start_import(struct reader *source, const struct folder *folder, struct run_info *info,
                  const struct reader *saved);

#endif
