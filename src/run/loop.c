#include "run/loop.h"

#include "clock.h"
#include "fail.h"
#include "integers.h"
#include "run/recorder.h"
#include "run/stop.h"
#include "store/output.h"
#include "system/packed.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Long enough to hide the gap between two stretches, short enough to answer a signal at once. */
static const double stretch_seconds = 0.08;
static const double default_checkpoint_seconds = 60, most_checkpoint_share = 0.01;
enum { FIRST_STRETCH_SITES = 1 << 22, MOST_FIRST_STRETCH = 64, MOST_GROWTH = 16 };

struct loop {
    const struct job *job;
    struct run_info *info;
    const struct memory_plan *plan;
    struct reader *saved;
    struct parts parts;
    struct recorder *recorder;
    struct progress progress;
    bool is_published;
};

/* Where a wave stands, and how fast it goes. */
struct position {
    uint64_t sweep, measured, snapshots;
    uint64_t length; /* of the next stretch, in sweeps */
    double last_stretch_seconds;
    size_t unrecorded; /* measurements of the last stretch */
};

static void load_saved(const struct loop *loop, struct wave wave)
{
    const struct layout *layout = &loop->saved->layout;
    size_t size = packed_bytes(layout->side);
    uint8_t *packed = allocate(layout->band, size);
    struct ising_ladder_state *ladder = allocate(layout->band, sizeof *ladder);
    for (size_t done = 0; done < wave.count && !stop_is_signalled(); done += layout->band) {
        struct block rows = {wave.first + done, least(layout->band, wave.count - done), 0, 1};
        source_read_lattices(loop->saved, ARRAY_FINAL_SPINS, 0, rows.chain, rows.n_chains, packed);
        if (layout->of[ARRAY_LADDER_STATE].is_present)
            source_read_numbers(loop->saved, ARRAY_LADDER_STATE, rows, ladder);
        for (size_t row = 0; row < rows.n_chains; row++)
            wave_check(wave, ising_load(wave.batch, done + row, packed + row * size, &ladder[row]));
    }
    free(ladder);
    free(packed);
}

static struct ising_batch *create_batch(const struct loop *loop, size_t first, size_t count,
                                        bool is_saved)
{
    struct ising_spec spec = wave_spec(loop->info, loop->plan, first, count);
    spec.start = is_saved ? ISING_GIVEN : spec.start;
    char error[ISING_ERROR_SIZE];
    struct ising_batch *batch = ising_create(&spec, error);
    if (!batch)
        fail("%s", error);
    return batch;
}

/* A stretch ends where the lattices are needed, and otherwise on its last measurement. */
static struct ising_stretch next_stretch(const struct loop *loop, const struct position *at)
{
    const struct job *job = loop->job;
    uint64_t halt = at->snapshots < job->snapshots.count
                        ? schedule_sweep(&job->snapshots, at->snapshots)
                        : job->total_sweeps;
    struct ising_stretch stretch = {.from = at->sweep,
                                    .to = least(halt, at->sweep + at->length),
                                    .measure_every = greatest(job->size->measure_every, 1)};
    uint64_t due = schedule_count_through(&job->measurements, stretch.to) - at->measured;
    if (due == 0)
        return stretch;
    stretch.measurements = least(due, loop->plan->max_measurements);
    stretch.first_measured = schedule_sweep(&job->measurements, at->measured);
    if (loop->info->is_quench || stretch.measurements < due || stretch.to < halt)
        stretch.to = schedule_sweep(&job->measurements, at->measured + stretch.measurements - 1);
    return stretch;
}

static void record_measurements(const struct loop *loop, struct position *at)
{
    recorder_add_measurements(loop->recorder, at->unrecorded);
    at->unrecorded = 0;
}

static void advance(struct loop *loop, struct wave wave, struct position *at)
{
    const struct job *job = loop->job;
    struct ising_stretch stretch = next_stretch(loop, at);
    double begun = clock_seconds();
    wave_check(wave, ising_begin(wave.batch, stretch));
    record_measurements(loop, at); /* those of the stretch before, while a GPU works on this one */
    wave_check(wave, ising_finish(wave.batch));
    at->unrecorded = stretch.measurements;
    at->last_stretch_seconds = clock_seconds() - begun;
    at->sweep = stretch.to;
    at->measured += stretch.measurements;

    if (schedule_count_through(&job->snapshots, at->sweep) > at->snapshots)
        recorder_add_snapshot(loop->recorder, at->snapshots++);

    double sweeps = (double)(stretch.to - stretch.from), aim = stretch_seconds;
    if (job->config->checkpoint_seconds > 0)
        aim = fmin(aim, job->config->checkpoint_seconds);
    if (sweeps > 0)
        at->length = (uint64_t)fmax(
            1, fmin(sweeps * aim / at->last_stretch_seconds, MOST_GROWTH * (double)at->length));
    progress_add(&loop->progress,
                 sweeps * (double)wave.count * (double)site_count(job->size->side));
}

static bool is_checkpoint_due(const struct loop *loop)
{
    double interval = loop->job->config->checkpoint_seconds;
    if (interval == 0)
        interval = fmax(default_checkpoint_seconds,
                        recorder_checkpoint_seconds(loop->recorder) / most_checkpoint_share);
    return recorder_unsaved_seconds(loop->recorder) >= interval;
}

