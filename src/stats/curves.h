/* The curves of all sizes of one model, and their values. */
#ifndef ISING_STATS_CURVES_H
#define ISING_STATS_CURVES_H

#include "stats/curve.h"

/* Two neighbouring temperatures of one size. */
struct grid_step {
    const struct row *hotter, *colder;
};

struct curves {
    size_t count, n_rows;
    struct curve *of;        /* by L, then by beta */
    const struct row **rows; /* those that are used, in the same order */
    /* The largest size's worst step that leaps over much of the ordering; zeros if there is none.
     */
    struct grid_step leap;
};

struct curve_point {
    struct observables value;
    size_t n_deviations;
    struct observables deviations[MAX_BLOCKS + 1]; /* see jackknife_deviations */
};

/* The point and its derivatives by beta. */
struct expansion {
    struct curve_point at, slope;
    struct observables curvature;
};

/* Why a row takes no part in any curve, or NULL. */
const char *curves_exclusion(const struct row *row);

/* From a table of one model, with its deviations. Each run of temperatures that lie close enough
 * together gives a curve: by reweighting or, with disorder, by interpolation. Whether or not it
 * succeeds, the curves are for curves_free. */
bool curves_build(struct curves *curves, const struct pool *pool, const struct table *table,
                  struct error *error);
void curves_free(struct curves *curves);

static inline bool curve_covers(const struct curve *curve, double beta)
{
    return beta >= curve->beta_low && beta <= curve->beta_high;
}

/* `deviations` may be NULL. */
struct observables curve_values(const struct curve *curve, double beta,
                                struct observables *deviations);
void curve_evaluate(const struct curve *curve, double beta, struct curve_point *result);
/* For free(). */
struct expansion *curve_expand(const struct curve *curve, double beta);

static inline struct estimate curve_point_estimate(const struct curve_point *point,
                                                   enum observable_id id)
{
    return (struct estimate){point->value.of[id],
                             observables_error(point->deviations, point->n_deviations, id)};
}

#endif
