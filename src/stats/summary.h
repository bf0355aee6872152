/* Averages with errors, a row per point: `ising summary` and the table that closes a run. */
#ifndef ISING_STATS_SUMMARY_H
#define ISING_STATS_SUMMARY_H

#include <stddef.h>

/* Prints to stdout what `ising summary PATH...` would, without remarks on the shards that are not
 * among the paths. */
void summary_print_closing(const char *const *paths, size_t n_paths);

#endif
