/* Taking a batch through a stretch: the order of sweeps, measurements and swaps. */
#include "batch_state.h"
#include "fail.h"

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void clear_rows(struct batch *batch, struct row row)
{
    size_t totals = (size_t)batch->columns * batch->problem.chains * row.count;
    if (totals > 0)
        batch->backend->fill(batch->engine, REGION_TOTALS, row.offset * sizeof(int64_t), 0,
                             totals * sizeof(int64_t));
}

/* Energies for a round of swaps that follows no measurement go into the one row to spare. */
static struct row tally_into_spare_row(struct batch *batch)
{
    struct row spare = {(size_t)batch->columns * batch->problem.chains * batch->max_measurements, 1,
                        0};
    clear_rows(batch, spare);
    batch->backend->observe(batch->engine, TALLIED_SERIES, spare);
    return spare;
}

/* Sweeps from `now` to `stop`, and returns how many measurements were tallied on the way. */
static size_t sweep_and_tally(struct batch *batch, const struct stretch *whole, struct row row,
                              uint64_t now, uint64_t stop)
{
    struct stretch rest = {now, whole->to, measurement_time(whole, row.index), whole->measure_every,
                           batch->problem.model.layout.odd ? 0 : row.count - row.index};
    struct stretch part = stretch_cut(&rest, stop - now);
    batch->backend->sweep(batch->engine, part, row);
    return part.measurements;
}

void batch_begin(struct batch *batch, struct stretch stretch)
{
    size_t count = stretch.measurements;
    if (stretch.from > stretch.to || stretch.to > MAX_SWEEPS || count > batch->max_measurements ||
        (count > 1 && stretch.measure_every == 0) ||
        (count > 0 && (stretch.first_measured < stretch.from ||
                       measurement_time(&stretch, count - 1) > stretch.to)))
        fail("internal error: a stretch does not fit its batch");
    batch->pending = count;
    struct row row = {0, count, 0};
    clear_rows(batch, row);

    /* What a sweep does not tally on its way is observed while it pauses. */
    unsigned all = batch->problem.series;
    unsigned untallied = batch->problem.model.layout.odd ? all : all & ~TALLIED_SERIES;
    uint64_t every = batch->exchange_every;
    for (uint64_t now = stretch.from;;) {
        struct row current = row;
        bool measured = measurement_time(&stretch, row.index) == now;
        if (measured) {
            batch->backend->observe(batch->engine, now == stretch.from ? all : untallied, row);
            row.index++;
        }
        if (now == stretch.to)
            return;
        uint64_t stop = stretch.to;
        if (every > 0) {
            if (now > 0 && now % every == 0)
                batch->backend->exchange(batch->engine, now / every,
                                         measured ? current : tally_into_spare_row(batch));
            stop = smaller(stop, now + (every - now % every));
        }
        if (untallied)
            stop = smaller(stop, measurement_time(&stretch, row.index));
        size_t tallied = sweep_and_tally(batch, &stretch, row, now, stop);
        if (!untallied)
            row.index += tallied;
        now = stop;
    }
}

/* Replaces the first of the four columns of modes by the structure factor. */
static void square_modes(union measurement *modes, size_t column_length, double sites)
{
    for (size_t i = 0; i < column_length; i++) {
        double power = 0;
        for (size_t mode = 0; mode < MODES; mode++) {
            double amplitude = (double)modes[mode * column_length + i].total / PHASE_UNIT;
            power += amplitude * amplitude;
        }
        modes[i].real = power / (2 * sites);
    }
}

struct measurements batch_finish(struct batch *batch)
{
    const struct problem *problem = &batch->problem;
    struct measurements result = {.count = batch->pending};
    size_t column_length = problem->chains * result.count;
    batch->backend->read(batch->engine, REGION_TOTALS, 0, batch->measurements,
                         batch->columns * column_length * sizeof(int64_t));
    for (int series = 0; series < SERIES_COUNT; series++) {
        if (!is_measured(problem->series, series))
            continue;
        union measurement *column = batch->measurements + problem->column[series] * column_length;
        if (series_has_modes(series))
            square_modes(column, column_length, (double)layout_sites(&problem->model.layout));
        result.of[series] = column;
    }
    return result;
}

void batch_correlation(struct batch *batch, int64_t *sums)
{
    size_t bytes = batch->problem.region_bytes[REGION_CORRELATION];
    batch->backend->fill(batch->engine, REGION_CORRELATION, 0, 0, bytes);
    batch->backend->correlate(batch->engine);
    batch->backend->read(batch->engine, REGION_CORRELATION, 0, sums, bytes);
}
