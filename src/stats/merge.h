/* Joining the rows of the parts of a point (see pool.points). */
#ifndef ISING_STATS_MERGE_H
#define ISING_STATS_MERGE_H

#include "stats/table.h"

/* Takes over a row for each point of the pool, with its deviations if it is a part. Each observable
 * gets the weights that make its error least, which is then no larger than that of any part; the
 * row gets the worst status. */
struct table merge_rows(struct row *rows, size_t count);

#endif
