/* No two draws share a (key, counter) pair. Chains differ in the key, cells in the subsequence, and
 * sweeps, purposes and the draws of one cell in the offset. */
#include <inttypes.h>
#include <stdlib.h>

#include "audit/subject.h"
#include "random/stream.h"

/* Stands in for the generator in bernoulli.h, and counts the draws of each number. With no bit ever
 * set, every site stays open to the last, so no real cell asks for more. */
enum { MOST_COUNTED = 1024 };
static _Thread_local uint32_t times_drawn[MOST_COUNTED + 1];

static struct cell unluckiest_draw(const struct stream *stream, uint32_t draw)
{
    (void)stream;
    times_drawn[draw < MOST_COUNTED ? draw : MOST_COUNTED]++;
    return (struct cell){{0, 0, 0, 0}};
}

#define stream_draw unluckiest_draw
#include "random/bernoulli.h"
#undef stream_draw

/* Finds how many numbers the draws of one cell can take up. */
static bool check_draw_numbers(uint32_t *draws, char *verdict)
{
    for (uint32_t draw = 0; draw <= MOST_COUNTED; draw++)
        times_drawn[draw] = 0;
    struct probability any = probability_of(0.3);
    struct stream stream = {0};
    struct events events[LAYERS];
    draw_events(odds_of(&any, 1), &stream, events);
    for (uint32_t draw = 0; draw <= MOST_COUNTED; draw++) {
        if (times_drawn[draw] > 1)
            return refuse(verdict, "shared stream: a cell makes draw %u twice", draw);
        if (times_drawn[draw] > 0)
            *draws = draw + 1;
    }
    return true;
}

enum { SWEEP, PURPOSE, DRAW, TID, FIELDS };
static const char *const field_names[FIELDS] = {"sweep", "purpose", "draw", "tid"};

struct address {
    uint64_t of[FIELDS];
};

/* As curand_init takes it: the subsequence above the offset, which counts 32-bit words. */
typedef unsigned __int128 position;

static position position_of(struct address at)
{
    return (position)stream_subsequence((uint32_t)at.of[TID]) << 64 |
           stream_offset(at.of[SWEEP], (uint32_t)at.of[PURPOSE], (uint32_t)at.of[DRAW]);
}

/* The bits of the position that each bit of each field sets. */
struct images {
    position of[FIELDS][64];
};

/* Each bit of an address has bits of the position to itself, and none has the lowest two, which
 * count the four words of a draw. */
static bool check_bits_are_apart(struct address largest, struct images *images, char *verdict)
{
    position taken = 3;
    for (int field = 0; field < FIELDS; field++) {
        for (int bit = 0; largest.of[field] >> bit != 0; bit++) {
            struct address single = {{0}};
            single.of[field] = UINT64_C(1) << bit;
            position image = images->of[field][bit] = position_of(single);
            if (image == 0)
                return refuse(verdict, "overflow: %s 2^%d has the stream of %s 0",
                              field_names[field], bit, field_names[field]);
            if (image & taken)
                return refuse(verdict,
                              "shared stream: bit %d of the %s overlaps another part of "
                              "the counter",
                              bit, field_names[field]);
            taken |= image;
        }
    }
    return true;
}

static bool check_bits_combine(struct address at, const struct images *images, char *verdict)
{
    position wanted = 0;
    for (int field = 0; field < FIELDS; field++)
        for (uint64_t bits = at.of[field]; bits; bits &= bits - 1)
            wanted |= images->of[field][__builtin_ctzll(bits)];
    return position_of(at) == wanted ||
           refuse(verdict,
                  "shared stream: the counter of sweep %" PRIu64 ", purpose %" PRIu64
                  ", draw %" PRIu64 ", tid %" PRIu64 " is not made of their separate bits",
                  at.of[SWEEP], at.of[PURPOSE], at.of[DRAW], at.of[TID]);
}

