#include "stats/curves.h"

#include "fail.h"
#include "integers.h"
#include "stats/interpolation.h"
#include "stats/reweighting.h"

#include <math.h>
#include <stdlib.h>

#define MOST_TEMPERATURES 256 /* of one size: joining their histograms costs up to the cube */
#define MOST_ORDERING \
    0.3 /* in one step of a spline, which so has four or more for the whole rise */

static int compare_rows(const void *left, const void *right)
{
    const struct point *a = &(*(const struct row *const *)left)->point;
    const struct point *b = &(*(const struct row *const *)right)->point;
    return a->side != b->side ? a->side - b->side
                              : (a->chain.beta > b->chain.beta) - (a->chain.beta < b->chain.beta);
}

/* Thins the rows of each size that has too many; returns how many remain in all. */
static size_t thin_out(const struct row **rows, size_t n_rows)
{
    size_t n_kept = 0;
    for (size_t first = 0, end = 0; first < n_rows; first = end) {
        int side = rows[first]->point.side;
        while (end < n_rows && rows[end]->point.side == side)
            end++;
        size_t stride = divide_up(end - first, MOST_TEMPERATURES);
        if (stride > 1)
            notify("L = %d has over %d temperatures: using one in %zu of them", side,
                   MOST_TEMPERATURES, stride);
        for (size_t r = first; r < end; r += stride)
            rows[n_kept++] = rows[r];
    }
    return n_kept;
}

/* The share of its whole rise, from disorder to order, that a Binder cumulant makes in the step.
 * That measures the step against the critical region, whatever the size and the exponents. */
static double ordering(struct grid_step step)
{
    const struct estimate *hot = step.hotter->of, *cold = step.colder->of;
    return fmax(1.5 * (cold[OBS_BINDER].value - hot[OBS_BINDER].value),
                cold[OBS_Q_BINDER].value - hot[OBS_Q_BINDER].value);
}

/* Where energy histograms do not overlap, any average may do anything in between. A spline knows
 * only the averages, and needs more than reweighting does. */
static bool is_bridged(struct grid_step step)
{
    return step.hotter->point.side == step.colder->point.side &&
           reweighting_overlaps(step.hotter, step.colder) &&
           (!chain_has_disorder(&step.hotter->point.chain) || ordering(step) <= MOST_ORDERING);
}

const char *curves_exclusion(const struct row *row)
{
    if (row->status != STATUS_OK)
        return status_kinds[row->status].name;
    if (chain_has_disorder(&row->point.chain) && row->point.n_samples == 1)
        return "only one disorder sample";
    return row->of[OBS_C].value > 0 ? NULL : "infinite temperature";
}

/* A row that is left out for anything but few samples does not tell how ordered its point is. */
static bool is_telling(const struct row *row)
{
    return !curves_exclusion(row) || row->status == STATUS_FEW;
}

static struct grid_step find_leap(const struct row *const *rows, size_t n_rows)
{
    struct grid_step leap = {0};
    for (size_t r = 1; r < n_rows; r++) {
        struct grid_step step = {rows[r - 1], rows[r]};
        if (!is_telling(step.hotter) || !is_telling(step.colder))
            continue;
        int side = step.colder->point.side;
        if (step.hotter->point.side == side && ordering(step) > MOST_ORDERING &&
            !is_bridged(step) &&
            (!leap.colder || side > leap.colder->point.side || ordering(step) > ordering(leap)))
            leap = step;
    }
    return leap;
}

bool curves_build(struct curves *curves, const struct pool *pool, const struct table *table,
                  struct error *error)
{
    const struct row **rows = allocate(table->n_rows, sizeof(struct row *));
    for (size_t r = 0; r < table->n_rows; r++)
        rows[r] = &table->rows[r];
    qsort(rows, table->n_rows, sizeof(struct row *), compare_rows);
    *curves = (struct curves){.of = allocate(table->n_rows, sizeof *curves->of),
                              .rows = rows,
                              .leap = find_leap(rows, table->n_rows)};
    size_t n_rows = 0;
    for (size_t r = 0; r < table->n_rows; r++)
        if (!curves_exclusion(rows[r]))
            rows[n_rows++] = rows[r];
    n_rows = curves->n_rows = thin_out(rows, n_rows);

    bool reweights = n_rows && !chain_has_disorder(&rows[0]->point.chain);
    for (size_t first = 0, end; first < n_rows; first = end) {
        end = first + 1;
        while (end < n_rows && is_bridged((struct grid_step){rows[end - 1], rows[end]}))
            end++;
        struct curve curve = {
            .rows = rows + first, .n_rows = end - first, .side = rows[first]->point.side};
        if (reweights || interpolation_attach(&curve))
            curves->of[curves->count++] = curve;
    }
    return !reweights || reweighting_attach(curves->of, curves->count, pool, table, error);
}

void curves_free(struct curves *curves)
{
    for (struct curve *curve = curves->of; curve < curves->of + curves->count; curve++) {
        if (curve->reweighting)
            reweighting_free(curve);
        free(curve->betas);
    }
    free(curves->of);
    free(curves->rows);
}

struct observables curve_values(const struct curve *curve, double beta,
                                struct observables *deviations)
{
    return curve->reweighting ? reweighting_evaluate(curve, beta, deviations)
                              : interpolation_evaluate(curve, beta, deviations);
}

void curve_evaluate(const struct curve *curve, double beta, struct curve_point *result)
{
    result->n_deviations = curve->n_deviations;
    result->value = curve_values(curve, beta, result->deviations);
}

struct expansion *curve_expand(const struct curve *curve, double beta)
{
    struct expansion *result = allocate(1, sizeof *result);
    struct curve_point *below = &result->at, *slope = &result->slope;
    double step = curve->step;
    double centre = fmin(fmax(beta, curve->beta_low + step), curve->beta_high - step);
    curve_evaluate(curve, centre - step, below);
    curve_evaluate(curve, centre + step, slope);
    struct observables middle = curve_values(curve, centre, NULL);
    for (int id = 0; id < OBS_COUNT; id++) {
        double low = below->value.of[id], high = slope->value.of[id];
        result->curvature.of[id] = (high - 2 * middle.of[id] + low) / (step * step);
        slope->value.of[id] = (high - low) / (2 * step);
        for (size_t j = 0; j < curve->n_deviations; j++)
            slope->deviations[j].of[id] =
                (slope->deviations[j].of[id] - below->deviations[j].of[id]) / (2 * step);
    }
    curve_evaluate(curve, beta, &result->at);
    return result;
}
