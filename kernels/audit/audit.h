/* Proofs that the kernels' index formulas are right (see docs/audit.md). They call the functions
 * that the kernels call, and judge them by coordinates that are worked out here, apart.
 *
 * Each returns true, or false with the first fault in `verdict`, of ISING_ERROR_SIZE. Any thread
 * may call them. */
#ifndef ISING_AUDIT_H
#define ISING_AUDIT_H

#include "refuse.h"

/* Every cell of one size, in every pass and every launch shape. It takes a byte for each cell. */
bool audit_size(int side, char *verdict);

/* What no single size shows: the addresses of random numbers, and that nothing overflows at any
 * size up to ISING_MAX_L, in the largest batch or at the last sweep. */
bool audit_limits(char *verdict);

/* The quick check that each batch makes: the corners and three edges of its lattice, and that no
 * two chains have the same key. */
bool audit_before_run(int side, const struct ising_chain *chains, size_t n_chains, char *verdict);

/* Whether a GPU's threads compute what the host does. `look` is its back end's `probe`. */
struct probe;
struct thread_report;
bool audit_device(void (*look)(const struct probe *probe, struct thread_report *reports), int side,
                  char *verdict);

#endif
