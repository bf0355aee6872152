/* The simulation of docs/method.md, one site at a time and a byte per spin. It shares no code with
 * kernels/, only the types of batch.h, and takes its Philox from Random123. */
#ifndef ISING_TESTS_REFERENCE_H
#define ISING_TESTS_REFERENCE_H

#include "batch.h"

struct reference_chain {
    struct chain chain;
    int8_t *spins, *field, *bonds[3]; /* in the order (z, y, x) */
    struct ladder_state ladder;
};

struct reference {
    struct batch_spec spec;
    struct reference_chain *chains;
    uint64_t sweeps_done;
};

struct reference reference_create(const struct batch_spec *spec, bool hot);
void reference_free(struct reference *reference);
/* One sweep of every chain, after the round of swaps and the flips that are due. */
void reference_sweep(struct reference *reference);
double reference_measure(const struct reference *reference, size_t chain, enum series series);
int64_t reference_correlation(const struct reference *reference, size_t chain, int distance);

#endif
