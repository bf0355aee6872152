/* A roll call of the files that are pooled, so that a part of a sweep never passes for the whole.
 */
#ifndef ISING_STATS_SHARD_ROLL_H
#define ISING_STATS_SHARD_ROLL_H

#include "output/reader.h"

struct shard_roll;

struct shard_roll *shard_roll_create(void);
/* Says on stderr if the run is unfinished. */
void shard_roll_add(struct shard_roll *roll, const struct run_info *info);
/* Says on stderr which shards of each run were not added, and frees the roll. */
void shard_roll_finish(struct shard_roll *roll);

#endif
