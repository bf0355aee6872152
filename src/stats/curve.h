/* The observables of one size as smooth functions of beta, with their errors. */
#ifndef ISING_STATS_CURVE_H
#define ISING_STATS_CURVE_H

#include "stats/table.h"

struct curve {
    const struct row *const *rows; /* by rising beta */
    size_t n_rows;
    int side;
    double beta_low, beta_high; /* where it is valid */
    double scale;               /* a change of beta over which nothing sudden happens */
    double step;                /* for derivatives */
    size_t n_deviations;
    struct reweighting *reweighting; /* NULL where it is interpolated ... */
    double *betas;                   /* ... between these */
};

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

/* From those rows of the table, all of one model, for which is_used is set. Each run of
 * temperatures that lie close enough together gives a curve: by reweighting or, with disorder, by
 * interpolation. The table must have its deviations. */
struct curves curves_build(const struct pool *pool, const struct table *table, const bool *is_used);
void curves_free(struct curves *curves);

static inline bool curve_covers(const struct curve *curve, double beta)
{
    return beta >= curve->beta_low && beta <= curve->beta_high;
}

double curve_value(const struct curve *curve, double beta, enum observable_id id);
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
