/* The arrays that a run has, as they are declared to the store. */
#ifndef ISING_OUTPUT_ARRAYS_H
#define ISING_OUTPUT_ARRAYS_H

#include "output/run_info.h"
#include "store/shape.h"

/* An enum series is also the number of that series' array. */
enum array {
    ARRAY_FIELD_SIGNS = SERIES_COUNT,
    ARRAY_BONDS,
    ARRAY_SPINS,
    ARRAY_FINAL_SPINS,
    ARRAY_LADDER_STATE,
    ARRAY_SWEEP,
    ARRAY_SNAPSHOT_SWEEP,
    ARRAY_COUNT
};

#define DISORDER_SCALE "disorder_sample"

/* It borrows from `info`. Its bands are multiples or divisors of the groups of chains. */
struct catalog catalog_of(const struct run_info *info);

/* An estimate of a run's size on disk, for series as noisy as at the critical point. */
double output_disk_bytes(const struct run_info *info);

#endif
