#ifndef ISING_CLOCK_H
#define ISING_CLOCK_H

#include <time.h>

/* Seconds from an arbitrary start, on a clock that is never set. */
static inline double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
