#include "stats/ladder.h"

#include "fail.h"

#include <math.h>
#include <stdlib.h>

#define TRIPS_NEEDED 3
#define SLOW_LADDERS_ALLOWED 0.1 /* among many disorder samples, a few are always hard */

struct traffic {
    double swaps, offers, round_trips, ladders, slow_ladders;
    double turning_trips; /* those to a hottest rung where lattices turn freely */
};

/* For free(): how much a cumulative series grew from the first kept measurement to the last. */
static int64_t *read_growth(struct reader *reader, const struct pool_file *file, enum series series)
{
    union ising_value *ends = allocate(2 * file->n_chains, sizeof *ends);
    struct block block = {0, file->n_chains, file->first, 1};
    reader_series(reader, series, block, ends);
    block.first += file->count - 1;
    reader_series(reader, series, block, ends + file->n_chains);
    int64_t *growth = allocate(file->n_chains, sizeof *growth);
    for (size_t c = 0; c < file->n_chains; c++)
        growth[c] = ends[file->n_chains + c].total - ends[c].total;
    free(ends);
    return growth;
}

/* How often a rung was offered a swap upwards before a measurement: see ladder_state. */
static uint64_t offers_before(uint64_t sweep, uint64_t exchange_every, size_t rung)
{
    uint64_t rounds = sweep ? (sweep - 1) / exchange_every : 0;
    return (rounds + (rung % 2 == 0)) / 2;
}

static void add_file(const struct pool_file *file, const struct row *rows, struct traffic *traffic)
{
    struct reader *reader = pool_acquire(file);
    const struct run_info *info = reader_info(reader);
    int64_t *swaps = read_growth(reader, file, SERIES_SWAPS);
    int64_t *trips = read_growth(reader, file, SERIES_ROUND_TRIPS);
    uint64_t from = schedule_sweep(&info->measurements, file->first);
    uint64_t to = schedule_sweep(&info->measurements, file->first + file->count - 1);

    /* Ladders follow one another, each with the temperatures in the order of the config. */
    size_t n_rungs = info->rungs, coldest = 0, hottest = 0;
    for (size_t place = 0; place < n_rungs; place++) {
        coldest = info->chains[place].T < info->chains[coldest].T ? place : coldest;
        hottest = info->chains[place].T > info->chains[hottest].T ? place : hottest;
    }
    for (size_t place = 0; place < n_rungs; place++) {
        size_t rung = 0;
        for (size_t other = 0; other < n_rungs; other++)
            rung += info->chains[other].T < info->chains[place].T;
        uint64_t offers = offers_before(to, file->exchange_every, rung) -
                          offers_before(from, file->exchange_every, rung);
        for (size_t ladder = 0; ladder + n_rungs <= file->n_chains; ladder += n_rungs) {
            struct traffic *sums = &traffic[file->members[ladder + place].point];
            sums->swaps += (double)swaps[ladder + place];
            sums->offers += rung + 1 < n_rungs ? (double)offers : 0;
            sums->round_trips += (double)trips[ladder + coldest];
            sums->slow_ladders += trips[ladder + coldest] < TRIPS_NEEDED;
            sums->ladders++;
            if (rows[file->members[ladder + hottest].point].turns_freely)
                sums->turning_trips += (double)trips[ladder + coldest];
        }
    }
    free(swaps);
    free(trips);
    pool_release(file, reader);
}

void ladder_report(const struct pool *pool, struct row *rows)
{
    struct traffic *traffic = allocate(pool->n_points, sizeof *traffic);
    for (size_t f = 0; f < pool->n_files; f++)
        if (pool->files[f].exchange_every && pool->files[f].count)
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
        /* Each such trip is a fresh chance to find the other branch. */
        rows[p].missed_share = fmin(rows[p].missed_share, 0.5 / sums->turning_trips);
    }
    free(traffic);
}
