#include "stats/reweighting.h"

#include "fail.h"
#include "integers.h"
#include "system/packed.h"

#include <gsl/gsl_linalg.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In standard deviations of a run's energy. Shifting its mean by one leaves exp(-1) of the
 * statistics. A bin stands at the mean energy of its content, which misstates the effect of a
 * shift by only (bin width)^2 / 12 = 3e-4 of itself. */
#define REACH_OUTSIDE 1.0
#define REACH_BETWEEN 1.5
#define HISTOGRAM_REACH 6
#define BINS_PER_SIGMA 16

#define RUN_BINS ((size_t)2 * HISTOGRAM_REACH * BINS_PER_SIGMA)
#define MOST_BLOCKS 64
#define BLOCKS_IN_MEMORY 8192 /* over all runs: 190 MB */
#define NEGLIGIBLE_LOG (-40)
#define MAX_NEWTON_STEPS 100

/* Each run has RUN_BINS bins of its own, and a bin has n_blocks + 1 moments. They are first sums
 * over one jackknife block. Once solved, moments j < n_blocks leave out block j and are scaled so
 * that the weight of the last, whole one applies to them too. */
struct reweighting {
    struct blocking blocking;
    struct quantities origin;
    struct point point; /* with the series that all runs have */
    struct moments *moments;
    double *energy; /* of each bin, less the origin's */
    double *log_denominator;
};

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

static double energy_width(const struct row *row)
{
    return sqrt(row->of[OBS_C].value * (double)site_count(row->point.side)) / row->point.chain.beta;
}

bool reweighting_overlaps(const struct row *a, const struct row *b)
{
    double gap = fabs(a->of[OBS_E].value - b->of[OBS_E].value) * (double)site_count(a->point.side);
    return gap <= REACH_BETWEEN * (energy_width(a) + energy_width(b));
}

static struct moments *bin_moments(const struct reweighting *reweighting, size_t bin)
{
    return reweighting->moments + bin * (reweighting->blocking.n_blocks + 1);
}

static void prepare(struct curve *curve, size_t most_blocks)
{
    const struct row *first = curve->rows[0], *last = curve->rows[curve->n_rows - 1];
    struct reweighting *reweighting = curve->reweighting = allocate(1, sizeof *reweighting);
    reweighting->point = first->point;
    reweighting->origin = (struct quantities){{[QUANTITY_E] = first->of[OBS_E].value,
                                               [QUANTITY_M] = first->of[OBS_M].value,
                                               [QUANTITY_ABS_M] = first->of[OBS_ABS_M].value,
                                               [QUANTITY_M2] = first->of[OBS_M2].value}};
    curve->scale = INFINITY;
    reweighting->blocking = (struct blocking){most_blocks, 0};
    for (size_t k = 0; k < curve->n_rows; k++) {
        const struct row *row = curve->rows[k];
        struct blocking blocking =
            blocking_for((double)row->point.n_measurements, row->tau_measurements, most_blocks);
        if (blocking.n_blocks < reweighting->blocking.n_blocks ||
            (blocking.n_blocks == reweighting->blocking.n_blocks &&
             blocking.inflation > reweighting->blocking.inflation))
            reweighting->blocking = blocking;
        reweighting->point.series &= row->point.series;
        curve->scale = fmin(curve->scale, 1 / energy_width(row));
    }
    /* An overlap is of two lattices, and the energy of one does not reweight it. */
    reweighting->point.series &= series_possible(0);
    curve->beta_low = fmax(first->point.chain.beta / 2,
                           first->point.chain.beta - REACH_OUTSIDE / energy_width(first));
    curve->beta_high = last->point.chain.beta + REACH_OUTSIDE / energy_width(last);
    curve->step = curve->scale / 50;
    curve->n_deviations = reweighting->blocking.n_blocks;
    size_t n_bins = curve->n_rows * RUN_BINS;
    reweighting->moments = allocate(n_bins * (curve->n_deviations + 1), sizeof(struct moments));
    reweighting->energy = allocate(n_bins, sizeof(double));
    reweighting->log_denominator = allocate(n_bins, sizeof(double));
}

