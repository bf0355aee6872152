#include "store/planes.h"

#include "fail.h"
#include "integers.h"

#include <libdeflate.h>
#include <string.h>

/* The format's. */
enum {
    END_OF_BLOCK = 256,
    N_SYMBOLS = 286,
    N_DISTANCES = 30,
    MOST_DISTANCE = 32768,
    MOST_STORED = 65535
};
enum { STORED_BLOCK = 0, FIXED_BLOCK = 1, DYNAMIC_BLOCK = 2 };

enum {
    STEP = 16, /* repeats are whole steps, which are compared at once */
    MOST_REPEAT = 256,
    MOST_BITS = 14, /* of a code, so that four fit in a word */
    HASH_BITS = 9,
    HEADER_BYTES = 192,
};

struct bits {
    uint8_t *next;
    uint64_t pending;
    unsigned count;
};

/* The lowest `count` bits of `value`. */
struct code {
    uint32_t value, count;
};

static inline void put(struct bits *bits, struct code code)
{
    bits->pending |= (uint64_t)code.value << bits->count;
    bits->count += code.count;
}

/* Leaves fewer than 8 bits pending. */
static inline void flush(struct bits *bits)
{
    memcpy(bits->next, &bits->pending, sizeof bits->pending);
    bits->next += bits->count / 8;
    bits->pending >>= bits->count / 8 * 8;
    bits->count %= 8;
}

static void put_number(struct bits *bits, uint32_t value, uint32_t count)
{
    put(bits, (struct code){value, count});
    flush(bits);
}

static void pad_to_byte(struct bits *bits)
{
    put_number(bits, 0, -bits->count % 8);
}

/* Huffman codes go out from their highest bit. */
static uint32_t reversed(uint32_t value, uint32_t count)
{
    value = (value & 0x5555) << 1 | (value >> 1 & 0x5555);
    value = (value & 0x3333) << 2 | (value >> 2 & 0x3333);
    value = (value & 0x0F0F) << 4 | (value >> 4 & 0x0F0F);
    return (uint32_t)__builtin_bswap16((uint16_t)value) >> (16 - count);
}

/* The format gives a length or a distance as a symbol for its leading bits, and then the rest. */
struct split {
    uint32_t symbol;
    struct code rest;
};

static inline struct split split(uint32_t number, uint32_t leading_bits)
{
    uint32_t width = 32 - (uint32_t)__builtin_clz(number | 1U << (leading_bits - 1));
    uint32_t rest = width - leading_bits;
    return (struct split){(rest << (leading_bits - 1)) + (number >> rest),
                          {number & ((1U << rest) - 1), rest}};
}

static inline struct split split_length(uint32_t length)
{
    struct split found = split(length - 3, 3);
    found.symbol += END_OF_BLOCK + 1;
    return found;
}

/* So many bytes as they are, and then so many that repeat those at a distance before them. */
struct span {
    uint32_t literals;
    uint16_t repeats, distance;
};

/* How far back the step at `at` is found, or 0. `seen` has the last step with each hash. */
static size_t find_step(const uint8_t *bytes, size_t at, size_t last_distance, uint32_t *seen)
{
    if (memcmp(bytes + at, bytes + at - last_distance, STEP) == 0)
        return last_distance;
    if (memcmp(bytes + at, bytes + at - 1, STEP) == 0)
        return 1;
    uint64_t words[STEP / 8];
    const uint64_t odd = 0x9E3779B97F4A7C15;
    memcpy(words, bytes + at, STEP);
    uint32_t *slot = &seen[(words[0] * odd + words[1]) * odd >> (64 - HASH_BITS)];
    size_t distance = at - *slot;
    *slot = (uint32_t)at;
    return distance <= MOST_DISTANCE && !memcmp(bytes + at, bytes + at - distance, STEP) ? distance
                                                                                         : 0;
}

