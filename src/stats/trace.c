#include "stats/trace.h"

#include "fail.h"
#include "integers.h"
#include "stats/autocorrelation.h"
#include "system/packed.h"

#include <math.h>

#define FEWEST_BINS 64 /* in a chain of 100 tau, the window then still spans several */

size_t trace_most_bins(const struct point *point)
{
    return greatest(MAX_BINS / point->n_chains, FEWEST_BINS);
}

struct trace *trace_create(const struct point *point, uint64_t length)
{
    uint64_t bin_width = divide_up(length, trace_most_bins(point));
    size_t n_bins = length / bin_width;
    struct trace *trace = allocate(1, sizeof *trace + (n_bins + 1) * sizeof *trace->bins);
    trace->length = length;
    trace->bin_width = bin_width;
    trace->n_bins = n_bins;
    trace->late_from = n_bins / 2;
    for (int i = 0; i < FLUCTUATING_COUNT; i++) {
        trace->late_lowest[i] = INFINITY;
        trace->late_highest[i] = -INFINITY;
    }
    return trace;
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

/* `wanted` is a set of quantities that the compiler knows, and the others must be zero. */
__attribute__((always_inline)) static inline void record_bins(struct trace *trace,
                                                              const struct piece *piece,
                                                              const struct quantities *origin,
                                                              unsigned wanted)
{
    double per_site = 1 / (double)site_count(piece->point->side);
    for (size_t k = 0, bin = piece->first / trace->bin_width; k < piece->count; bin++) {
        uint64_t end = (bin + 1) * trace->bin_width - piece->first;
        struct moments moments = trace->bins[bin];
        for (; k < end && k < piece->count; k++) {
            struct quantities values = piece_mirrored_quantities(piece, k, per_site);
            moments_record(&moments, &values, origin, 1, wanted);
#pragma GCC unroll 16
            for (int i = 0; i < FLUCTUATING_COUNT; i++) {
                double offset = values.of[i] - origin->of[i];
                if (!(wanted >> i & 1) || bin < trace->late_from)
                    continue;
                trace->late_lowest[i] =
                    offset < trace->late_lowest[i] ? offset : trace->late_lowest[i];
                trace->late_highest[i] =
                    offset > trace->late_highest[i] ? offset : trace->late_highest[i];
            }
        }
        trace->bins[bin] = moments;
    }
}

void trace_record(struct trace *trace, const struct piece *piece, const struct quantities *origin)
{
    double per_site = 1 / (double)site_count(piece->point->side);
    if (piece->first == 0) {
        struct quantities values = piece_mirrored_quantities(piece, 0, per_site);
        for (int i = 0; i < FLUCTUATING_COUNT; i++)
            trace->first[i] = values.of[i] - origin->of[i];
    }
    record_changes(trace, piece);
    if (chain_has_field(&piece->point->chain))
        record_branch(trace, piece);

    /* Most runs have few of the quantities, and should not pay for the others. */
    const unsigned series = piece->point->series & quantity_series();
    if (series < SERIES_BIT(SERIES_FIELD_ALIGNMENT) && !chain_has_field(&piece->point->chain))
        record_bins(trace, piece, origin, (1U << QUANTITY_Q2) - 1);
    else if (series < SERIES_BIT(FIRST_APPENDED))
        record_bins(trace, piece, origin, ~(((1U << N_APPENDED) - 1) << QUANTITY_APPENDED));
    else
        record_bins(trace, piece, origin, ~0U);
}
