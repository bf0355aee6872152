/* Joining the rows of the parts of a point (see pool.points). */
#ifndef ISING_STATS_MERGE_H
#define ISING_STATS_MERGE_H

#include "stats/table.h"

/* Whether some point comes more than once. Its rows then need their deviations. */
bool merge_is_needed(const struct pool *pool);

/* Takes over a row for each point of the pool. Each observable gets the weights that make its error
 * least, which is then no larger than that of any part; the row gets the worst status. */
struct table merge_rows(struct row *rows, size_t count);

#endif