/* Cuts a plane and the copies of it that follow, `size` bytes in all. Returns the end. */
static struct span *cut_into_spans(const uint8_t *bytes, size_t count, size_t size,
                                   struct span *span)
{
    uint32_t seen[1 << HASH_BITS] = {0};
    struct span open = {.literals = (uint32_t)least(STEP, size), .distance = 1};
    for (size_t at = STEP; at < size; at += STEP) {
        size_t distance = at + STEP > size ? 0
                          : at >= count    ? count
                                           : find_step(bytes, at, open.distance, seen);
        if (open.repeats && (open.repeats == MOST_REPEAT || distance != open.distance)) {
            *span++ = open;
            open.literals = open.repeats = 0;
        }
        if (distance) {
            open.repeats += STEP;
            open.distance = (uint16_t)distance;
        } else {
            open.literals += (uint32_t)least(STEP, size - at);
        }
    }
    *span = open;
    return span + 1;
}

static void count_symbols(const uint8_t *bytes, const struct span *span, const struct span *end,
                          uint32_t *frequencies)
{
    uint32_t lanes[4][256] = {0}; /* so that equal neighbours do not wait for each other */
    for (; span < end; bytes += span->literals + span->repeats, span++) {
        size_t i = 0;
        for (; i + 4 <= span->literals; i += 4)
#pragma GCC unroll 4
            for (size_t lane = 0; lane < 4; lane++)
                lanes[lane][bytes[i + lane]]++;
        for (; i < span->literals; i++)
            lanes[0][bytes[i]]++;
        if (span->repeats)
            frequencies[split_length(span->repeats).symbol]++;
    }
    for (int byte = 0; byte < 256; byte++)
        frequencies[byte] = lanes[0][byte] + lanes[1][byte] + lanes[2][byte] + lanes[3][byte];
    frequencies[END_OF_BLOCK] = 1;
}

/* Each symbol gets the power of two below its due share of the code space. What is left goes to
 * those that fall furthest short, until the code is complete. Returns the bits that all take. */
static uint64_t choose_lengths(const uint32_t *frequencies, struct code *codes)
{
    const uint32_t space = 1 << MOST_BITS;
    uint32_t used[N_SYMBOLS], n_used = 0, left = space;
    double total = 0;
    for (uint32_t s = 0; s < N_SYMBOLS; s++) {
        total += frequencies[s];
        used[n_used] = s;
        n_used += frequencies[s] > 0;
    }
    double scale = (space - n_used) / total;
    for (const uint32_t *s = used; s < used + n_used; s++) {
        uint32_t due = (uint32_t)(frequencies[*s] * scale) | 1;
        codes[*s].count = MOST_BITS - (31 - (uint32_t)__builtin_clz(due));
        left -= space >> codes[*s].count;
    }
    for (int eighths = 14; left > 0; eighths -= eighths > 8 ? 1 : eighths)
        for (const uint32_t *s = used; s < used + n_used; s++) {
            uint32_t share = space >> codes[*s].count;
            if (share <= left && share < space / 2 &&
                8 * scale * frequencies[*s] >= eighths * (double)share) {
                left -= share;
                codes[*s].count--;
            }
        }
    uint64_t size = 0;
    for (const uint32_t *s = used; s < used + n_used; s++)
        size += (uint64_t)frequencies[*s] * codes[*s].count;
    return size;
}

static void assign_codes(struct code *codes)
{
    uint32_t of_length[MOST_BITS + 1] = {0}, next[MOST_BITS + 1] = {0};
    for (int s = 0; s < N_SYMBOLS; s++)
        if (codes[s].count)
            of_length[codes[s].count]++;
    for (int length = 2; length <= MOST_BITS; length++)
        next[length] = 2 * (next[length - 1] + of_length[length - 1]);
    for (int s = 0; s < N_SYMBOLS; s++)
        if (codes[s].count)
            codes[s].value = reversed(next[codes[s].count]++, codes[s].count);
}

/* Five bits, and four for the first two: 30 codes that leave no gap. */
static struct code distance_code(uint32_t symbol)
{
    return symbol < 2 ? (struct code){reversed(symbol, 4), 4}
                      : (struct code){reversed(symbol + 2, 5), 5};
}

/* The lengths of the codes go out in four bits each, where 15 stands for the format's symbol 18: a
 * row of zeros. */
