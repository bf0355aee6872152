/* Are two finished runs equal, bit for bit? */
#ifndef ISING_COMPARE_EXACT_H
#define ISING_COMPARE_EXACT_H

#include "output/reader.h"

/* Its texts are for free(). */
struct comparison {
    char *differences;       /* a line for each way in which they differ; NULL if they do not */
    char *first;             /* where the data first part, or NULL */
    uint64_t numbers, sites; /* that were compared */
};

/* Runs of different lengths are compared as far as both go. */
struct comparison compare_exactly(struct reader *a, struct reader *b);

#endif
