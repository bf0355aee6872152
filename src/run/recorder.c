#include "run/recorder.h"

#include "clock.h"
#include "fail.h"
#include "integers.h"
#include "store/output.h"
#include "system/packed.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Buffers that are made when first needed, and are free again when their ticket is done. */
struct pool {
    void *buffers[MOST_BUFFERS];
    uint64_t tickets[MOST_BUFFERS];
    int most;
};

struct recorder {
    struct folder *folder;
    struct run_info *info;
    struct parts *parts;
    const struct progress *progress;
    struct workers *workers;
    struct layout layout; /* of the finished run */
    uint64_t next_number;

    struct array_file *records; /* NULL until something is recorded after a checkpoint */
    uint64_t records_number, checkpoint_sweep, checkpoint_ticket;
    double saved_at;
    _Atomic double checkpoint_seconds;

    struct wave wave;
    size_t first_band, n_bands;
    enum series series[SERIES_COUNT]; /* those that are measured, and have no axis of their own */
    size_t n_series;
    /* A column buffer has the wave's chunks of one column, as [series][band][chain][measurement].
     */
    struct pool columns, snapshots, correlations;
    int filling;
    uint64_t measured;
};

void wave_check(struct wave wave, bool has_succeeded)
{
    if (!has_succeeded)
        fail("%s", ising_error(wave.batch));
}

static int pool_take(struct pool *pool, struct workers *workers)
{
    int oldest = 0;
    for (int slot = 0; slot < pool->most; slot++) {
        if (workers_are_done(workers, pool->tickets[slot]))
            return slot;
        if (pool->tickets[slot] < pool->tickets[oldest])
            oldest = slot;
    }
    workers_wait(workers, pool->tickets[oldest]);
    return oldest;
}

struct recorder *recorder_create(struct folder *folder, struct run_info *info, struct parts *parts,
                                 const struct memory_plan *plan, const struct progress *progress)
{
    struct recorder *recorder = allocate(1, sizeof *recorder);
    run_info_set_progress(info, info->job.n_chains, info->job.total_sweeps);
    *recorder = (struct recorder){
        .folder = folder,
        .info = info,
        .parts = parts,
        .progress = progress,
        .workers = workers_create(plan->n_workers),
        .layout = layout_of(info),
        .next_number = parts->last_number + 1,
        .columns.most = plan->n_columns,
        .snapshots.most = plan->n_snapshots,
        .correlations.most = 1,
    };
    const double least_seconds = 0.05, bytes_per_second = 1e8;
    recorder->checkpoint_seconds =
        least_seconds + (double)(plan->wave_chains * packed_bytes(info->side)) / bytes_per_second;
    for (int series = 0; series < SERIES_COUNT; series++)
        if (info->series & SERIES_BIT(series) && !observables[series].axis)
            recorder->series[recorder->n_series++] = series;
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    workers_free(recorder->workers);
    free(recorder);
}

static struct array_file *create_part(struct recorder *recorder, uint64_t *number)
{
    *number = recorder->next_number++;
    char name[24];
    snprintf(name, sizeof name, "%" PRIu64, *number);
    char *path = folder_temporary_path(recorder->folder, name);
    struct array_file *file = array_file_create(path, &recorder->layout);
    free(path);
    return file;
}

static struct array_file *records_file(struct recorder *recorder)
{
    if (!recorder->records)
        recorder->records = create_part(recorder, &recorder->records_number);
    return recorder->records;
}

/* An item is a band of the wave; for a column buffer, a band of a series. */
struct write_task {
    const struct recorder *recorder;
    struct array_file *file;
    const void *buffer;
    enum array array;
    uint64_t column;
    size_t filled; /* measurements in a column buffer */
};

static uint64_t give(struct recorder *recorder, void (*run)(const void *, size_t),
                     struct write_task task, size_t n_items)
{
    task.recorder = recorder;
    return workers_give(recorder->workers,
                        (struct task){run, &task, sizeof task, .n_items = n_items});
}

static struct chunk_place band_place(const struct write_task *task, enum array array, size_t band)
{
    return (struct chunk_place){
        .array = array, .band = task->recorder->first_band + band, .column = task->column};
}

/* Of a column that is still being filled, this reads only what was there when the task was given.
 */
static void write_series(const void *context, size_t item)
{
    const struct write_task *task = context;
    const struct recorder *recorder = task->recorder;
    size_t band = recorder->layout.band, width = recorder->layout.width;
    enum array array = (enum array)recorder->series[item / recorder->n_bands];
    const union ising_value *values = (const union ising_value *)task->buffer + item * band * width;
    union ising_value *padded = NULL;
    if (task->filled < width) {
        padded = allocate(band * width, sizeof *padded);
        for (size_t c = 0; c < band; c++)
            memcpy(padded + c * width, values + c * width, task->filled * sizeof *padded);
    }
    array_file_write(task->file, band_place(task, array, item % recorder->n_bands),
                     padded ? padded : values);
    free(padded);
}

