/* Compares two HDF5 files dataset by dataset, knowing nothing of what they hold. */
#ifndef ISING_COMPARE_DATASETS_H
#define ISING_COMPARE_DATASETS_H

#include "store/h5.h"

/* NULL if all datasets, in all groups, are equal; otherwise, for free(), a line for each
 * that is not. Of those in `compared`, which ends in NULL, only the kinds of value are compared. */
char *datasets_differences(const struct h5_file *a, const struct h5_file *b,
                           const char *const *compared);

#endif