/* The CPU fills in Philox's counter itself, so it must be shown to use the audited position. */
static bool check_cpu_counter(struct address at, char *verdict)
{
    struct stream stream = {0x0123456789ABCDEFU, at.of[SWEEP], (uint32_t)at.of[PURPOSE],
                            (uint32_t)at.of[TID]};
    struct cell drawn = stream_draw(&stream, (uint32_t)at.of[DRAW]);
    uint64_t block = (uint64_t)position_of(at) / 4, subsequence = (uint64_t)(position_of(at) >> 64);
    wide counter[4] = {(uint32_t)block, block >> 32, (uint32_t)subsequence, subsequence >> 32};
    philox(counter, stream.key);
    for (int layer = 0; layer < LAYERS; layer++)
        if (drawn.layer[layer] != (uint32_t)counter[layer])
            return refuse(verdict,
                          "wrong stream: at sweep %" PRIu64 " and tid %" PRIu64
                          ", the CPU does not draw from the counter that the GPU does",
                          at.of[SWEEP], at.of[TID]);
    return true;
}

static bool check_pass_purposes(char *verdict)
{
    for (int odd = 0; odd < 2; odd++)
        for (uint32_t number = 0; number < passes_per_sweep(odd); number++)
            if (pass_numbered(true, odd, number).number != number ||
                PURPOSE_PASS + number >= PURPOSE_HOT_START)
                return refuse(verdict, "shared stream: pass %u has no purpose of its own", number);
    return true;
}

static bool check_cluster_streams(char *verdict)
{
    const uint32_t tids = 1U << TID_BITS;
    for (uint32_t i = 0; i < 4 * DRAWN_KINDS; i++) {
        const uint32_t tid = i % 2 * (tids - 1), number = i / 2;
        struct stream stream = cluster_stream(1, ISING_MAX_SWEEPS, tid, number / 2, number % 2);
        if (stream.purpose != PURPOSE_CLUSTER || stream.sweep != ISING_MAX_SWEEPS ||
            stream.tid != (uint64_t)number * tids + tid)
            return refuse(verdict, "shared stream: a cluster step's number %u is not its own",
                          number);
    }
    return true;
}

bool check_streams(char *verdict)
{
    uint32_t draws = 1;
    if (!check_pass_purposes(verdict) || !check_cluster_streams(verdict) ||
        !check_draw_numbers(&draws, verdict))
        return false;
    struct address largest = {{ISING_MAX_SWEEPS, PURPOSE_COUNT - 1, draws - 1, UINT32_MAX}};
    struct images images = {{{0}}};
    if (!check_bits_are_apart(largest, &images, verdict))
        return false;
    /* Every purpose and draw, at the sweeps and tids where a carry runs furthest. */
    for (uint64_t power = 1; power <= ISING_MAX_SWEEPS; power *= 2) {
        for (uint32_t i = 0; i < 2 * PURPOSE_COUNT * draws; i++) {
            uint64_t sweep = power - i % 2;
            struct address at = {{sweep, i / 2 / draws, i / 2 % draws, (uint32_t)~sweep}};
            if (!check_bits_combine(at, &images, verdict) || !check_cpu_counter(at, verdict))
                return false;
        }
    }
    return true;
}

/* A hash table, since sorting the keys of a large batch of tiny lattices takes as long as a sweep.
 */
bool check_keys(const struct ising_chain *chains, size_t n_chains, char *verdict)
{
    int bits = 1;
    while ((size_t)1 << bits < 2 * n_chains)
        bits++;
    size_t slots = (size_t)1 << bits;
    uint32_t *holders = calloc(slots, sizeof *holders); /* 1 + the chain, or 0 */
    bool distinct = holders || refuse(verdict, OUT_OF_MEMORY);
    for (size_t c = 0; c < n_chains && distinct; c++) {
        size_t slot = chains[c].key * 0x9E3779B97F4A7C15U >> (64 - bits);
        while (holders[slot] && chains[holders[slot] - 1].key != chains[c].key)
            slot = (slot + 1) % slots;
        if (holders[slot])
            distinct = refuse(verdict,
                              "shared stream: chains %u and %zu of the batch have the same "
                              "key; give like chains a replica each, or else choose another seed",
                              holders[slot] - 1, c);
        holders[slot] = (uint32_t)c + 1;
    }
    free(holders);
    return distinct;
}
