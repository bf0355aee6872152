/* `ising compare --statistical`: do two runs with different seeds sample the same physics? */
#ifndef ISING_STATS_AGREEMENT_H
#define ISING_STATS_AGREEMENT_H

#include <stdint.h>

/* Compares two finished files point by point, leaving out the first `discard` sweeps after
 * thermalisation, and prints the table and the verdict. Returns EXIT_DONE if they agree,
 * EXIT_DIFFERENT if they differ or hold other points, and EXIT_FAILED if no difference shows but a
 * row cannot be judged. The caller has already refused unfinished files. */
int agreement_check(const char *path_a, const char *path_b, uint64_t discard);

#endif
