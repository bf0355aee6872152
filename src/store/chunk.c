#include "store/chunk.h"

#include "fail.h"
#include "integers.h"

#include <endian.h>
#include <libdeflate.h>
#include <string.h>

enum { CHECKSUM_BYTES = 4, N_PLANES = 8 };

/* Scale-offset's header: 1 bit to a value, then an 8-byte minimum of -1. A set bit reads as the
 * dataset's fill value, +1. */
static const uint8_t sign_header[21] = {1,    0,    0,    0,    8,    0xFF, 0xFF,
                                        0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF};

/* HDF5's Fletcher-32: over big-endian 16-bit words, with 65535 for a nonzero multiple of it. A word
 * enters the high sum once for each word from it on, which lets vectors add them in any order. */
static uint32_t fletcher32(const uint8_t *bytes, size_t size)
{
    enum { MOST_WORDS = 256, MODULUS = 65535 }; /* so that a stretch's sums fit in 32 bits */
    uint64_t low = 0, high = 0;
    for (size_t at = 0, count; at + 1 < size; at += 2 * count) {
        count = least((size - at) / 2, MOST_WORDS);
        uint32_t sum = 0, weighted = 0;
#pragma omp simd reduction(+ : sum, weighted)
        for (size_t i = 0; i < count; i++) {
            uint16_t word = (uint16_t)(bytes[at + 2 * i] << 8 | bytes[at + 2 * i + 1]);
            sum += word;
            weighted += (uint32_t)(uint16_t)(count - i) * word;
        }
        high = (high + low * count + weighted) % MODULUS;
        low += sum;
    }
    if (size % 2)
        high += low += (unsigned)bytes[size - 1] << 8;
    return low ? (uint32_t)(((high + MODULUS - 1) % MODULUS + 1) << 16 | ((low - 1) % MODULUS + 1))
               : 0;
}

_Static_assert(BYTE_ORDER == LITTLE_ENDIAN, "chunks are made from the bytes of numbers in memory");

/* Byte b of value i is planes[b * count + i]. Inlined, so that the direction is a constant. */
__attribute__((always_inline)) static inline void shuffle(uint8_t *planes, uint8_t *values,
                                                          size_t count, enum direction direction)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
#pragma GCC unroll 8
        for (size_t b = 0; b < 8; b++)
            if (direction == INTO_CHUNK)
                planes[b * count + i] = values[8 * i + b];
            else
                values[8 * i + b] = planes[b * count + i];
}

static size_t inflated_bytes(const struct shape *shape)
{
    return shape_chunk_bytes(shape) + (shape->element == ELEMENT_SIGN ? sizeof sign_header : 0);
}

static struct stored_chunk deflated(const struct shape *shape, const uint8_t *inflated)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(
        shape->element == ELEMENT_SIGN ? SIGN_DEFLATE_LEVEL : NUMBER_DEFLATE_LEVEL);
    if (!compressor)
        fail("out of memory while compressing %s", shape->name);
    size_t size = inflated_bytes(shape), bound = libdeflate_zlib_compress_bound(compressor, size);
    struct stored_chunk chunk = {.bytes = allocate_unset(bound + CHECKSUM_BYTES, 1)};
    chunk.size = libdeflate_zlib_compress(compressor, inflated, size, chunk.bytes, bound);
    libdeflate_free_compressor(compressor);
    return chunk;
}

struct stored_chunk chunk_encode(const struct shape *shape, const void *values)
{
    bool is_signs = shape->element == ELEMENT_SIGN;
    size_t size = inflated_bytes(shape);
    SCOPED uint8_t *inflated = allocate_unset(size, 1);
    if (is_signs) {
        memcpy(inflated, sign_header, sizeof sign_header);
        memcpy(inflated + sizeof sign_header, values, size - sizeof sign_header);
    } else {
        shuffle(inflated, (uint8_t *)values, size / N_PLANES, INTO_CHUNK);
    }
    struct stored_chunk chunk = deflated(shape, inflated);
    uint32_t checksum = fletcher32(chunk.bytes, chunk.size);
    memcpy(chunk.bytes + chunk.size, &checksum, CHECKSUM_BYTES);
    chunk.size += CHECKSUM_BYTES;
    return chunk;
}

static bool fletcher32_holds(struct stored_chunk chunk)
{
    uint32_t checksum = 0;
    if (chunk.size > CHECKSUM_BYTES)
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
    SCOPED uint8_t *inflated = allocate_unset(size, 1);
    bool is_sound =
        libdeflate_zlib_decompress(decompressor, chunk.bytes, chunk.size - CHECKSUM_BYTES, inflated,
                                   size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);

    if (is_sound && shape->element == ELEMENT_SIGN) {
        is_sound = memcmp(inflated, sign_header, sizeof sign_header) == 0;
        memcpy(values, inflated + sizeof sign_header, size - sizeof sign_header);
    } else if (is_sound) {
        shuffle(inflated, values, size / N_PLANES, OUT_OF_CHUNK);
    }
    return is_sound;
}

bool chunk_is_intact(const struct shape *shape, struct stored_chunk chunk)
{
    if (shape->element != ELEMENT_SIGN)
        return fletcher32_holds(chunk);
    SCOPED void *values = allocate(shape_chunk_bytes(shape), 1);
    return chunk_decode(shape, chunk, values);
}