static void record_values(const struct destination *to, size_t block,
                          const struct quantities *values, double weight)
{
    const struct reweighting *reweighting = to->curve->reweighting;
    double place =
        (values->of[QUANTITY_E] - to->mean_e) * to->bins_per_e + HISTOGRAM_REACH * BINS_PER_SIGMA;
    size_t bin = to->run * RUN_BINS + (place < 0 ? 0 : (size_t)fmin(place, RUN_BINS - 1));
    moments_record(bin_moments(reweighting, bin) + block, values, &reweighting->origin, weight,
                   ~0U);
}

/* A measurement counts by how independent it is. Under flips it shares its weight with its mirror
 * image, which has another energy. */
static void record_piece(void *context, const struct piece *piece)
{
    const struct histogram_scan *scan = context;
    const struct member *member = piece->member;
    const struct destination *to = &scan->destinations[scan->table->row_of_point[member->point]];
    if (!to->curve)
        return;
    const struct point *point = piece->point;
    double worth = 0.5 / scan->table->point_taus[member->point];
    double per_site = 1 / (double)site_count(point->side);
    double per_measurement = 1 / (double)piece->file->count;
    for (size_t k = 0; k < piece->count; k++) {
        size_t block = block_of(point, member, (double)(piece->first + k) * per_measurement,
                                to->curve->reweighting->blocking.n_blocks);
        struct quantities values = piece_quantities(piece, k, per_site);
        double field_energy = field_energy_of(piece->of, k, point);
        double mirror = piece->file->info->flip_every && point->chain.h != 0
                            ? mirror_weight(field_energy, point->chain.beta)
                            : 0;
        record_values(to, block, &values, worth * (1 - mirror));
        if (mirror == 0)
            continue;
        values.of[QUANTITY_E] -= 2 * field_energy * per_site;
        values.of[QUANTITY_M] *= -1;
        record_values(to, block, &values, worth * mirror);
    }
}

/* Leaves each block out in turn. */
static void form_jackknife_samples(const struct curve *curve)
{
    const struct reweighting *reweighting = curve->reweighting;
    size_t n_blocks = reweighting->blocking.n_blocks;
    for (size_t bin = 0; bin < curve->n_rows * RUN_BINS; bin++) {
        struct moments *moments = bin_moments(reweighting, bin), total = {0};
        for (size_t j = 0; j < n_blocks; j++)
            moments_add(&total, &moments[j], 1);
        if (total.count == 0)
            continue;
        reweighting->energy[bin] =
            total.sum[QUANTITY_E] / total.count * (double)site_count(curve->side);
        for (size_t j = 0; j <= n_blocks; j++) {
            struct moments rest = total;
            moments_add(&rest, &moments[j], -1);
            /* Less than this is what rounding leaves of a bin with nothing else in it. */
            moments[j] = rest.count > 1e-9 * total.count ? rest : (struct moments){0};
        }
    }
}

/* The free energies of the runs of a curve. With g_k = ln(count_k / Z_k), a measurement of energy E
 * came from run k with the probability exp(g_k - beta_k E) / denominator(E); the solution is the g
 * for which these add up to each run's count. That is the minimum of a convex function. */
struct solver {
    const struct curve *curve;
    double *g, *shares, *log_denominator;
    gsl_vector *excess;
    gsl_matrix *hessian; /* as its Cholesky factor */
};

/* Fills the shares of the runs in a bin, and returns the logarithm of its denominator. */
static double share_bin(const struct solver *solver, size_t bin)
{
    const struct curve *curve = solver->curve;
    double energy = curve->reweighting->energy[bin], sum = 0;
    double own = solver->g[bin / RUN_BINS] - curve->rows[bin / RUN_BINS]->point.chain.beta * energy;
    for (size_t k = 0; k < curve->n_rows; k++) {
        double exponent = solver->g[k] - curve->rows[k]->point.chain.beta * energy - own;
        sum += solver->shares[k] = exponent > NEGLIGIBLE_LOG ? exp(exponent) : 0;
    }
    for (size_t k = 0; k < curve->n_rows; k++)
        solver->shares[k] /= sum;
    return own + log(sum);
}

