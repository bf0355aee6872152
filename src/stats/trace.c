#include "stats/trace.h"

#include "integers.h"
#include "stats/autocorrelation.h"
#include "system/packed.h"

#include <math.h>

#define FEWEST_BINS 64 /* in a chain of 100 tau, the window then still spans several */

/* Most runs have few of the quantities, and should not pay for the others. */
#define QUANTITIES_BELOW(quantity) ((1U << (quantity)) - 1)
#define PLAIN_QUANTITIES QUANTITIES_BELOW(QUANTITY_Q2)
#define FIELD_QUANTITIES (~(QUANTITIES_BELOW(N_APPENDED) << QUANTITY_APPENDED))
#define NO_FIELD_QUANTITIES (FIELD_QUANTITIES & QUANTITIES_BELOW(QUANTITY_MIRROR_WEIGHT))
#define ALL_QUANTITIES (~0U)

static unsigned quantities_of(const struct point *point)
{
    unsigned series = point->series & quantity_series();
    if (series >= SERIES_BIT(FIRST_APPENDED))
        return ALL_QUANTITIES;
    if (chain_has_field(&point->chain))
        return FIELD_QUANTITIES;
    return series < SERIES_BIT(SERIES_FIELD_ALIGNMENT) ? PLAIN_QUANTITIES : NO_FIELD_QUANTITIES;
}

static size_t block_of_bin(const struct trace *trace, const struct piece *piece, size_t bin)
{
    if (piece->point->n_samples > 1)
        return 0;
    double bin_fraction = (double)trace->bin_width / (double)trace->length;
    return block_of(piece->point, piece->member, (double)bin * bin_fraction, TIME_BLOCKS);
}

/* Where there are many chains, each gets fewer bins. */
static void lay_out(struct trace *trace, const struct piece *piece)
{
    trace->length = piece->file->count;
    trace->bin_width =
        divide_up(trace->length, greatest(MAX_BINS / piece->point->n_chains, FEWEST_BINS));
    trace->n_bins = trace->length / trace->bin_width;
    trace->late_from = trace->n_bins / 2;
    trace->quantities = quantities_of(piece->point);
    trace->bin_size =
        (size_t)__builtin_popcount(trace->quantities & QUANTITIES_BELOW(FLUCTUATING_COUNT));
    trace->first_block = block_of_bin(trace, piece, 0);
    trace->n_blocks =
        block_of_bin(trace, piece, (trace->length - 1) / trace->bin_width) + 1 - trace->first_block;
}

size_t trace_bytes(const void *context, const struct piece *chain)
{
    (void)context;
    struct trace trace;
    lay_out(&trace, chain);
    return sizeof trace + trace.n_blocks * sizeof *trace.blocks +
           trace.n_bins * trace.bin_size * sizeof *trace.bins;
}

static void begin(struct trace *trace, const struct piece *piece)
{
    lay_out(trace, piece);
    trace->bins = (double *)(trace->blocks + trace->n_blocks);
    trace->origin = piece_mirrored_quantities(piece, 0, 1 / (double)site_count(piece->point->side));
    for (int i = 0; i < FLUCTUATING_COUNT; i++) {
        trace->late_lowest[i] = INFINITY;
        trace->late_highest[i] = -INFINITY;
    }
}

static void record_changes(struct trace *trace, const struct piece *piece)
{
    const union ising_value *energies = piece->of[SERIES_BOND_ENERGY];
    uint64_t changes = piece->first && energies[0].total != trace->bond_energy;
    for (size_t k = 1; k < piece->count; k++)
        changes += energies[k].total != energies[k - 1].total;
    trace->changes += changes;
    trace->bond_energy = energies[piece->count - 1].total;
}

static void record_branch(struct trace *trace, const struct piece *piece)
{
    for (size_t k = 0; k < piece->count; k++) {
        int64_t now = piece->of[SERIES_MAGNETIZATION][k].total;
        trace->sign_changes += (double)now * (double)trace->magnetization < 0;
        trace->magnetization = now ? now : trace->magnetization;
        double cost = -2 * piece->point->chain.beta * field_energy_of(piece->of, k, piece->point);
        trace->flip_cost.sum += cost;
        trace->flip_cost.absolute += fabs(cost);
        trace->flip_cost.squares += cost * cost;
    }
}

__attribute__((always_inline)) static inline void close_bin(struct trace *trace,
                                                            const struct piece *piece)
{
    const struct moments *filled = &trace->filling;
    size_t bin = trace->bin++;
    moments_add(&trace->blocks[block_of_bin(trace, piece, bin) - trace->first_block], filled, 1);
    double *squares = bin < trace->late_from ? trace->early_squares : trace->late_squares;
    for (size_t i = 0; bin < trace->n_bins && i < trace->bin_size; i++) {
        trace->bins[bin * trace->bin_size + i] = filled->sum[i];
        squares[i] += filled->squares[i];
    }
    trace->filling = (struct moments){0};
    trace->in_bin = 0;
}

/* Measurements [k, end) lie in one bin. The compiler knows `wanted` and `is_late`. */
__attribute__((always_inline)) static inline void fill_bin(struct trace *restrict trace,
                                                           const struct piece *restrict piece,
                                                           size_t k, size_t end, unsigned wanted,
                                                           bool is_late)
{
    double per_site = 1 / (double)site_count(piece->point->side);
    for (; k < end; k++) {
        struct quantities values = wanted >> QUANTITY_MIRROR_WEIGHT
                                       ? piece_mirrored_quantities(piece, k, per_site)
                                       : piece_quantities(piece, k, per_site);
        moments_record(&trace->filling, &values, &trace->origin, 1, wanted);
#pragma GCC unroll 16
        for (int i = 0; i < FLUCTUATING_COUNT; i++) {
            double offset = values.of[i] - trace->origin.of[i];
            if (!(wanted >> i & 1) || !is_late)
                continue;
            trace->late_lowest[i] = trace->late_lowest[i] < offset ? trace->late_lowest[i] : offset;
            trace->late_highest[i] =
                trace->late_highest[i] > offset ? trace->late_highest[i] : offset;
        }
    }
}

__attribute__((always_inline)) static inline void
record_bins(struct trace *trace, const struct piece *piece, unsigned wanted)
{
    for (size_t k = 0, end; k < piece->count; k = end) {
        end = least(piece->count, k + trace->bin_width - trace->in_bin);
        if (trace->bin < trace->late_from)
            fill_bin(trace, piece, k, end, wanted, false);
        else
            fill_bin(trace, piece, k, end, wanted, true);
        trace->in_bin += end - k;
        if (trace->in_bin == trace->bin_width || piece->first + end == trace->length)
            close_bin(trace, piece);
    }
}

void trace_record(const void *context, const struct piece *piece, void *digest)
{
    (void)context;
    struct trace *trace = digest;
    if (piece->first == 0)
        begin(trace, piece);
    record_changes(trace, piece);
    if (trace->quantities == PLAIN_QUANTITIES) {
        record_bins(trace, piece, PLAIN_QUANTITIES);
    } else if (trace->quantities == NO_FIELD_QUANTITIES) {
        record_bins(trace, piece, NO_FIELD_QUANTITIES);
    } else {
        if (chain_has_field(&piece->point->chain))
            record_branch(trace, piece);
        if (trace->quantities == FIELD_QUANTITIES)
            record_bins(trace, piece, FIELD_QUANTITIES);
        else
            record_bins(trace, piece, ALL_QUANTITIES);
    }
}
