/* Averages with errors: a row per point or, in a quench, per point and time. */
#ifndef ISING_STATS_TABLE_H
#define ISING_STATS_TABLE_H

#include "stats/health.h"

#define MAX_BLOCKS 256

struct row {
    struct point point;
    unsigned observables; /* the set of OBS_BIT()s that apply */
    struct estimate of[OBS_COUNT];
    enum status status;
    const char *spoilt_by; /* if some parts of the point are ok, a file of one that is not */
    double tau_sweeps, tau_measurements, n_values; /* as in the verdict */
    size_t n_blocks;
    struct observables *deviations; /* see jackknife_deviations; only if they were asked for */

    /* In a field: see branches.h. `if_missed` is how far each value would move if the largest
     * share that passes were really missing. */
    double missed_share;
    struct observables if_missed;
    bool turns_freely;

    double swap_rate;   /* with the next hotter rung; NAN for the hottest, and without tempering */
    double round_trips; /* per ladder; NAN without tempering */

    uint64_t sweep;               /* in a quench */
    struct estimate *correlation; /* in a quench: C(r) for r = 0 .. L/2 */
    struct estimate growth;       /* in a quench, in each row of a point: p in length ~ t^p */
};

struct table {
    bool is_quench;
    size_t n_rows;
    struct row *rows;
    /* Outside a quench, for each point of the pool: its row, and its own tau in measurements. */
    size_t *row_of_point;
    double *point_taus;
};

struct table table_compute(const struct pool *pool, bool keep_deviations);
void table_free(struct table *table);

/* A row of which nothing is known yet. */
struct row row_blank(const struct point *point);

#endif
