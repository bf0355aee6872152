/* Every random number has an address, and depends on nothing else: a draw is the first curand4()
 * after curand_init(key, subsequence, offset) on cuRAND's Philox4x32-10. The GPU calls just that;
 * the CPU computes the same function. */
#ifndef ISING_STREAM_H
#define ISING_STREAM_H

#include "multispin/cell.h"

#ifdef __CUDACC__
#include <curand_kernel.h>
#endif

/* Append only: the values shape every trajectory. */
enum purpose {
    PURPOSE_PASS = 0, /* and the next three: the passes of a sweep */
    PURPOSE_HOT_START = 4,
    PURPOSE_SWAP,
    PURPOSE_DISORDER_KEY,
    PURPOSE_DISORDER, /* the field's signs, and the next three: the bonds along each axis */
    PURPOSE_FLIP = PURPOSE_DISORDER + 1 + AXES,
    PURPOSE_CLUSTER,
    PURPOSE_COUNT
};

enum { DRAW_BITS = 6, PURPOSE_BITS = 4, TID_BITS = 28 };

#ifdef LANES_ARE_CHAINS
typedef wide chain_key;
#define KEY_OF(stream, part) (stream)->key[part]
#else
typedef uint64_t chain_key;
#define KEY_OF(stream, part) (stream)->key
#endif

struct stream {
#ifdef LANES_ARE_CHAINS
    chain_key key[WIDES];
#else
    chain_key key;
#endif
    uint64_t sweep; /* or the swap round, or the disorder sample */
    uint32_t purpose;
    word tid;
};

/* What a cluster step draws for each site: first, its bonds back along each axis. */
enum { DRAWN_GHOST = AXES, DRAWN_COIN, DRAWN_KINDS };

#ifndef LANES_ARE_CHAINS
/* A cell has a stream for each of those and each parity. They differ above the bits of its tid. */
KERNEL_INLINE struct stream cluster_stream(uint64_t key, uint64_t round, word tid, uint32_t kind,
                                           uint32_t parity)
{
    struct stream stream = {key, round, PURPOSE_CLUSTER, tid | (2 * kind + parity) << TID_BITS};
    return stream;
}
#endif

/* Philox's counter is (offset / 4, subsequence), and its first round multiplies the low half of
 * each. With tid and the draw's number in the high halves, all draws of a cell share the work of
 * three of the ten rounds. */
INLINE uint64_t stream_subsequence(uint32_t tid)
{
    return (uint64_t)tid << 32;
}

/* In 32-bit words, of which a draw takes four. */
INLINE uint64_t stream_offset(uint64_t sweep, uint32_t purpose, uint32_t draw)
{
    uint32_t high = ((uint32_t)(sweep >> 32) << PURPOSE_BITS | purpose) << DRAW_BITS | draw;
    return 4 * ((uint64_t)high << 32 | (uint32_t)sweep);
}

#ifdef __CUDACC__
/* The state lives in registers, so there is no array of states to overrun or to save. */
KERNEL_INLINE struct cell stream_draw(const struct stream *stream, uint32_t draw)
{
    curandStatePhilox4_32_10_t state;
    curand_init(stream->key, stream_subsequence(stream->tid),
                stream_offset(stream->sweep, stream->purpose, draw), &state);
    uint4 bits = curand4(&state);
    struct cell cell = {{bits.x, bits.y, bits.z, bits.w}};
    return cell;
}
#else
INLINE wide philox_mix(wide a, wide b, chain_word key)
{
    return (wide)parity_of((word)a, (word)b, word_of(key));
}

/* Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011). */
INLINE void philox(wide counter[4], chain_key key)
{
    chain_word key_low = (chain_word)key, key_high = (chain_word)(key >> 32);
    UNROLLED_FOR(round, 10) {
        wide first = multiply_wide(counter[0], 0xD2511F53U);
        wide second = multiply_wide(counter[2], 0xCD9E8D57U);
        counter[0] = philox_mix(upper_half(second), counter[1], key_low);
        counter[1] = second;
        counter[2] = philox_mix(upper_half(first), counter[3], key_high);
        counter[3] = first;
        key_low += 0x9E3779B9U;
        key_high += 0xBB67AE85U;
    }
}

INLINE struct cell stream_draw(const struct stream *stream, uint32_t draw)
{
    uint64_t block = stream_offset(stream->sweep, stream->purpose, draw) / 4;
    wide output[LAYERS][WIDES];
    UNROLLED_FOR(part, WIDES) {
        wide counter[4] = {(wide)word_of((uint32_t)block), (wide)word_of((uint32_t)(block >> 32)),
                           (wide)word_of(0), widen(stream->tid, part)};
        philox(counter, KEY_OF(stream, part));
        UNROLLED_FOR(layer, LAYERS)
            output[layer][part] = counter[layer];
    }
    struct cell cell;
    UNROLLED_FOR(layer, LAYERS)
        cell.layer[layer] = narrow(output[layer]);
    return cell;
}
#endif

/* Keeps a GPU's compiler from putting off part of a draw until after a branch. The two halves of a
 * product would then take an instruction each. */
KERNEL_INLINE struct cell finished_here(struct cell bits)
{
#ifdef __CUDA_ARCH__
    asm volatile(""
                 : "+r"(bits.layer[0]), "+r"(bits.layer[1]), "+r"(bits.layer[2]),
                   "+r"(bits.layer[3]));
#endif
    return bits;
}

/* A number in [0, 1), from the first two words of a draw. */
INLINE double uniform_of(uint32_t high, uint32_t low)
{
    return (double)((uint64_t)high << 21 | low >> 11) * 0x1p-53;
}

#ifndef WORD_IS_VECTOR
/* One for a decision about a whole lattice. */
KERNEL_INLINE double stream_uniform(uint64_t key, uint64_t sweep, uint32_t purpose)
{
    struct stream stream = {key, sweep, purpose, 0};
    struct cell bits = stream_draw(&stream, 0);
    return uniform_of(bits.layer[0], bits.layer[1]);
}
#endif

#endif