static void write_along_axis(const void *context, size_t item)
{
    const struct write_task *task = context;
    size_t size = shape_chunk_bytes(&task->recorder->layout.of[task->array]);
    array_file_write(task->file, band_place(task, task->array, item),
                     (const char *)task->buffer + item * size);
}

static void write_spins(const void *context, size_t item)
{
    const struct write_task *task = context;
    const struct layout *layout = &task->recorder->layout;
    struct chunk_place place = band_place(task, task->array, item);
    size_t rows = shape_band_rows(&layout->of[task->array], place.band);
    size_t size = packed_bytes(layout->side);
    uint8_t *packed = allocate(rows, size);
    for (size_t row = 0; row < rows; row++)
        ising_snapshot_spins(task->buffer, item * layout->band + row, packed + row * size);
    array_file_write_lattices(task->file, place, packed);
    free(packed);
}

static void write_ladder(const void *context, size_t item)
{
    const struct write_task *task = context;
    const struct layout *layout = &task->recorder->layout;
    struct chunk_place place = band_place(task, ARRAY_LADDER_STATE, item);
    size_t rows = shape_band_rows(&layout->of[ARRAY_LADDER_STATE], place.band);
    struct ising_ladder_state *states = allocate(layout->band, sizeof *states);
    for (size_t row = 0; row < rows; row++)
        states[row] = ising_snapshot_ladder(task->buffer, item * layout->band + row);
    array_file_write(task->file, place, states);
    free(states);
}

/* The rows of the i-th measured series in the column that is being filled. */
static union ising_value *filling_rows(struct recorder *recorder, size_t i)
{
    size_t values = recorder->n_bands * recorder->layout.band * recorder->layout.width;
    void **buffer = &recorder->columns.buffers[recorder->filling];
    if (!*buffer)
        *buffer = allocate(recorder->n_series * values, sizeof(union ising_value));
    return (union ising_value *)*buffer + i * values;
}

static void give_column(struct recorder *recorder, struct array_file *file, size_t filled)
{
    struct write_task task = {.file = file,
                              .buffer = filling_rows(recorder, 0),
                              .column = (recorder->measured - filled) / recorder->layout.width,
                              .filled = filled};
    recorder->columns.tickets[recorder->filling] =
        give(recorder, write_series, task, recorder->n_series * recorder->n_bands);
}

void recorder_begin_wave(struct recorder *recorder, struct wave wave, uint64_t sweep,
                         struct reader *saved)
{
    const struct job *job = &recorder->info->job;
    size_t band = recorder->layout.band, width = recorder->layout.width;
    recorder->wave = wave;
    recorder->first_band = wave.first / band;
    recorder->n_bands = divide_up(wave.count, band);
    recorder->checkpoint_sweep = sweep;
    recorder->saved_at = clock_seconds();
    recorder->filling = 0;
    recorder->measured = events_stored(&job->measurements, sweep);
    if (recorder->measured % width == 0)
        return;
    struct block column = {wave.first, wave.count, recorder->measured / width * width, width};
    for (size_t i = 0; i < recorder->n_series; i++)
        source_read_numbers(saved, (enum array)recorder->series[i], column,
                            filling_rows(recorder, i));
}

void recorder_end_wave(struct recorder *recorder)
{
    workers_wait_for_all(recorder->workers);
    for (int slot = 0; slot < MOST_BUFFERS; slot++) {
        free(recorder->columns.buffers[slot]);
        free(recorder->correlations.buffers[slot]);
        if (recorder->snapshots.buffers[slot])
            ising_snapshot_free(recorder->snapshots.buffers[slot]);
        recorder->columns.buffers[slot] = recorder->correlations.buffers[slot] =
            recorder->snapshots.buffers[slot] = NULL;
    }
}

/* A series with an axis of its own has a chunk for each measurement. */
static void add_along_axis(struct recorder *recorder, enum series series, size_t k, size_t of)
{
    struct pool *pool = &recorder->correlations;
    int slot = pool_take(pool, recorder->workers);
    size_t length = series_length(series, recorder->layout.side);
    free(pool->buffers[slot]);
    union ising_value *to = pool->buffers[slot] =
        allocate(recorder->n_bands, shape_chunk_bytes(&recorder->layout.of[series]));
    const union ising_value *from = ising_recorded(recorder->wave.batch, series);
    for (size_t c = 0; c < recorder->wave.count; c++)
        memcpy(to + c * length, from + (c * of + k) * length, length * sizeof *to);
    struct write_task task = {.file = records_file(recorder),
                              .buffer = to,
                              .array = (enum array)series,
                              .column = recorder->measured + k};
    pool->tickets[slot] = give(recorder, write_along_axis, task, recorder->n_bands);
}

