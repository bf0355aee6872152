/* Taking a batch through a stretch: the order of sweeps, measurements and swaps. */
#include "batch_state.h"
#include "fail.h"

static void clear_slots(struct batch *batch, struct slot slot)
{
    size_t totals = (size_t)batch->columns * batch->problem.chains * slot.count;
    if (totals > 0)
        batch->backend->fill(batch->engine, REGION_TOTALS, slot.offset * sizeof(int64_t), 0,
                             totals * sizeof(int64_t));
}

/* Energies for a round of swaps that follows no measurement go into the one slot to spare. */
static struct slot tally_into_spare_slot(struct batch *batch)
{
    struct slot spare = {(size_t)batch->columns * batch->problem.chains * batch->max_measurements, 1,
                        0};
    clear_slots(batch, spare);
    batch->backend->observe(batch->engine, TALLIED_SERIES, spare);
    return spare;
}

/* Sweeps from `now` to `stop`, and returns how many measurements were tallied on the way. */
static size_t sweep_and_tally(struct batch *batch, const struct stretch *whole, struct slot slot,
                              uint64_t now, uint64_t stop)
{
    struct stretch rest = {now, whole->to, measurement_time(whole, slot.index), whole->measure_every,
                           batch->problem.model.layout.odd ? 0 : slot.count - slot.index};
    struct stretch part = stretch_cut(&rest, stop - now);
    batch->backend->sweep(batch->engine, part, slot);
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
    struct slot slot = {0, count, 0};
    clear_slots(batch, slot);

    /* What a sweep does not tally on its way is observed while it pauses. */
    unsigned all = batch->problem.series;
    unsigned untallied = batch->problem.model.layout.odd ? all : all & ~TALLIED_SERIES;
    uint64_t every = batch->exchange_every;
    for (uint64_t now = stretch.from;;) {
        struct slot current = slot;
        bool measured = measurement_time(&stretch, slot.index) == now;
        if (measured) {
            batch->backend->observe(batch->engine, now == stretch.from ? all : untallied, slot);
            slot.index++;
        }
        if (now == stretch.to)
            return;
        uint64_t stop = stretch.to;
        if (every > 0) {
            if (now > 0 && now % every == 0)
                batch->backend->exchange(batch->engine, now / every,
                                         measured ? current : tally_into_spare_slot(batch));
            stop = least(stop, now + (every - now % every));
        }
        if (untallied)
            stop = least(stop, measurement_time(&stretch, slot.index));
        size_t tallied = sweep_and_tally(batch, &stretch, slot, now, stop);
        if (!untallied)
            slot.index += tallied;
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
