#include "schedule.h"

uint64_t schedule_sweep(const struct schedule *schedule, uint64_t k)
{
    if (schedule->listed)
        return (uint64_t)schedule->listed[k * schedule->every];
    return schedule->first + k * schedule->every;
}

uint64_t schedule_count_through(const struct schedule *schedule, uint64_t sweep)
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