static void add_to_hessian(const struct solver *solver, double count)
{
    size_t n = solver->curve->n_rows;
    for (size_t k = 0; k < n; k++) {
        double *line = gsl_matrix_ptr(solver->hessian, k, 0), expected = count * solver->shares[k];
        line[k] += expected;
        for (size_t l = 0; expected > 0 && l < n; l++)
            line[l] -= expected * solver->shares[l];
    }
}

/* Newton's method. A jackknife sample starts from the whole data's solution, and keeps its Hessian.
 */
static bool solve(const struct solver *solver, size_t sample)
{
    const struct curve *curve = solver->curve;
    bool is_whole = sample == curve->n_deviations;
    for (int step = 0; step < MAX_NEWTON_STEPS; step++) {
        gsl_vector_set_zero(solver->excess);
        if (is_whole)
            gsl_matrix_set_zero(solver->hessian);
        for (size_t bin = 0; bin < curve->n_rows * RUN_BINS; bin++) {
            double count = bin_moments(curve->reweighting, bin)[sample].count;
            if (count == 0)
                continue;
            solver->log_denominator[bin] = share_bin(solver, bin);
            solver->excess->data[bin / RUN_BINS] -= count;
            for (size_t k = 0; k < curve->n_rows; k++)
                solver->excess->data[k] += count * solver->shares[k];
            if (is_whole)
                add_to_hessian(solver, count);
        }
        if (is_whole) {
            /* Only differences of g matter; this holds the first in place. */
            *gsl_matrix_ptr(solver->hessian, 0, 0) += (double)curve->rows[0]->point.n_measurements;
            if (gsl_linalg_cholesky_decomp1(solver->hessian))
                break;
        }
        gsl_linalg_cholesky_svx(solver->hessian, solver->excess);
        double largest = fmax(gsl_vector_max(solver->excess), -gsl_vector_min(solver->excess));
        if (largest < 1e-8)
            return true;
        for (size_t k = 0; k < curve->n_rows; k++)
            solver->g[k] -= solver->excess->data[k] / fmax(1, largest);
    }
    return false;
}

/* By d ln Z / d beta = -<E>. */
static void guess_free_energies(const struct curve *curve, double *g)
{
    double origin = curve->reweighting->origin.of[QUANTITY_E], minus_log_z = 0;
    for (size_t k = 0; k < curve->n_rows; k++) {
        const struct row *row = curve->rows[k], *before = curve->rows[k ? k - 1 : 0];
        double e = (row->of[OBS_E].value + before->of[OBS_E].value) / 2 - origin;
        minus_log_z += (row->point.chain.beta - before->point.chain.beta) * e *
                       (double)site_count(curve->side);
        g[k] = minus_log_z + log((double)row->point.n_measurements / row->tau_measurements);
    }
}

static bool solve_curve(const struct curve *curve)
{
    const struct reweighting *reweighting = curve->reweighting;
    size_t n = curve->n_rows, n_bins = n * RUN_BINS;
    SCOPED double *whole = allocate(3 * n + n_bins, sizeof *whole);
    struct solver solver = {curve,
                            whole,
                            whole + 2 * n,
                            reweighting->log_denominator,
                            gsl_vector_alloc(n),
                            gsl_matrix_alloc(n, n)};
    guess_free_energies(curve, whole);
    bool is_solved = solve(&solver, curve->n_deviations);

    solver.g = whole + n;
    solver.log_denominator = whole + 3 * n;
    for (size_t j = 0; is_solved && j < curve->n_deviations; j++) {
        memcpy(solver.g, whole, n * sizeof *whole);
        is_solved = solve(&solver, j);
        for (size_t bin = 0; bin < n_bins; bin++) {
            struct moments *moments = bin_moments(reweighting, bin) + j, scaled = {0};
            if (moments->count > 0)
                moments_add(&scaled, moments,
                            exp(reweighting->log_denominator[bin] - solver.log_denominator[bin]));
            *moments = scaled;
        }
    }
    gsl_vector_free(solver.excess);
    gsl_matrix_free(solver.hessian);
    return is_solved;
}

