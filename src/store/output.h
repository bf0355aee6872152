/* The last steps of every output file, be it a run's or collected. */
#ifndef ISING_STORE_OUTPUT_H
#define ISING_STORE_OUTPUT_H

#include "store/source.h"
#include "store/workers.h"

/* A new file in the locked folder, with the layout of `info`. */
struct array_file *output_create(const struct folder *folder, const struct run_info *info);

/* To a file that has all that the chains produced, adds what follows from the config: sweeps,
 * disorder and header. Then it becomes the folder's output, and the folder is removed. */
void output_publish(struct array_file *file, struct folder *folder, const struct run_info *info,
                    struct workers *workers);

/* Joins the parts of a run that has done all its sweeps, without decompressing them, and publishes
 * the result. If it extends a file, what the user added to that is kept. */
void output_merge(struct folder *folder);

/* Fails if a file's disorder is not what its config draws. Whatever is made from the file draws it
 * again, and would silently lose the edit. */
void output_check_disorder(struct reader *output);

#endif
