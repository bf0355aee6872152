/* The simulation of docs/method.md, one site at a time and a byte per spin. It shares no code with
 * kernels/, only the types of ising.h and the numbers of the series, and takes its Philox from
 * Random123. */
#ifndef ISING_TESTS_REFERENCE_H
#define ISING_TESTS_REFERENCE_H

#include "observables/table.h"

struct reference_chain {
    struct ising_chain chain;
    int8_t *spins, *field, *bonds[3]; /* in the order (z, y, x) */
    struct ising_ladder_state ladder;
};

struct reference {
    struct ising_spec spec;
    struct reference_chain *chains;
    uint64_t sweeps_done;
};

/* The spec names every key, beta and its start, and has each ladder in order from the coldest. */
struct reference reference_create(const struct ising_spec *spec);
void reference_free(struct reference *reference);
/* One sweep of every chain, after the round of swaps, the cluster step and the flips that are due.
 */
void reference_sweep(struct reference *reference);
double reference_measure(const struct reference *reference, size_t chain, enum series series,
                         int along_axis);

#endif
