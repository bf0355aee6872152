#include "store/chunk.h"

#include "fail.h"
#include "integers.h"

#include <endian.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

enum { CHECKSUM_BYTES = 4 };

/* Scale-offset's header: 1 bit to a value, then an 8-byte minimum of -1. A set bit reads as the
 * dataset's fill value, +1. */
static const uint8_t sign_header[21] = {1,    0,    0,    0,    8,    0xFF, 0xFF,
                                        0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF};

/* HDF5's Fletcher-32: over big-endian 16-bit words, with 65535 for a nonzero multiple of it. Each
 * lane sums every LANES-th word, so that the compiler can use vectors. */
static uint32_t fletcher32(const uint8_t *bytes, size_t size)
{
    enum { LANES = 16, STEP = 2 * LANES, MOST_STEPS = 256, MODULUS = 65535 };
    uint64_t low = 0, high = 0;
    bool is_nonzero = false;
    size_t at = 0;
    while (size - at >= STEP) {
        size_t steps = least((size - at) / STEP, MOST_STEPS);
        uint32_t sums[LANES] = {0}, sums_of_sums[LANES] = {0};
        for (size_t step = 0; step < steps; step++, at += STEP) {
            uint16_t words[LANES];
            memcpy(words, bytes + at, STEP);
            for (int lane = 0; lane < LANES; lane++) {
                uint16_t word = le16toh(words[lane]);
                sums[lane] += (uint16_t)(word << 8 | word >> 8);
                sums_of_sums[lane] += sums[lane];
            }
        }
        high += low * steps * LANES;
        for (uint64_t lane = 0; lane < LANES; lane++) {
            low += sums[lane];
            high += (uint64_t)sums_of_sums[lane] * LANES - lane * sums[lane];
        }
        is_nonzero |= low != 0;
        low %= MODULUS;
        high %= MODULUS;
    }
    for (; at < size; at += 2) {
        low += (unsigned)bytes[at] << 8 | (at + 1 < size ? bytes[at + 1] : 0);
        high += low;
    }
    if (!is_nonzero && low == 0)
        return 0;
    low = (low + MODULUS - 1) % MODULUS + 1;
    high = (high + MODULUS - 1) % MODULUS + 1;
    return (uint32_t)(high << 16 | low);
}

/* Transposes an 8 x 8 matrix of bytes. */
static inline void transpose_bytes(uint64_t words[8])
{
    static const uint64_t masks[] = {0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF, 0x00000000FFFFFFFF};
#pragma GCC unroll 3
    for (int level = 0; level < 3; level++) {
        int apart = 1 << level;
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            if (i & apart)
                continue;
            uint64_t change = (words[i] >> 8 * apart ^ words[i + apart]) & masks[level];
            words[i + apart] ^= change;
            words[i] ^= change << 8 * apart;
        }
    }
}

_Static_assert(BYTE_ORDER == LITTLE_ENDIAN, "chunks are made from the bytes of numbers in memory");

/* Byte b of value i is planes[b * count + i]. Inlined, so that the direction is a constant. */
__attribute__((always_inline)) static inline void shuffle(uint8_t *planes, uint8_t *values,
                                                          size_t count, enum direction direction)
{
    bool is_in = direction == INTO_CHUNK;
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        uint64_t words[8];
#pragma GCC unroll 8
        for (size_t b = 0; b < 8; b++)
            memcpy(&words[b], is_in ? values + 8 * (i + b) : planes + b * count + i, 8);
        transpose_bytes(words);
#pragma GCC unroll 8
        for (size_t b = 0; b < 8; b++)
            memcpy(is_in ? planes + b * count + i : values + 8 * (i + b), &words[b], 8);
    }
    for (size_t byte = 8 * i; byte < 8 * count; byte++) {
        uint8_t *shuffled = planes + byte % 8 * count + byte / 8;
        *(is_in ? shuffled : values + byte) = is_in ? values[byte] : *shuffled;
    }
}

static size_t inflated_bytes(const struct shape *shape)
{
    return shape_chunk_bytes(shape) + (shape->element == ELEMENT_SIGN ? sizeof sign_header : 0);
}

struct stored_chunk chunk_encode(const struct shape *shape, const void *values)
{
    bool is_signs = shape->element == ELEMENT_SIGN;
    size_t size = inflated_bytes(shape);
    uint8_t *inflated = allocate(size, 1);
    if (is_signs) {
        memcpy(inflated, sign_header, sizeof sign_header);
        memcpy(inflated + sizeof sign_header, values, size - sizeof sign_header);
    } else {
        shuffle(inflated, (uint8_t *)values, size / 8, INTO_CHUNK);
    }

    struct libdeflate_compressor *compressor =
        libdeflate_alloc_compressor(is_signs ? SIGN_DEFLATE_LEVEL : NUMBER_DEFLATE_LEVEL);
    if (!compressor)
        fail("out of memory while compressing %s", shape->name);
    size_t bound = libdeflate_zlib_compress_bound(compressor, size);
    uint8_t *bytes = allocate(bound + CHECKSUM_BYTES, 1);
    size_t deflated = libdeflate_zlib_compress(compressor, inflated, size, bytes, bound);
    libdeflate_free_compressor(compressor);
    free(inflated);

    uint32_t checksum = fletcher32(bytes, deflated);
    memcpy(bytes + deflated, &checksum, CHECKSUM_BYTES);
    return (struct stored_chunk){bytes, deflated + CHECKSUM_BYTES};
}

static bool fletcher32_holds(struct stored_chunk chunk)
{
    if (chunk.size <= CHECKSUM_BYTES)
        return false;
    uint32_t checksum;
    memcpy(&checksum, chunk.bytes + chunk.size - CHECKSUM_BYTES, CHECKSUM_BYTES);
    /* No deflated chunk is all zeros, but a hole in a file is. */
    return checksum != 0 && checksum == fletcher32(chunk.bytes, chunk.size - CHECKSUM_BYTES);
}

bool chunk_decode(const struct shape *shape, struct stored_chunk chunk, void *values)
{
    if (!fletcher32_holds(chunk))
        return false;
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        fail("out of memory while decompressing %s", shape->name);
    size_t size = inflated_bytes(shape);
    uint8_t *inflated = allocate(size, 1);
    bool is_sound =
        libdeflate_zlib_decompress(decompressor, chunk.bytes, chunk.size - CHECKSUM_BYTES, inflated,
                                   size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);

    if (is_sound && shape->element == ELEMENT_SIGN) {
        is_sound = memcmp(inflated, sign_header, sizeof sign_header) == 0;
        memcpy(values, inflated + sizeof sign_header, size - sizeof sign_header);
    } else if (is_sound) {
        shuffle(inflated, values, size / 8, OUT_OF_CHUNK);
    }
    free(inflated);
    return is_sound;
}

bool chunk_is_intact(const struct shape *shape, struct stored_chunk chunk)
{
    if (shape->element != ELEMENT_SIGN)
        return fletcher32_holds(chunk);
    void *values = allocate(shape_chunk_bytes(shape), 1);
    bool is_intact = chunk_decode(shape, chunk, values);
    free(values);
    return is_intact;
}
