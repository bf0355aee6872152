/* Opens a run in progress, as far as it is intact. A part that is missing or damaged is named on
 * stderr and dropped, with all that depends on it, and the run stands at the last state before. */
#ifndef ISING_STORE_UNFINISHED_H
#define ISING_STORE_UNFINISHED_H

#include "store/source.h"

/* The run of that output, or NULL if it has no readable checkpoint or is already merged. Its parts
 * are there, in their right sizes. */
struct reader *unfinished_open(const char *path);
/* The same for a run whose checkpoint was set aside. */
struct reader *unfinished_open_aside(const char *path, const char *checkpoint);

/* For going on from a run, finished or not: verifies the checksums of its states, and of its
 * records for at most that many seconds. Damage in an output file fails. */
void unfinished_verify(struct reader *reader, double most_seconds);

/* For reading a run: verifies its numbers, or its lattices too, and shows also the records that
 * reach beyond its last good state. False if nothing is left. */
bool unfinished_show_intact(struct reader *reader, bool with_lattices);

#endif
