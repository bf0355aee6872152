#include "system/hash.h"

#include <endian.h>
#include <string.h>

/* The finaliser of SplitMix64: one-to-one, and each input bit reaches every output bit. */
static uint64_t mix(uint64_t bits)
{
    bits += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

uint64_t hash_word(uint64_t hash, uint64_t word)
{
    return mix(mix(hash) ^ word);
}

uint64_t hash_real(uint64_t hash, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return hash_word(hash, bits);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count)
{
    for (size_t done = 0; done < count; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        size_t left = count - done;
        memcpy(&word, (const char *)bytes + done, left < sizeof word ? left : sizeof word);
        hash = hash_word(hash, le64toh(word));
    }
    return hash_word(hash, count);
}