static void put_header(struct bits *bits, const struct code *codes)
{
    static const uint8_t order[] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                    11, 4,  12, 3, 13, 2, 14, 1, 15};
    const uint32_t least_zeros = 11, most_zeros = 138;
    put_number(bits, DYNAMIC_BLOCK << 1, 3);
    put_number(bits, N_SYMBOLS - 257, 5);
    put_number(bits, N_DISTANCES - 1, 5);
    put_number(bits, sizeof order - 4, 4);
    for (size_t i = 0; i < sizeof order; i++)
        put_number(bits, order[i] <= MOST_BITS || order[i] == 18 ? 4 : 0, 3);
    for (uint32_t s = 0; s < N_SYMBOLS;) {
        uint32_t zeros = 0;
        while (zeros < most_zeros && s + zeros < N_SYMBOLS && !codes[s + zeros].count)
            zeros++;
        if (zeros < least_zeros) {
            put_number(bits, reversed(codes[s++].count, 4), 4);
        } else {
            put_number(bits, 15 | (zeros - least_zeros) << 4, 11);
            s += zeros;
        }
    }
    for (uint32_t s = 0; s < N_DISTANCES; s++)
        put_number(bits, reversed(distance_code(s).count, 4), 4);
}

static void put_spans(struct bits *stream, const uint8_t *bytes, const struct span *span,
                      const struct span *end, const struct code *codes)
{
    struct bits bits = *stream; /* a copy that no byte can alias stays in registers */
    for (; span < end; bytes += span->literals + span->repeats, span++) {
        size_t i = 0, literals = span->literals;
        for (; i + 4 <= literals; i += 4) {
#pragma GCC unroll 4
            for (size_t j = 0; j < 4; j++)
                put(&bits, codes[bytes[i + j]]);
            flush(&bits);
        }
        for (; i < literals; i++)
            put(&bits, codes[bytes[i]]);
        flush(&bits);
        if (!span->repeats)
            continue;
        struct split length = split_length(span->repeats), distance = split(span->distance - 1U, 2);
        put(&bits, codes[length.symbol]);
        put(&bits, length.rest);
        put(&bits, distance_code(distance.symbol));
        put(&bits, distance.rest);
        flush(&bits);
    }
    put(&bits, codes[END_OF_BLOCK]);
    flush(&bits);
    *stream = bits;
}

static void put_stored(struct bits *bits, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0, count; at < size; at += count) {
        count = least(size - at, MOST_STORED);
        put_number(bits, STORED_BLOCK << 1, 3);
        pad_to_byte(bits);
        put_number(bits, (uint32_t)(count | ~count << 16), 32);
        bits->next = mempcpy(bits->next, bytes + at, count);
    }
}

static void put_block(struct bits *bits, const uint8_t *bytes, size_t count, size_t size,
                      struct span *spans)
{
    const double worth_coding = 0.9; /* stored bytes are read ten times as fast */
    const struct span *end = cut_into_spans(bytes, count, size, spans);
    uint32_t frequencies[N_SYMBOLS] = {0};
    struct code codes[N_SYMBOLS] = {0};
    count_symbols(bytes, spans, end, frequencies);
    if ((double)choose_lengths(frequencies, codes) / 8 > worth_coding * (double)size) {
        put_stored(bits, bytes, size);
        return;
    }
    assign_codes(codes);
    put_header(bits, codes);
    put_spans(bits, bytes, spans, end, codes);
}

/* Beside its codes, a repeat of STEP bytes or more takes at most 23 bits. */
size_t planes_bound(size_t count)
{
    return N_PLANES * (count + count / 4 + HEADER_BYTES) + HEADER_BYTES;
}

size_t planes_deflate(const uint8_t *planes, size_t count, uint8_t *stream)
{
    const uint32_t zlib_header = 0x0178;
    const size_t size = N_PLANES * count;
    SCOPED struct span *spans = allocate_unset(size / STEP + 2, sizeof *spans);
    struct bits bits = {stream, 0, 0};
    put_number(&bits, zlib_header, 16);
    for (size_t first = 0, end; first < size; first = end) {
        end = first + count;
        while (end < size && count <= MOST_DISTANCE &&
               memcmp(planes + first, planes + end, count) == 0)
            end += count;
        put_block(&bits, planes + first, count, end - first, spans);
    }
    put_number(&bits, FIXED_BLOCK << 1 | 1, 3 + 7); /* the last block, which has only its end */
    pad_to_byte(&bits);
    put_number(&bits, __builtin_bswap32(libdeflate_adler32(1, planes, size)), 32);
    return (size_t)(bits.next - stream);
}
