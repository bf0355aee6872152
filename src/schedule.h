/* The sweeps after which a run measures, or takes snapshots. Sweeps count from the start of
 * thermalisation, and events from 0. A longer run's schedule begins with the shorter one's. */
#ifndef ISING_SCHEDULE_H
#define ISING_SCHEDULE_H

#include <stdint.h>

struct schedule {
    uint64_t count;
    uint64_t first, every; /* event k is at first + k * every ... */
    const double *listed;  /* ... or, in a quench, where this is not NULL, at listed[k * every] */
};

/* The sweep of event k < count. It can be 0 only in a quench. */
uint64_t schedule_sweep(const struct schedule *schedule, uint64_t k);

/* How many events lie at or before `sweep`, which is also the number of the next one after it. */
uint64_t schedule_count_through(const struct schedule *schedule, uint64_t sweep);

#endif
