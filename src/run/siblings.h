/* The other shards beside a shard's output. Their files say which chains they hold, and a shard
 * that has none yet takes its share from what they leave. So a sweep keeps the division that it was
 * begun with, whatever would be planned now. */
#ifndef ISING_RUN_SIBLINGS_H
#define ISING_RUN_SIBLINGS_H

#include "config/plan.h"

/* For free(): for each shard of the job's size, whether its output or folder is there. Refuses
 * shards of another count, which would hold some chains twice. */
bool siblings_list(const struct job *job, bool **is_listed, struct error *error);

/* The stored_job of shard `index`; false if that has saved nothing. */
bool siblings_read(const struct job *job, uint32_t index, struct job *sibling);

/* Changes the planned share of a job to the one that fits among its siblings. */
bool siblings_fit_share(struct job *job, const bool *is_listed, struct error *error);

#endif
