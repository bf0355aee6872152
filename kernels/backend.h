/* What batch.c asks of a back end. The back end owns the memory, in numbered regions, and the order
 * in which it visits cells; the physics comes from the headers that all back ends share. */
#ifndef ISING_BACKEND_H
#define ISING_BACKEND_H

#include "batch.h"
#include "multispin/rule.h"

enum region {
    REGION_SPINS,       /* uint32_t: the arrays of each chain */
    REGION_DISORDER,    /* uint32_t: the arrays of each sample */
    REGION_RULES,       /* struct rule, for each chain */
    REGION_CHAINS,      /* struct chain */
    REGION_LADDERS,     /* struct ladder_state */
    REGION_WAVE,        /* struct phase, for each coordinate */
    REGION_TOTALS,      /* int64_t: see total_index */
    REGION_CORRELATION, /* int64_t: as batch_correlation gives it */
    REGION_COUNT
};

/* The cosine and sine of 2 pi x / L in units of 1 / PHASE_UNIT, so that sums are exact integers. */
struct phase {
    int32_t cosine, sine;
};
enum { PHASE_UNIT = 1 << 24 };

/* A structure factor is gathered as the amplitudes of four modes, in four columns. */
enum { Y_COSINE, Y_SINE, Z_COSINE, Z_SINE, MODES };

INLINE bool series_has_modes(int series)
{
    return series == SERIES_STRUCTURE_FACTOR || series == SERIES_OVERLAP_STRUCTURE_FACTOR;
}

struct problem {
    struct model model;
    struct storage storage;
    uint32_t chains;
    size_t chain_words, sample_words;
    double random_field;
    uint64_t flip_every; /* 0 if no chain is offered flips */
    bool flips_without_field;
    unsigned series;
    uint32_t column[SERIES_COUNT]; /* the first of each measured series */
    size_t region_bytes[REGION_COUNT];
    int threads;
};

/* A measurement's place in REGION_TOTALS: `index` of the `count` that begin at `offset`. */
struct slot {
    size_t offset, count, index;
};

INLINE size_t total_index(const struct problem *problem, struct slot slot, uint32_t column,
                          uint32_t chain)
{
    size_t index = slot.offset + ((size_t)column * problem->chains + chain) * slot.count + slot.index;
    CHECK_INDEX(chain, problem->chains);
    CHECK_INDEX(index, problem->region_bytes[REGION_TOTALS] / sizeof(int64_t));
    return index;
}

/* Where a chain's words begin in REGION_SPINS. */
INLINE size_t chain_offset(const struct problem *problem, uint32_t chain)
{
    CHECK_INDEX(chain, problem->chains);
    return chain * problem->chain_words;
}

INLINE bool is_measured(unsigned series_set, enum series series)
{
    return (series_set & SERIES_BIT(series)) != 0;
}

/* A struct tally, summed over some of a chain's cells. */
struct tally_sum {
    uint64_t opposed, up, aligned;
};

/* The series that tally_cell gives. */
#define TALLIED_SERIES                                                   \
    (SERIES_BIT(SERIES_BOND_ENERGY) | SERIES_BIT(SERIES_MAGNETIZATION) | \
     SERIES_BIT(SERIES_FIELD_ALIGNMENT))

/* The sweeps done at measurement k, or UINT64_MAX if there is none such. */
INLINE uint64_t measurement_time(const struct stretch *stretch, size_t k)
{
    return k < stretch->measurements ? stretch->first_measured + k * stretch->measure_every
                                     : UINT64_MAX;
}

/* Takes up to `sweeps` off the front of a stretch, with the measurements that follow them. */
static inline struct stretch stretch_cut(struct stretch *rest, uint64_t sweeps)
{
    struct stretch front = *rest;
    if (sweeps < rest->to - rest->from)
        front.to = rest->from + sweeps;
    if (front.first_measured > front.to)
        front.measurements = 0;
    if (front.measurements > 1) {
        uint64_t fit = (front.to - front.first_measured) / front.measure_every + 1;
        front.measurements = fit < front.measurements ? fit : front.measurements;
    }
    rest->from = front.to;
    rest->first_measured += front.measurements * front.measure_every;
    rest->measurements -= front.measurements;
    return front;
}

struct engine;
struct probe;
struct thread_report;

/* Calls take effect in order; only `read` must wait for those before it. Totals are added to. */
struct backend_operations {
    const char *(*unusable)(void);
    const char *(*hardware)(void);
    uint64_t (*free_bytes)(void);
    bool storage_by_layer;
    /* Memory that `create` takes beside the regions. */
    size_t (*scratch_bytes)(const struct problem *problem);
    /* Host memory that `read` fills at full speed. */
    void *(*buffer_create)(size_t bytes);
    void (*buffer_free)(void *buffer);

    struct engine *(*create)(const struct problem *problem); /* with every region zero */
    void (*destroy)(struct engine *engine);
    void (*write)(struct engine *engine, enum region region, size_t offset, const void *from,
                  size_t bytes);
    void (*read)(struct engine *engine, enum region region, size_t offset, void *to, size_t bytes);
    void (*fill)(struct engine *engine, enum region region, size_t offset, uint8_t value,
                 size_t bytes);

    /* Measures TALLIED_SERIES on the way, from `slot` on. No measurement is asked at stretch.from,
     * and none at all of an odd lattice. Each sweep begins with the flip that is due (flip.h):
     * flips are too cheap and too frequent to pause for. */
    void (*sweep)(struct engine *engine, struct stretch stretch, struct slot slot);
    /* Measures a set of series as the lattices are now. */
    void (*observe)(struct engine *engine, unsigned series, struct slot slot);
    /* A round of swaps, decided from the TALLIED_SERIES in `slot`. */
    void (*exchange)(struct engine *engine, uint64_t round, struct slot slot);
    void (*correlate)(struct engine *engine);
    /* On a GPU, for the audit: what real threads compute (see audit/probe.h). */
    void (*probe)(const struct probe *probe, struct thread_report *reports);
};

#ifdef __cplusplus
extern "C" {
#endif
const struct backend_operations *cpu_operations(void);
const struct backend_operations *cuda_operations(void);
#ifdef __cplusplus
}
#endif

#endif
