/* The other shards beside a shard's output. Their files say which chains they hold, and a shard
 * that has none yet takes its share from what they leave. So a sweep keeps the division that it was
 * begun with, whatever would be planned now. */
#ifndef ISING_RUN_SIBLINGS_H
#define ISING_RUN_SIBLINGS_H

#include "store/header.h"

/* For free(): for each shard of the job's size, whether its output or folder is there. Fails if
 * shards of another count are, which would hold some chains twice. */
bool *siblings_list(const struct job *job);

/* What shard `index` of the job has saved, for header_free; false if nothing. */
bool siblings_read(const struct job *job, uint32_t index, struct header *header);

/* Changes the planned share of a job to the one that fits among its siblings. */
void siblings_fit_share(struct job *job, const bool *is_listed);

#endif
