/* A 64-bit hash that is the same on every machine. Chain keys are made of it, so it shapes every
 * trajectory. Start from 0, or from an earlier hash. */
#ifndef ISING_HASH_H
#define ISING_HASH_H

#include <stddef.h>
#include <stdint.h>

uint64_t hash_word(uint64_t hash, uint64_t word);
uint64_t hash_real(uint64_t hash, double value);
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count);

#endif
