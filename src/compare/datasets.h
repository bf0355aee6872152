/* Compares two HDF5 files dataset by dataset, knowing nothing of what they hold. */
#ifndef ISING_COMPARE_DATASETS_H
#define ISING_COMPARE_DATASETS_H

#include "store/h5.h"

/* Appends a line for each dataset, in any group, that is not equal. Of those in `compared`, which
 * ends in NULL, only the kinds of value are compared. */
void datasets_compare(const struct h5_file *a, const struct h5_file *b, const char *const *compared,
                      char **lines);

#endif
