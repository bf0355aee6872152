/* How well parallel tempering mixed while the measurements were taken. */
#ifndef ISING_STATS_LADDER_H
#define ISING_STATS_LADDER_H

#include "stats/table.h"

/* Sets swap_rate and round_trips in the row of each point that was tempered, and STATUS_UNMIXED in
 * all rows of ladders that lattices did not travel. Lowers missed_share where they did. */
void ladder_report(const struct pool *pool, struct row *rows);

#endif
