/* Configs for unit tests. */
#ifndef ISING_TESTS_CONFIGS_H
#define ISING_TESTS_CONFIGS_H

#include "config/config.h"

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

/* It ends inside [run], on line 8. */
#define PLAIN_CONFIG \
    "[lattice]\nL = 32\n[model]\nT = 4.0\n[run]\nthermalize = 100\nsweeps = 1000\nseed = 7\n"

/* Reads `text` as "configs/c.ini", with --set arguments that are separated by '|'. */
struct config *try_config(const char *text, const char *sets, struct error *error);
/* The same, failing the test on a refusal. */
struct config *must_config(const char *text, const char *sets);

#endif
