/* The sweeps after which a run measures, or takes snapshots. Sweeps count from the start of
 * thermalisation, and events from 0. A longer run's schedule begins with the shorter one's. */
#ifndef ISING_SCHEDULE_H
#define ISING_SCHEDULE_H

#include <stdint.h>

struct schedule {
    uint64_t count;
    uint64_t first, every; /* event k is at first + k * every ... */
    const double *listed;  /* ... or, where this is not NULL, at listed[k * every] */
};

/* The sweep of event k < count. */
static inline uint64_t schedule_sweep(const struct schedule *schedule, uint64_t k)
{
    if (schedule->listed)
        return (uint64_t)schedule->listed[k * schedule->every];
    return schedule->first + k * schedule->every;
}

/* How many events lie at or before `sweep`, which is also the number of the next one after it. */
static inline uint64_t schedule_count_through(const struct schedule *schedule, uint64_t sweep)
{
    uint64_t low = 0, high = schedule->count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (schedule_sweep(schedule, middle) <= sweep)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How many are saved with the state at that sweep. A state at sweep 0 comes before any event. */
static inline uint64_t schedule_count_saved(const struct schedule *schedule, uint64_t sweep)
{
    return sweep == 0 ? 0 : schedule_count_through(schedule, sweep);
}

#endif
