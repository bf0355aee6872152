/* The memory and the disk that the sizes of a survey need, worked out before any of it is taken. */
#ifndef ISING_RUN_RESOURCES_H
#define ISING_RUN_RESOURCES_H

#include "run/survey.h"

/* Chooses the back end, and for each size the largest waves that fit or, if none does, the smallest
 * that there can be. Except in a dry run, a lack of disk is refused before any chain is listed. */
bool resources_plan(struct survey *survey, struct error *error);
/* Refuses, with the bytes needed and free, unless that plan fits. */
bool resources_check(const struct survey *survey, struct error *error);
/* For free(): what to raise, if a run that fits would still write a great deal; or NULL. */
char *resources_warning(const struct survey *survey);

/* For the chains of `info` from `first` on. */
struct ising_spec wave_spec(const struct survey *survey, const struct work *work,
                            const struct run_info *info, size_t first, size_t count);

#endif