static double seconds_to_save(const struct loop *loop)
{
    return 2 * recorder_checkpoint_seconds(loop->recorder);
}

/* Returns the sweep reached, which is saved. */
static uint64_t sweep_wave(struct loop *loop, struct wave wave, uint64_t sweep, bool is_only_work)
{
    const struct job *job = loop->job;
    struct position at = {
        .sweep = sweep,
        .measured = events_stored(&job->measurements, sweep),
        .snapshots = events_stored(&job->snapshots, sweep),
        .length =
            clamped(FIRST_STRETCH_SITES / greatest(site_count(job->size->side) * wave.count, 1), 1,
                    MOST_FIRST_STRETCH),
    };
    progress_start(&loop->progress);
    for (;;) {
        advance(loop, wave, &at);
        if (at.sweep == job->total_sweeps)
            break;
        if (at.sweep == 0)
            continue; /* a quench has measured its start, which no checkpoint can express */
        stop_note_progress();
        if (stop_is_due(fmax(at.last_stretch_seconds, stretch_seconds) + seconds_to_save(loop)))
            break;
        if (is_checkpoint_due(loop)) {
            record_measurements(loop, &at);
            recorder_checkpoint(loop->recorder, at.sweep);
            is_only_work = false;
        }
    }
    stop_note_progress();
    record_measurements(loop, &at);
    loop->is_published = is_only_work && at.sweep == job->total_sweeps;
    if (loop->is_published)
        recorder_publish(loop->recorder);
    else
        recorder_checkpoint(loop->recorder, at.sweep);
    return at.sweep;
}

/* Returns whether the chains have then done all their sweeps. */
static bool run_wave(struct loop *loop, size_t first, size_t count)
{
    const struct part *state = parts_state_of(&loop->parts, first);
    uint64_t sweep = state ? state->to : 0;
    if (state && sweep == loop->job->total_sweeps)
        return true;
    /* A run that has saved nothing goes on to its first checkpoint, which keeps its seed. */
    bool has_parts = loop->parts.count > 0;
    if (has_parts && stop_is_due(seconds_to_save(loop)))
        return false;

    struct wave wave = {create_batch(loop, first, count, state && loop->saved), first, count};
    if (state && loop->saved)
        load_saved(loop, wave);
    bool is_done = false;
    if (!has_parts || !stop_is_signalled()) {
        recorder_begin_wave(loop->recorder, wave, sweep, loop->saved);
        sweep = sweep_wave(loop, wave, sweep, !has_parts && count == loop->job->n_chains);
        recorder_end_wave(loop->recorder);
        is_done = sweep == loop->job->total_sweeps;
    }
    ising_destroy(wave.batch);
    return is_done;
}

static double sweeps_saved(const struct parts *parts, size_t n_chains)
{
    double sweeps = 0;
    for (size_t first = 0, count; first < n_chains; first += count) {
        const struct part *state = parts_state_of(parts, first);
        count = parts_level_chains(parts, first, n_chains);
        sweeps += state ? (double)state->to * (double)count : 0;
    }
    return sweeps;
}

static void report_rate(const struct loop *loop)
{
    const struct run_info *info = loop->info;
    progress_end(&loop->progress);
    if (loop->progress.is_quiet || loop->progress.flips == 0)
        return;
    double sweeps = loop->progress.flips / (double)site_count(info->side) / (double)info->n_chains;
    fprintf(stderr, "L = %d: %s of %s in %.3f s, %s\n", info->side,
            phrase_count((uint64_t)llround(sweeps), "sweep").text,
            phrase_count(info->n_chains, "chain").text, info->run_seconds,
            phrase_rate(info->flips_per_ns).text);
}

static bool merge(struct loop *loop, struct folder *folder)
{
    const double bytes_per_second = 2e8;
    if (stop_is_due(parts_bytes(&loop->parts, folder) / bytes_per_second))
        return false;
    if (loop->progress.flips == 0) /* the checkpoint may ask for more sweeps than this command */
        checkpoint_write(folder, loop->info, &loop->parts, NULL, 0);
    stop_defer(false);
    output_merge(folder);
    return true;
}

bool loop_run(struct folder *folder, struct run_info *info, struct reader *saved,
              const struct memory_plan *plan, bool is_quiet)
{
    const struct job *job = &info->job;
    struct loop loop = {.job = job, .info = info, .plan = plan, .saved = saved};
    if (saved)
        loop.parts = parts_copy(&saved->parts);
    double sites = (double)site_count(info->side);
    loop.progress =
        progress_create(info->side, sites * sweeps_saved(&loop.parts, job->n_chains),
                        sites * (double)job->total_sweeps * (double)job->n_chains, is_quiet);
    loop.recorder = recorder_create(folder, info, &loop.parts, plan, &loop.progress);

    bool is_done = true;
    for (size_t first = 0, count; is_done && first < job->n_chains; first += count) {
        count = least(parts_level_chains(&loop.parts, first, job->n_chains), plan->wave_chains);
        is_done = run_wave(&loop, first, count);
    }
    recorder_free(loop.recorder);
    report_rate(&loop);
    if (saved)
        source_close_parts(saved);
    if (is_done && !loop.is_published)
        is_done = merge(&loop, folder);
    free(loop.parts.of);
    return is_done;
}
