/* `ising compare`: are two runs equal, bit for bit? */
#ifndef ISING_COMPARE_EXACT_H
#define ISING_COMPARE_EXACT_H

#include "compare/tally.h"

/* Prints every way in which two finished runs differ, and where they first part. Returns EXIT_DONE
 * or EXIT_DIFFERENT. */
int exact_check(struct pair pair);

#endif
