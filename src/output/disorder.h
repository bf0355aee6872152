/* A run's disorder is saved before its first sweep, and from then on read back as data. */
#ifndef ISING_OUTPUT_DISORDER_H
#define ISING_OUTPUT_DISORDER_H

#include "output/reader.h"

/* Copies it from a source for each chain or, if they are NULL or lack it, draws it. */
void disorder_save(struct array_file *file, const struct run_info *info,
                   const struct source *sources, struct workers *workers);

/* Refuses an output file whose disorder is not what its seed draws: the keys of its chains would
 * not tell the two apart. */
bool disorder_check(struct reader *output, struct error *error);

/* The context of disorder_load, which is for ising_system.disorder. */
struct disorder_loader {
    struct store *store;
    size_t first_chain; /* of the batch */
    struct chunk_cache caches[ISING_BONDS_Z + 1];
};
void disorder_load(void *loader, size_t chain, enum ising_signs which, uint8_t *packed);

#endif
