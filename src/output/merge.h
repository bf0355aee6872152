/* The last steps of every output file, be it a run's or collected. Its folder must be locked. */
#ifndef ISING_OUTPUT_MERGE_H
#define ISING_OUTPUT_MERGE_H

#include "output/reader.h"

/* Where a new file takes each of its chains and disorders from. */
struct sources {
    struct source *of_chain, *of_disorder;
};
struct sources sources_create(const struct run_info *info);
/* Chain c of the new run is that chain of the reader's. */
void sources_set(struct sources sources, const struct run_info *info, size_t c,
                 struct reader *reader, size_t chain);
void sources_free(struct sources sources);

/* Makes the store's output of those sources or, if they are NULL, of its own parts. */
void output_merge(struct store *store, const struct run_info *info, const struct sources *sources);
/* The same of a file that already has all that the chains produced, and their disorder. */
void output_publish(struct store *store, const struct run_info *info, struct array_file *file,
                    struct workers *workers);

#endif
