/* What a user has added to an output file, for the file that takes its place. */
#ifndef ISING_STORE_ADDITIONS_H
#define ISING_STORE_ADDITIONS_H

#include "store/h5.h"

/* Gives a new file that is otherwise complete the permissions of the old one, and every group,
 * dataset, link, attribute and dimension scale of it that it lacks. The old attributes of datasets
 * prevail. */
void additions_copy(const char *old_path, const struct h5_file *to);

#endif
