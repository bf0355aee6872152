/* The last steps of every output file, be it a run's or collected. Its folder must be locked. */
#ifndef ISING_OUTPUT_MERGE_H
#define ISING_OUTPUT_MERGE_H

#include "output/reader.h"

/* Makes the store's output from a source for each chain or, without those, from its parts. */
void output_merge(struct store *store, const struct run_info *info, const struct source *sources);
/* The same of a file that already has all that the chains produced, and their disorder. */
void output_publish(struct store *store, const struct run_info *info, struct array_file *file,
                    struct workers *workers);

#endif
