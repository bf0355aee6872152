#include "stats/interpolation.h"

#include "fail.h"
#include "integers.h"

#include <gsl/gsl_spline.h>
#include <math.h>
#include <string.h>

#define NEIGHBOURS 4 /* rows on either side; a spline's weights fall 3.7-fold with each */

bool interpolation_attach(struct curve *curve)
{
    size_t n = curve->n_rows;
    for (size_t r = 1; r < n; r++)
        if (curve->rows[r]->point.chain.beta <= curve->rows[r - 1]->point.chain.beta)
            return false;
    if (n < 3)
        return false;
    double *betas = curve->betas = allocate(n, sizeof *betas);
    for (size_t r = 0; r < n; r++) {
        betas[r] = curve->rows[r]->point.chain.beta;
        curve->n_deviations = greatest(curve->n_deviations, curve->rows[r]->n_blocks + 1);
    }
    curve->beta_low = betas[0];
    curve->beta_high = betas[n - 1];
    curve->scale = (curve->beta_high - curve->beta_low) / (double)(n - 1);
    curve->step = curve->scale / 50;
    return true;
}

/* A spline is linear in its data, so the one through 1 at a row and 0 elsewhere gives a weight that
 * serves every observable and every deviation. */
static double weight_of(const gsl_interp_type *type, const double *betas, size_t n, size_t row,
                        double beta)
{
    double unit[2 * NEIGHBOURS] = {0};
    unit[row] = 1;
    gsl_interp *spline = gsl_interp_alloc(type, n);
    gsl_interp_init(spline, betas, unit, n);
    double weight = gsl_interp_eval(spline, betas, unit, beta, NULL);
    gsl_interp_free(spline);
    return weight;
}

struct observables interpolation_evaluate(const struct curve *curve, double beta,
                                          struct observables *deviations)
{
    const double *betas = curve->betas;
    beta = fmin(fmax(beta, curve->beta_low), curve->beta_high);
    size_t above = gsl_interp_bsearch(betas, beta, 0, curve->n_rows - 1) + 1;
    size_t first = above > NEIGHBOURS ? above - NEIGHBOURS : 0;
    size_t n = least(above + NEIGHBOURS, curve->n_rows) - first;

    struct observables value = {0};
    if (deviations)
        memset(deviations, 0, curve->n_deviations * sizeof *deviations);
    for (size_t r = 0; r < n; r++) {
        const struct row *row = curve->rows[first + r];
        double weight = weight_of(gsl_interp_cspline, betas + first, n, r, beta);
        double bend = weight - weight_of(gsl_interp_linear, betas + first, n, r, beta);
        for (int id = 0; id < OBS_COUNT; id++) {
            value.of[id] += weight * row->of[id].value;
            if (!deviations)
                continue;
            for (size_t j = 0; j < row->n_blocks; j++)
                deviations[j].of[id] += weight * row->deviations[j].of[id];
            deviations[curve->n_deviations - 1].of[id] += bend * row->of[id].value / 2;
        }
    }
    return value;
}