void recorder_add_measurements(struct recorder *recorder, size_t n_measurements)
{
    for (int s = 0; s < SERIES_COUNT; s++)
        if (recorder->info->series & SERIES_BIT(s) && observables[s].axis)
            for (size_t k = 0; k < n_measurements; k++)
                add_along_axis(recorder, s, k, n_measurements);
    size_t width = recorder->layout.width;
    for (size_t done = 0; done < n_measurements;) {
        size_t at = recorder->measured % width, count = least(width - at, n_measurements - done);
        if (at == 0)
            recorder->filling = pool_take(&recorder->columns, recorder->workers);
        for (size_t i = 0; i < recorder->n_series; i++) {
            union ising_value *to = filling_rows(recorder, i) + at;
            const union ising_value *from =
                ising_recorded(recorder->wave.batch, recorder->series[i]) + done;
            for (size_t c = 0; c < recorder->wave.count; c++)
                memcpy(to + c * width, from + c * n_measurements, count * sizeof *to);
        }
        done += count;
        recorder->measured += count;
        if (at + count == width)
            give_column(recorder, records_file(recorder), width);
    }
}

static void give_lattices(struct recorder *recorder, struct write_task task)
{
    struct pool *pool = &recorder->snapshots;
    int slot = pool_take(pool, recorder->workers);
    if (!pool->buffers[slot])
        pool->buffers[slot] = ising_snapshot_create(recorder->wave.batch);
    wave_check(recorder->wave, pool->buffers[slot] && ising_snapshot_take(pool->buffers[slot]));
    task.buffer = pool->buffers[slot];
    pool->tickets[slot] = give(recorder, write_spins, task, recorder->n_bands);
    if (task.array == ARRAY_FINAL_SPINS && recorder->layout.of[ARRAY_LADDER_STATE].is_present)
        pool->tickets[slot] = give(recorder, write_ladder, task, recorder->n_bands);
}

void recorder_add_snapshot(struct recorder *recorder, uint64_t snapshot)
{
    give_lattices(recorder, (struct write_task){.file = records_file(recorder),
                                                .array = ARRAY_SPINS,
                                                .column = snapshot});
}

static void give_state(struct recorder *recorder, struct array_file *file)
{
    size_t filled = recorder->measured % recorder->layout.width;
    if (filled)
        give_column(recorder, file, filled);
    give_lattices(recorder, (struct write_task){.file = file, .array = ARRAY_FINAL_SPINS});
}

static void note_rate(struct run_info *info, const struct progress *progress)
{
    info->run_seconds = clock_seconds() - progress->started;
    info->flips_per_ns = 1e-9 * progress->flips / info->run_seconds;
}

struct commit_task {
    struct recorder *recorder;
    struct new_part parts[2]; /* records, whose file may be NULL; and state */
    struct progress progress;
    double begun;
};

static void commit(const void *context, size_t item)
{
    (void)item;
    const struct commit_task *task = context;
    struct recorder *recorder = task->recorder;
    note_rate(recorder->info, &task->progress);
    size_t first = task->parts[0].file ? 0 : 1;
    checkpoint_write(recorder->folder, recorder->info, recorder->parts, task->parts + first,
                     2 - first);
    recorder->saved_at = clock_seconds();
    recorder->checkpoint_seconds = recorder->saved_at - task->begun;
}

void recorder_checkpoint(struct recorder *recorder, uint64_t sweep)
{
    struct part records = {.number = recorder->records_number,
                           .content = PART_RECORDS,
                           .first_chain = recorder->wave.first,
                           .end_chain = recorder->wave.first + recorder->wave.count,
                           .from = recorder->checkpoint_sweep,
                           .to = sweep};
    struct new_part state = {.part = records};
    state.part.content = PART_STATE;
    state.file = create_part(recorder, &state.part.number);
    struct commit_task task = {
        recorder, {{records, recorder->records}, state}, *recorder->progress, clock_seconds()};
    give_state(recorder, state.file);
    recorder->checkpoint_ticket = workers_give(
        recorder->workers, (struct task){commit, &task, sizeof task, 1, .is_alone = true});
    recorder->records = NULL;
    recorder->checkpoint_sweep = sweep;
}

double recorder_unsaved_seconds(struct recorder *recorder)
{
    if (!workers_are_done(recorder->workers, recorder->checkpoint_ticket))
        return 0;
    return clock_seconds() - recorder->saved_at;
}

double recorder_checkpoint_seconds(const struct recorder *recorder)
{
    return recorder->checkpoint_seconds;
}

void recorder_publish(struct recorder *recorder)
{
    struct array_file *file = records_file(recorder);
    give_state(recorder, file);
    workers_wait_for_all(recorder->workers);
    const uint64_t worth_timing = 1 << 20; /* below this, the flush that follows is enough */
    if (file->bytes_written > worth_timing)
        array_file_flush(file);
    note_rate(recorder->info, recorder->progress);
    output_publish(file, recorder->folder, recorder->info, recorder->workers);
    recorder->records = NULL;
}
