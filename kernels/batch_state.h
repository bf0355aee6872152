/* The inside of a batch, for the files that implement batch.h and for tests that plant faults. */
#ifndef ISING_BATCH_STATE_H
#define ISING_BATCH_STATE_H

#include "backend.h"

struct batch {
    const struct backend_operations *backend;
    struct engine *engine;
    struct problem problem;
    struct chain *chains;
    uint64_t exchange_every;
    size_t max_measurements;
    uint32_t columns;
    size_t pending;                  /* measurements of the stretch that was begun */
    union measurement *measurements; /* as they lie in REGION_TOTALS */
};

#endif
