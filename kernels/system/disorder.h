/* Packed lattices of independent random signs. The disorder samples of batch.h are made here too.
 */
#ifndef ISING_RANDOM_SIGNS_H
#define ISING_RANDOM_SIGNS_H

#include <stdint.h>

void hot_start_signs(uint64_t key, int side, uint8_t *packed);

#endif
