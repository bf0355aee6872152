#include "stats/merge.h"

#include "fail.h"

#include <math.h>
#include <stdlib.h>

#define DISAGREE_SIGMAS 5

bool merge_is_needed(const struct pool *pool)
{
    for (size_t p = 1; p < pool->n_points; p++)
        if (point_compare(&pool->points[p - 1], &pool->points[p]) == 0)
            return true;
    return false;
}

/* Blocks of samples are the same in both rows, and share the noise of the disorder. Blocks of time
 * are independent. */
static double covariance_of(const struct row *a, const struct row *b, enum observable_id id)
{
    double covariance = 0;
    for (size_t j = 0; a->point.n_samples > 1 && j < a->n_blocks; j++)
        covariance += a->deviations[j].of[id] * b->deviations[j].of[id];
    return covariance;
}

static void merge_observable(struct row *into, const struct row *other, enum observable_id id)
{
    struct estimate a = into->of[id], b = other->of[id];
    double covariance = covariance_of(into, other, id);
    double apart = a.error * a.error + b.error * b.error - 2 * covariance; /* variance of a - b */
    double weight = fmin(1, fmax(0, (a.error * a.error - covariance) / apart));
    if (isnan(a.error) && !isnan(b.error))
        into->of[id] = b;
    if (!(apart > 0))
        return;
    bool means_nothing = SIGNED_OBSERVABLES & OBS_BIT(id) && !point_has_field(&into->point);
    if (fabs(a.value - b.value) > DISAGREE_SIGMAS * hypot(a.error, b.error) && !means_nothing)
        into->status = status_first_of(into->status, STATUS_DISAGREE);
    into->of[id] =
        (struct estimate){a.value + weight * (b.value - a.value),
                          sqrt(pow((1 - weight) * a.error, 2) + pow(weight * b.error, 2) +
                               2 * weight * (1 - weight) * covariance)};
    for (size_t j = 0; j < into->n_blocks; j++)
        into->deviations[j].of[id] +=
            weight *
            ((j < other->n_blocks ? other->deviations[j].of[id] : 0) - into->deviations[j].of[id]);
}

static void merge_row(struct row *into, const struct row *other)
{
    into->status = status_first_of(into->status, other->status);
    into->observables &= other->observables;
    for (int id = 0; id < OBS_COUNT; id++) {
        merge_observable(into, other, id);
        if (id != OBS_M2 && !(into->observables & OBS_BIT(id)))
            into->of[id] = (struct estimate){NAN, NAN};
    }
    struct point *point = &into->point;
    double values = (double)point->n_measurements / into->tau_measurements +
                    (double)other->point.n_measurements / other->tau_measurements;
    point->series &= other->point.series;
    point->n_chains += other->point.n_chains;
    point->n_units += other->point.n_units;
    point->n_measurements += other->point.n_measurements;
    into->tau_measurements = (double)point->n_measurements / values;
    /* The rest stays that of the shortest interval, which resolves tau best. */
    if (isnan(into->round_trips)) {
        into->swap_rate = other->swap_rate;
        into->round_trips = other->round_trips;
    }
    free(other->deviations);
}

struct table merge_rows(struct row *rows, size_t count)
{
    struct table table = {.rows = rows,
                          .row_of_point = allocate(count, sizeof *table.row_of_point),
                          .point_taus = allocate(count, sizeof *table.point_taus)};
    for (size_t p = 0; p < count; p++) {
        table.point_taus[p] = rows[p].tau_measurements;
        if (p > 0 && point_compare(&rows[table.n_rows - 1].point, &rows[p].point) == 0)
            merge_row(&rows[table.n_rows - 1], &rows[p]);
        else
            rows[table.n_rows++] = rows[p];
        table.row_of_point[p] = table.n_rows - 1;
    }
    return table;
}
