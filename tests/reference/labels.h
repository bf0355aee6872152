/* A back end's clusters against a flood fill's, on bonds that are put in its way by hand. */
#ifndef ISING_TESTS_LABELS_H
#define ISING_TESTS_LABELS_H

#include "ising.h"

/* Tries random bonds and each bad case. NULL if every site has the right label, else the first
 * that has not. */
const char *labels_differ(enum ising_backend backend, int threads, int side);

#endif
