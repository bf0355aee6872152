#include "stats/histograms.h"

#include "fail.h"
#include "integers.h"

#include <stdlib.h>
#include <string.h>

#define JOINED_WIDTHS 0.5 /* bins that lie within so much of their width become one */

/* The run of a row within its curve. */
struct destination {
    const struct curve *curve;
    size_t run;
    double mean_e, bins_per_e;
};

struct histogram_scan {
    const struct table *table;
    const struct destination *destinations; /* of each row */
};

static const struct destination *destination_of(const struct histogram_scan *scan,
                                                const struct piece *piece)
{
    return &scan->destinations[scan->table->row_of_point[piece->member->point]];
}

/* Of measurement k of a chain. */
static size_t block_at(const struct destination *to, const struct piece *piece, uint64_t k)
{
    return block_of(piece->point, piece->member, (double)k * (1 / (double)piece->file->count),
                    to->curve->n_deviations);
}

/* The digest of a chain is a histogram for each block that it reaches into. */
static size_t count_blocks(const struct destination *to, const struct piece *chain)
{
    return to->curve ? block_at(to, chain, chain->count - 1) - block_at(to, chain, 0) + 1 : 0;
}

static size_t digest_bytes(const void *context, const struct piece *chain)
{
    return count_blocks(destination_of(context, chain), chain) * RUN_BINS * sizeof(struct moments);
}

static void record_values(const struct destination *to, struct moments *histogram,
                          const struct quantities *values, double weight)
{
    double place =
        (values->of[QUANTITY_E] - to->mean_e) * to->bins_per_e + HISTOGRAM_REACH * BINS_PER_SIGMA;
    size_t bin = place < 0 ? 0 : place < RUN_BINS ? (size_t)place : RUN_BINS - 1;
    moments_record(&histogram[bin], values, &to->curve->reweighting->origin, weight, ~0U);
}

/* A measurement counts by how independent it is. Under flips it shares its weight with its mirror
 * image, which has another energy. */
static void record_piece(const void *context, const struct piece *piece, void *digest)
{
    const struct histogram_scan *scan = context;
    const struct destination *to = destination_of(scan, piece);
    const struct point *point = piece->point;
    double worth = 0.5 / scan->table->point_taus[piece->member->point];
    double per_site = 1 / (double)site_count(point->side);
    size_t first_block = block_at(to, piece, 0);
    for (size_t k = 0; k < piece->count; k++) {
        struct moments *histogram =
            (struct moments *)digest +
            (block_at(to, piece, piece->first + k) - first_block) * RUN_BINS;
        struct quantities values = piece_quantities(piece, k, per_site);
        double field_energy = field_energy_of(piece->of, k, point);
        double mirror = piece->file->info->flip_every && point->chain.h != 0
                            ? mirror_weight(field_energy, point->chain.beta)
                            : 0;
        record_values(to, histogram, &values, worth * (1 - mirror));
        if (mirror == 0)
            continue;
        values.of[QUANTITY_E] -= 2 * field_energy * per_site;
        values.of[QUANTITY_M] *= -1;
        record_values(to, histogram, &values, worth * mirror);
    }
}

static void gather_chain(void *context, const struct piece *chain, const void *digest)
{
    const struct destination *to = destination_of(context, chain);
    const struct reweighting *reweighting = to->curve->reweighting;
    const struct moments *from = digest;
    size_t n_blocks = reweighting->blocking.n_blocks, first = block_at(to, chain, 0);
    for (size_t block = first, end = first + count_blocks(to, chain); block < end; block++) {
        double count = 0;
        for (size_t bin = 0; bin < RUN_BINS; bin++, from++) {
            if (from->count == 0)
                continue;
            struct moments **own = &reweighting->own[to->run * RUN_BINS + bin];
            *own = *own ? *own : allocate(n_blocks + 1, sizeof **own);
            moments_add(*own + block, from, 1);
            moments_add(*own + n_blocks, from, 1);
            count += from->count;
        }
        for (size_t sample = 0; sample <= n_blocks; sample++)
            reweighting->counts[to->run][sample] += sample == block ? 0 : count;
    }
}

/* A bin of one run that is not empty. */
struct own_bin {
    double energy, width;
    size_t number;
};

