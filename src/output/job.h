/* Between a job and the description of its run. Only here does a stored config get parsed. */
#ifndef ISING_OUTPUT_JOB_H
#define ISING_OUTPUT_JOB_H

#include "config/plan.h"
#include "output/run_info.h"

/* The job as it will be when finished, with a new id, and without path, config, build or hardware.
 * An outline lists no chains, so it costs nothing; its n_disorders is a bound. */
struct run_info run_info_outline(const struct job *job);
/* The same with its chains, which have no keys yet. */
struct run_info run_info_of_job(const struct job *job);

/* The job of a stored run, for stored_job_free. It needs only the path, config, size and share. */
struct job stored_job(const struct run_info *info);
void stored_job_free(struct job *job);
/* job_differences of two stored runs. */
char *stored_differences(const struct run_info *a, const struct run_info *b, unsigned overlook);

/* This program's version and build, as files record it. */
extern const char build_name[];
uint64_t random_word(void);

#endif
