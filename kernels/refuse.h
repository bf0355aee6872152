#ifndef ISING_REFUSE_H
#define ISING_REFUSE_H

#include <stdio.h>

#include "ising.h"

#define OUT_OF_MEMORY "out of memory"

/* Writes a sentence into `error`, of ISING_ERROR_SIZE, and is false. */
#define refuse(error, ...)                              \
    ({                                                  \
        snprintf(error, ISING_ERROR_SIZE, __VA_ARGS__); \
        false;                                          \
    })

#endif