bool reweighting_attach(struct curve *curves, size_t count, const struct pool *pool,
                        const struct table *table, struct error *error)
{
    size_t most_blocks = MOST_BLOCKS, n_runs = 0;
    for (size_t c = 0; c < count; c++)
        n_runs += curves[c].n_rows;
    while (most_blocks > 16 && most_blocks * n_runs > BLOCKS_IN_MEMORY)
        most_blocks /= 2;
    SCOPED struct destination *destinations = allocate(table->n_rows, sizeof *destinations);
    for (struct curve *curve = curves; curve < curves + count; curve++) {
        prepare(curve, most_blocks);
        for (size_t k = 0; k < curve->n_rows; k++)
            destinations[curve->rows[k] - table->rows] = (struct destination){
                curve, k, curve->rows[k]->of[OBS_E].value,
                BINS_PER_SIGMA * (double)site_count(curve->side) / energy_width(curve->rows[k])};
    }
    pool_scan(pool, quantity_series() & series_possible(0), NULL, record_piece,
              &(struct histogram_scan){table, destinations});
    for (const struct curve *curve = curves; curve < curves + count; curve++) {
        form_jackknife_samples(curve);
        if (!solve_curve(curve))
            return error_set(error,
                             "the energy histograms of L = %d from T = %g to %g do not overlap "
                             "enough to be joined; "
                             "add temperatures between them, or raise run.sweeps",
                             curve->side, curve->rows[curve->n_rows - 1]->point.chain.T,
                             curve->rows[0]->point.chain.T);
    }
    return true;
}

void reweighting_free(struct curve *curve)
{
    free(curve->reweighting->moments);
    free(curve->reweighting->energy);
    free(curve->reweighting->log_denominator);
    free(curve->reweighting);
}

static double log_weight(const struct reweighting *reweighting, size_t bin, double beta)
{
    if (bin_moments(reweighting, bin)[reweighting->blocking.n_blocks].count == 0)
        return -INFINITY;
    return -beta * reweighting->energy[bin] - reweighting->log_denominator[bin];
}

struct observables reweighting_evaluate(const struct curve *curve, double beta,
                                        struct observables *deviations)
{
    const struct reweighting *reweighting = curve->reweighting;
    size_t n_blocks = curve->n_deviations, n_bins = curve->n_rows * RUN_BINS;
    size_t first = deviations ? 0 : n_blocks;
    double highest = -INFINITY;
    for (size_t bin = 0; bin < n_bins; bin++)
        highest = fmax(highest, log_weight(reweighting, bin, beta));
    struct moments sums[MOST_BLOCKS + 1] = {0};
    for (size_t bin = 0; bin < n_bins; bin++) {
        double exponent = log_weight(reweighting, bin, beta) - highest;
        if (exponent < NEGLIGIBLE_LOG)
            continue;
        double weight = exp(exponent);
        for (size_t j = first; j <= n_blocks; j++)
            moments_add(&sums[j], bin_moments(reweighting, bin) + j, weight);
    }
    for (size_t j = first; j < n_blocks; j++) {
        struct averages averages = moments_average(&sums[j], &reweighting->origin);
        deviations[j] = observables_from(&averages, &reweighting->point, beta);
    }
    if (deviations)
        observables_deviations(deviations, n_blocks, reweighting->blocking.inflation);
    struct averages averages = moments_average(&sums[n_blocks], &reweighting->origin);
    return observables_from(&averages, &reweighting->point, beta);
}
