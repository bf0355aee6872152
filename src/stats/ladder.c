#include "stats/ladder.h"

#include "fail.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>

#define TRIPS_NEEDED 3
#define SLOW_LADDERS_ALLOWED 0.1 /* among many disorder samples, a few are always hard */

struct traffic {
    double swaps, offers, round_trips, ladders, slow_ladders;
    double turning_trips; /* those to a hottest rung where lattices turn freely */
};

/* For free(): how much a cumulative series grew from the first kept measurement to the last. */
static int64_t *read_growth(const struct pool_file *file, enum series series)
{
    SCOPED union ising_value *ends = allocate(2 * file->info->n_chains, sizeof *ends);
    struct block block = {0, file->info->n_chains, file->first, 1};
    reader_series(file->reader, series, block, ends);
    block.first += file->count - 1;
    reader_series(file->reader, series, block, ends + file->info->n_chains);
    int64_t *growth = allocate(file->info->n_chains, sizeof *growth);
    for (size_t c = 0; c < file->info->n_chains; c++)
        growth[c] = ends[file->info->n_chains + c].total - ends[c].total;
    return growth;
}

/* How often a rung was offered a swap upwards before a measurement: see ising_ladder_state. */
static uint64_t offers_before(uint64_t sweep, uint64_t exchange_every, size_t rung)
{
    uint64_t rounds = sweep ? (sweep - 1) / exchange_every : 0;
    return (rounds + (rung % 2 == 0)) / 2;
}

static void add_file(const struct pool_file *file, const struct row *rows, struct traffic *traffic)
{
    const struct run_info *info = file->info;
    SCOPED int64_t *swaps = read_growth(file, SERIES_SWAPS),
                   *trips = read_growth(file, SERIES_ROUND_TRIPS);
    reader_rest(file->reader);
    uint64_t from = schedule_sweep(&info->measurements, file->first);
    uint64_t to = schedule_sweep(&info->measurements, file->first + file->count - 1);

    /* Ladders follow one another, each with the temperatures in the order of the config. */
    size_t n_rungs = info->rungs;
    SCOPED size_t *places = allocate(n_rungs, sizeof *places); /* of the rungs, from the coldest */
    gsl_sort_index(places, &info->chains->T, sizeof *info->chains / sizeof(double), n_rungs);
    size_t coldest = places[0], hottest = places[n_rungs - 1];
    for (size_t rung = 0; rung < n_rungs; rung++) {
        uint64_t offers = offers_before(to, info->exchange_every, rung) -
                          offers_before(from, info->exchange_every, rung);
        for (size_t ladder = 0; ladder + n_rungs <= info->n_chains; ladder += n_rungs) {
            struct traffic *sums = &traffic[file->members[ladder + places[rung]].point];
            sums->swaps += (double)swaps[ladder + places[rung]];
            sums->offers += rung + 1 < n_rungs ? (double)offers : 0;
            sums->round_trips += (double)trips[ladder + coldest];
            sums->slow_ladders += trips[ladder + coldest] < TRIPS_NEEDED;
            sums->ladders++;
            if (rows[file->members[ladder + hottest].point].turns_freely)
                sums->turning_trips += (double)trips[ladder + coldest];
        }
    }
}

void ladder_report(const struct pool *pool, struct row *rows)
{
    SCOPED struct traffic *traffic = allocate(pool->n_points, sizeof *traffic);
    for (size_t f = 0; f < pool->n_files; f++)
        if (pool->files[f].info->exchange_every && pool->files[f].count)
            add_file(&pool->files[f], rows, traffic);
    for (size_t p = 0; p < pool->n_points; p++) {
        const struct traffic *sums = &traffic[p];
        if (sums->ladders == 0)
            continue;
        if (sums->offers > 0)
            rows[p].swap_rate = sums->swaps / sums->offers;
        rows[p].round_trips = sums->round_trips / sums->ladders;
        if (sums->slow_ladders > SLOW_LADDERS_ALLOWED * sums->ladders)
            rows[p].status = status_first_of(rows[p].status, STATUS_UNMIXED);
        /* Each such trip is a fresh look for the other branch. */
        rows[p].missed_share = fmin(rows[p].missed_share, 0.5 / sums->turning_trips);
    }
}