static double energy_of(const struct curve *curve, const struct moments *bin)
{
    const struct moments *whole = &bin[curve->n_deviations];
    return whole->sum[QUANTITY_E] / whole->count * (double)site_count(curve->side);
}

static int compare_energies(const void *left, const void *right)
{
    const struct own_bin *a = left, *b = right;
    return a->energy != b->energy ? (a->energy > b->energy) - (a->energy < b->energy)
                                  : (a->number > b->number) - (a->number < b->number);
}

/* Sorts the bins, and notes where each joint one begins among them. Returns the number of those. */
static size_t group_bins(const struct curve *curve, struct own_bin *own, size_t *firsts)
{
    size_t n_own = 0, n_joint = 0;
    for (size_t bin = 0; bin < curve->n_rows * RUN_BINS; bin++) {
        const struct moments *moments = curve->reweighting->own[bin];
        double width = energy_width(curve->rows[bin / RUN_BINS]) / BINS_PER_SIGMA;
        if (moments)
            own[n_own++] = (struct own_bin){energy_of(curve, moments), width, bin};
    }
    qsort(own, n_own, sizeof *own, compare_energies);
    double narrowest = 0;
    for (size_t i = 0; i < n_own; i++) {
        narrowest = fmin(narrowest, own[i].width);
        if (i == 0 || own[i].energy - own[firsts[n_joint - 1]].energy > JOINED_WIDTHS * narrowest) {
            firsts[n_joint++] = i;
            narrowest = own[i].width;
        }
    }
    firsts[n_joint] = n_own;
    return n_joint;
}

static void leave_out_each_block(struct moments *bin, size_t n_blocks)
{
    for (size_t j = 0; j < n_blocks; j++) {
        struct moments rest = bin[n_blocks];
        moments_add(&rest, &bin[j], -1);
        /* Less than this is what rounding leaves of a bin with nothing else in it. */
        bin[j] = rest.count > 1e-9 * bin[n_blocks].count ? rest : (struct moments){0};
    }
}

/* The weight of a measurement depends only on its energy, and not on its run. So the work that
 * follows need not grow with the number of runs that overlap. */
static void join_bins(const struct curve *curve)
{
    struct reweighting *reweighting = curve->reweighting;
    SCOPED struct own_bin *own = allocate(curve->n_rows * RUN_BINS, sizeof *own);
    SCOPED size_t *firsts = allocate(curve->n_rows * RUN_BINS + 1, sizeof *firsts);
    size_t n_bins = group_bins(curve, own, firsts), n_blocks = curve->n_deviations;
    reweighting->n_bins = n_bins;
    reweighting->moments = allocate(n_bins * (n_blocks + 1), sizeof(struct moments));
    reweighting->energy = allocate(n_bins, sizeof(double));
    reweighting->log_denominator = allocate(n_bins, sizeof(double));
#pragma omp parallel for schedule(dynamic, BINS_PER_SIGMA)
    for (size_t bin = 0; bin < n_bins; bin++) {
        struct moments *joint = bin_moments(reweighting, bin);
        for (size_t i = firsts[bin]; i < firsts[bin + 1]; i++)
            for (size_t j = 0; j <= n_blocks; j++)
                moments_add(&joint[j], &reweighting->own[own[i].number][j], 1);
        reweighting->energy[bin] = energy_of(curve, joint);
        leave_out_each_block(joint, n_blocks);
    }
}

void histograms_fill(const struct curve *curves, size_t count, const struct pool *pool,
                     const struct table *table)
{
    SCOPED struct destination *destinations = allocate(table->n_rows + 1, sizeof *destinations);
    for (const struct curve *curve = curves; curve < curves + count; curve++)
        for (size_t k = 0; k < curve->n_rows; k++)
            destinations[curve->rows[k] - table->rows] = (struct destination){
                curve, k, curve->rows[k]->of[OBS_E].value,
                BINS_PER_SIGMA * (double)site_count(curve->side) / energy_width(curve->rows[k])};
    struct histogram_scan scan = {table, destinations};
    pool_scan(pool, (struct scanner){quantity_series() & series_possible(0), &scan, digest_bytes,
                                     record_piece, gather_chain});
    for (size_t c = 0; c < count; c++)
        join_bins(&curves[c]);
}
