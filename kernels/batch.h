/* A batch of Markov chains on L x L x L periodic lattices, advanced together by one back end.
 *
 * H = -sum J_ij s_i s_j - sum (h + h_i) s_i, each bond once. A chain's trajectory depends on its
 * key, its model and its start alone: never on the back end, the threads, the other chains of the
 * batch, or how the sweeps are cut into stretches. Every function fails through fail(). */
#ifndef ISING_BATCH_H
#define ISING_BATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Raised whenever the same resolved config would give other bits. */
#define TRAJECTORY_VERSION 1

#define MIN_SIDE 4
#define MAX_SIDE 2048
#define MAX_SWEEPS (UINT64_C(1) << 48)
#define MAX_BATCH_CHAINS (1 << 20)
#define NO_CHAIN (-1)

enum backend { BACKEND_AUTO, BACKEND_CUDA, BACKEND_CPU };
enum update { UPDATE_METROPOLIS, UPDATE_HEATBATH };

/* What a measurement can hold. A set of them is a mask of SERIES_BIT()s. */
enum series {
    SERIES_BOND_ENERGY,     /* -sum J_ij s_i s_j; always measured */
    SERIES_MAGNETIZATION,   /* sum s_i; always measured */
    SERIES_FIELD_ALIGNMENT, /* sum sign(h_i) s_i */
    /* Real: |sum s_i exp(i k.r_i)|^2 / N at |k| = 2 pi / L, the mean of k along y and along z. */
    SERIES_STRUCTURE_FACTOR,
    SERIES_OVERLAP,                  /* sum s_i s'_i, where s' is the chain's partner */
    SERIES_OVERLAP_STRUCTURE_FACTOR, /* real: the structure factor of s_i s'_i */
    SERIES_SWAPS,                    /* ladder_state.swaps */
    SERIES_ROUND_TRIPS,              /* ladder_state.round_trips */
    SERIES_COUNT
};
#define SERIES_BIT(series) (1U << (series))

union measurement {
    int64_t total;
    double real;
};

struct chain {
    uint64_t key;    /* of its Philox streams: a hash of the seed and of what the chain is */
    double beta;     /* INFINITY at T = 0, where a flip with dE = 0 has its T -> 0 probability */
    double h;        /* uniform field */
    uint32_t sample; /* which disorder sample */
    int32_t partner; /* the chain of this batch that overlaps are taken with, or NO_CHAIN */
    int32_t hotter;  /* under tempering, the chain of this batch at the next T up, or NO_CHAIN */
    uint32_t rung;   /* under tempering, its place on the ladder; 0 is the coldest */
};

/* All that a chain remembers beside its lattice. Zero at sweep 0, and always without tempering.
 *
 * Swap round r = 1, 2, ... comes between sweep r * exchange_every and the next one, so after the
 * measurement and the snapshot of that sweep. It offers a swap to the rungs (n, n + 1) with n + r
 * odd. */
struct ladder_state {
    int64_t swaps;       /* accepted so far with the next hotter rung */
    int64_t round_trips; /* at rung 0: lattices that came back after reaching the hottest rung */
    int64_t heading;     /* which ends of the ladder the lattice now on this rung has seen */
};

struct disorder {
    uint64_t seed;
    double random_field;   /* h_i = +-this; 0 for none */
    double negative_bonds; /* probability that J_ij = -1; 0 for none */
};

struct batch_spec {
    int side;
    enum update update;
    struct disorder disorder;
    uint64_t exchange_every; /* 0 without tempering */
    /* A flip of the whole lattice is offered after every so many sweeps, like a swap, and follows
     * the swap. 0 for none. Chains that feel no field take part only if flips_without_field. */
    uint64_t flip_every;
    bool flips_without_field;
    unsigned series;         /* the set to measure */
    size_t max_measurements; /* the most that one stretch will ask for */
    size_t n_chains;
    const struct chain *chains; /* copied by batch_create */
    enum backend backend;       /* BACKEND_CUDA or BACKEND_CPU */
    int threads;                /* for the CPU back end; 0 is OpenMP's default */
};

/* Takes the chains from `from` sweeps done to `to` sweeps done. Measurement k = 0 .. measurements-1
 * is of the lattices after first_measured + k * measure_every sweeps, which lie in [from, to]. */
struct stretch {
    uint64_t from, to;
    uint64_t first_measured, measure_every;
    size_t measurements;
};

/* Measurement k of chain c is of[series][c * count + k]; NULL for a series that is not measured. */
struct measurements {
    size_t count;
    const union measurement *of[SERIES_COUNT];
};

/* NULL if the back end can run here, else why not, as a phrase. Asking about CUDA starts it. */
const char *backend_unusable(enum backend backend);
/* The processor or GPU, and the instruction set in use, for people and for the output file. */
const char *backend_hardware(enum backend backend);
/* Memory that a batch could still take on the GPU, or on the host for the CPU back end. */
uint64_t backend_free_bytes(enum backend backend);

/* Memory that batch_create will take. It grows with n_chains and with max_measurements. */
struct batch_bytes {
    uint64_t host, device;
    uint64_t staging;  /* more host memory during batch_create, batch_load and batch_start_hot */
    uint64_t snapshot; /* more host memory for each snapshot_create */
};
struct batch_bytes batch_bytes(const struct batch_spec *spec);

struct batch;

/* Checks the geometry and starts every chain cold: along its field h, and up at h = 0. */
struct batch *batch_create(const struct batch_spec *spec);
void batch_free(struct batch *batch);

/* Replaces a chain's lattice by independent random spins, drawn from its key. */
void batch_start_hot(struct batch *batch, size_t chain);
/* Replaces a chain's lattice by packed spins (see packed.h). `ladder` may be NULL for zeros. */
void batch_load(struct batch *batch, size_t chain, const uint8_t *packed,
                const struct ladder_state *ladder);

/* batch_begin sets a stretch going and, on a GPU, returns at once; batch_finish waits for it.
 * Between the two the caller may read the previous measurements, which last until the next
 * batch_finish, but makes no other call on the batch. */
void batch_begin(struct batch *batch, struct stretch stretch);
struct measurements batch_finish(struct batch *batch);

/* sums[c * (L/2 + 1) + r] = sum over sites of s(x, y, z) s(x, y, z + r) of chain c, as it is now.
 */
void batch_correlation(struct batch *batch, int64_t *sums);

/* A copy of the state of every chain. Taking it is quick; the slower reading may be left to another
 * thread while the batch goes on. Free it before its batch. */
struct snapshot;
struct snapshot *snapshot_create(struct batch *batch);
void snapshot_free(struct snapshot *snapshot);
void snapshot_take(struct snapshot *snapshot);
void snapshot_spins(const struct snapshot *snapshot, size_t chain, uint8_t *packed);
struct ladder_state snapshot_ladder(const struct snapshot *snapshot, size_t chain);

/* A disorder sample, packed. It depends on disorder->seed, the index and L, and on nothing else.
 * Axis 0, 1, 2 is the bond to x + 1, y + 1, z + 1. */
void disorder_field_signs(const struct disorder *disorder, int side, uint32_t sample,
                          uint8_t *packed);
void disorder_bonds(const struct disorder *disorder, int side, uint32_t sample, int axis,
                    uint8_t *packed);

#endif
