/* The run loop: takes a job from its saved parts to its output file, wave by wave. */
#ifndef ISING_RUN_LOOP_H
#define ISING_RUN_LOOP_H

#include "run/resources.h"
#include "store/source.h"

/* `folder` is locked, and `info` has the chains' keys. `saved` holds what there is to go on from,
 * or is NULL. Returns false if it stopped early with everything saved. */
bool loop_run(struct folder *folder, struct run_info *info, struct reader *saved,
              const struct memory_plan *plan, bool is_quiet);

#endif
