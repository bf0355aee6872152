/* Packed lattices of independent random signs: a hot start, and ising_draw_disorder. */
#ifndef ISING_DISORDER_H
#define ISING_DISORDER_H

#include <stdint.h>

void hot_start_signs(uint64_t key, int side, uint8_t *packed);

#endif
