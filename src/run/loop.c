#include "run/loop.h"

#include "clock.h"
#include "fail.h"
#include "integers.h"
#include "output/disorder.h"
#include "output/header.h"
#include "run/protocols/protocol.h"
#include "run/resources.h"
#include "run/start.h"
#include "store/checkpoint.h"
#include "store/recovery.h"
#include "system/packed.h"

#include <math.h>
#include <stdlib.h>

/* Long enough to hide the gap between two stretches, short enough to answer a signal at once. */
static const double stretch_seconds = 0.08;
static const double default_checkpoint_seconds = 60, most_checkpoint_share = 0.01;
enum { FIRST_STRETCH_SITES = 1 << 22, MOST_FIRST_STRETCH = 64, MOST_GROWTH = 16 };

struct loop {
    const struct survey *survey;
    const struct work *work;
    struct watcher *watcher;
    struct recorder recorder;
    bool is_published;
};

/* Where a wave stands, and how fast it goes. */
struct position {
    struct course course;
    uint64_t snapshots;
    uint64_t length; /* of the next stretch, in sweeps */
    double last_stretch_seconds;
    size_t unrecorded; /* measurements of the last stretch */
};

bool watcher_must_stop(const struct watcher *watcher, double seconds_needed)
{
    return watcher->is_interrupted ||
           (watcher->has_progressed && clock_seconds() + seconds_needed >= watcher->deadline);
}

static void record_measurements(struct loop *loop, struct position *at)
{
    recorder_add_measurements(&loop->recorder, at->unrecorded);
    at->unrecorded = 0;
}

static void advance(struct loop *loop, struct position *at)
{
    struct recorder *recorder = &loop->recorder;
    struct course *course = &at->course;
    const struct job *job = course->job;
    course->halt = at->snapshots < job->snapshots.count
                       ? schedule_sweep(&job->snapshots, at->snapshots)
                       : job->total_sweeps;
    course->until = least(course->halt, course->sweep + at->length);
    struct ising_stretch stretch = protocol_of(job)->next_stretch(course);
    double begun = clock_seconds();
    recorder_check(recorder, ising_begin(recorder->batch, stretch));
    record_measurements(loop, at); /* those of the stretch before, while a GPU works on this one */
    recorder_check(recorder, ising_finish(recorder->batch));
    at->unrecorded = stretch.measurements;
    at->last_stretch_seconds = clock_seconds() - begun;
    course->sweep = stretch.to;
    course->measured += stretch.measurements;

    if (schedule_count_through(&job->snapshots, course->sweep) > at->snapshots)
        recorder_add_snapshot(recorder, at->snapshots++);

    double sweeps = (double)(stretch.to - stretch.from), aim = stretch_seconds;
    if (job->config->checkpoint_seconds > 0)
        aim = fmin(aim, job->config->checkpoint_seconds);
    if (sweeps > 0)
        at->length = (uint64_t)fmax(
            1, fmin(sweeps * aim / at->last_stretch_seconds, MOST_GROWTH * (double)at->length));
    recorder->progress.flips +=
        sweeps * (double)recorder->count * (double)site_count(recorder->info.side);
    loop->watcher->on_stretch(&recorder->info, &recorder->progress);
}

static bool is_checkpoint_due(struct loop *loop)
{
    double interval = loop->survey->config->checkpoint_seconds;
    if (interval == 0)
        interval = fmax(default_checkpoint_seconds,
                        loop->recorder.checkpoint_seconds / most_checkpoint_share);
    return recorder_unsaved_seconds(&loop->recorder) >= interval;
}

/* Whether there is no time for so many seconds of work, and then for saving it. */
static bool must_save(const struct loop *loop, double seconds)
{
    return watcher_must_stop(loop->watcher, seconds + 2 * loop->recorder.checkpoint_seconds);
}

/* Returns the sweep reached, which is saved. */
static uint64_t sweep_wave(struct loop *loop, uint64_t sweep, bool is_only_work)
{
    struct recorder *recorder = &loop->recorder;
    const struct job *job = &loop->work->job;
    recorder_begin_wave(recorder, sweep);
    uint64_t sites = site_count(recorder->info.side) * recorder->count;
    struct position at = {
        {job, recorder->batch, sweep, recorder->measured,
         .most_measurements = recorder->budget->max_measurements},
        .snapshots = schedule_count_saved(&job->snapshots, sweep),
        .length = clamped(FIRST_STRETCH_SITES / greatest(sites, 1), 1, MOST_FIRST_STRETCH),
    };
    if (recorder->progress.started == 0)
        recorder->progress.started = clock_seconds();
    for (;;) {
        advance(loop, &at);
        sweep = at.course.sweep;
        if (sweep == 0 && job->total_sweeps > 0)
            continue; /* it has measured its start, which no checkpoint can express */
        loop->watcher->has_progressed = true;
        if (sweep == job->total_sweeps ||
            must_save(loop, fmax(at.last_stretch_seconds, stretch_seconds)))
            break;
        if (is_checkpoint_due(loop)) {
            record_measurements(loop, &at);
            recorder_checkpoint(recorder, sweep);
            is_only_work = false;
        }
    }
    record_measurements(loop, &at);
    loop->is_published = is_only_work && sweep == job->total_sweeps;
    if (loop->is_published)
        recorder_publish(recorder);
    else
        recorder_checkpoint(recorder, sweep);
    recorder_end_wave(recorder);
    return sweep;
}

static void load_state(struct loop *loop)
{
    struct recorder *recorder = &loop->recorder;
    struct store *store = &recorder->store;
    struct chunk_cache lattices = {0}, ladders = {0};
    struct ising_ladder_state ladder = {0};
    uint8_t *packed = allocate(packed_bytes(recorder->info.side), 1);
    for (size_t c = 0; c < recorder->count && !loop->watcher->is_interrupted; c++) {
        struct block entry = {recorder->first + c, 1, 0, 1};
        store_read(store, ARRAY_FINAL_SPINS, entry, packed, &lattices);
        if (store->catalog.of[ARRAY_LADDER_STATE].is_present)
            store_read(store, ARRAY_LADDER_STATE, entry, &ladder, &ladders);
        recorder_check(recorder, ising_load(recorder->batch, c, packed, &ladder));
    }
    free(lattices.chunk);
    free(ladders.chunk);
    free(packed);
}

static enum outcome run_wave(struct loop *loop, size_t first, size_t count, struct error *error)
{
    struct recorder *recorder = &loop->recorder;
    const struct run_info *info = &recorder->info;
    const struct part *state = parts_state_of(&recorder->store.parts, first);
    uint64_t sweep = state ? state->to : 0;
    if (state && sweep == run_total_sweeps(info))
        return OUTCOME_DONE;
    /* A run that has saved nothing goes on to its first checkpoint, which keeps its seed. */
    bool has_parts = recorder->store.parts.count > 0;
    if (has_parts && must_save(loop, 0))
        return OUTCOME_STOPPED;

    struct ising_spec spec = wave_spec(loop->survey, loop->work, info, first, count);
    struct disorder_loader loader = {&recorder->store, info, .first_chain = first};
    spec.start = state ? ISING_GIVEN : spec.start;
    spec.system.disorder = disorder_load;
    spec.system.context = &loader;
    recorder->batch = ising_create(&spec, error->text);
    disorder_loader_free(&loader);
    if (!recorder->batch)
        return OUTCOME_REFUSED;
    recorder->first = first;
    recorder->count = count;
    if (state)
        load_state(loop);
    bool is_done =
        (!has_parts || !loop->watcher->is_interrupted) &&
        sweep_wave(loop, sweep, !has_parts && count == info->n_chains) == run_total_sweeps(info);
    ising_destroy(recorder->batch);
    return is_done ? OUTCOME_DONE : OUTCOME_STOPPED;
}

/* Saves the disorder, and the lattices of a start file as the state at sweep 0, so that the run
 * needs neither's source again. Where there is nothing else, the first checkpoint is soon enough.
 */
static void save_beginning(struct loop *loop)
{
    struct recorder *recorder = &loop->recorder;
    struct run_info *info = &recorder->info;
    struct store *store = &recorder->store;
    const struct work *work = loop->work;
    struct error error;
    struct sources sources = sources_create(info);
    bool imports = start_is_needed(&work->job, work->saved) &&
                   start_match(loop->survey->start, info, sources, &error);
    if (info->n_disorders && !parts_have(&store->parts, CONTENT_FIXED))
        disorder_save(checkpoint_draft(store, CONTENT_FIXED), info,
                      imports ? sources.of_disorder : NULL, recorder->workers);
    if (imports || (store->draft && store->parts.count > 0)) {
        struct part span = {.first_chain = start_first_lacking(&work->job, work->saved),
                            info->n_chains};
        struct checkpoint checkpoint = checkpoint_begin(store, span, imports);
        if (imports) {
            start_set_keys(&work->job, info->chains, info->n_chains, sources);
            array_fill(recorder->workers, (struct filling){checkpoint.state, ARRAY_LADDER_STATE,
                                                           .block = {0, info->n_chains, 0, 1}});
            store_copy(checkpoint.state, ARRAY_FINAL_SPINS, sources.of_chain, recorder->workers);
        }
        checkpoint_commit(store, &checkpoint, header_write_checkpoint, info);
    }
    sources_free(sources);
}

static enum outcome run_waves(struct loop *loop, struct error *error)
{
    struct recorder *recorder = &loop->recorder;
    const struct parts *parts = &recorder->store.parts;
    size_t n_chains = recorder->info.n_chains;
    double sites = (double)site_count(recorder->info.side);
    for (size_t first = 0, count; first < n_chains; first += count) {
        const struct part *state = parts_state_of(parts, first);
        count = parts_level_chains(parts, first, n_chains);
        recorder->progress.flips_before += state ? sites * (double)state->to * (double)count : 0;
    }
    recorder->progress.flips_in_all =
        sites * (double)loop->work->job.total_sweeps * (double)n_chains;
    enum outcome outcome = OUTCOME_DONE;
    for (size_t first = 0, count; outcome == OUTCOME_DONE && first < n_chains; first += count) {
        count = least(parts_level_chains(parts, first, n_chains), recorder->budget->wave_chains);
        outcome = run_wave(loop, first, count, error);
    }
    loop->watcher->on_last_stretch(&recorder->info, &recorder->progress);
    return outcome;
}

static enum outcome merge(struct loop *loop)
{
    const double bytes_per_second = 2e8;
    struct store *store = &loop->recorder.store;
    const struct run_info *info = &loop->recorder.info;
    if (info->n_chains > 0) {
        if (watcher_must_stop(loop->watcher, store_bytes(store) / bytes_per_second))
            return OUTCOME_STOPPED;
        if (loop->recorder.progress.flips == 0) /* the checkpoint may be another run's, or longer */
            checkpoint_commit(store, &(struct checkpoint){0}, header_write_checkpoint, info);
        loop->watcher->on_unsaved(false);
        if (recovery_drop_missing(store))
            fail("a part in %s was lost during the run; run the same command again",
                 store->folder->path);
    }
    output_merge(store, info, NULL);
    return OUTCOME_DONE;
}

static struct run_info describe(const struct survey *survey, const struct work *work)
{
    struct run_info info = run_info_of_job(&work->job);
    info.config = config_text(survey->config);
    info.build = text_format("%s", build_name());
    info.hardware = text_format("%s", survey->hardware.name);
    const struct run_info *saved = work->saved ? &work->saved->info : NULL;
    if (saved) {
        info.id = work->saved->is_checkpoint ? saved->id : info.id;
        info.flips_per_ns = saved->flips_per_ns;
        info.run_seconds = saved->run_seconds;
    }
    for (size_t c = 0; c < info.n_chains; c++)
        info.chains[c].key = saved ? saved->chains[c].key : job_chain_key(&work->job, c, NULL);
    return info;
}

enum outcome loop_run(const struct survey *survey, struct work *work, struct watcher *watcher,
                      struct error *error)
{
    const double least_seconds = 0.05, bytes_per_second = 1e8;
    watcher->on_unsaved(true);
    struct loop loop = {survey, work, watcher,
                        .recorder = {describe(survey, work), .budget = &work->budget}};
    struct recorder *recorder = &loop.recorder;
    struct run_info *info = &recorder->info;
    recorder->store = (struct store){&work->folder, info->id, .catalog = catalog_of(info)};
    if (work->saved)
        recorder->store.parts = parts_copy(&work->saved->store.parts);
    recorder->checkpoint_seconds =
        least_seconds +
        (double)(work->budget.wave_chains * packed_bytes(info->side)) / bytes_per_second;
    recorder->workers = workers_create(work->budget.n_workers);
    save_beginning(&loop);
    work_set_saved(work, NULL);
    enum outcome outcome = run_waves(&loop, error);
    workers_free(recorder->workers);
    if (outcome == OUTCOME_DONE && !loop.is_published)
        outcome = merge(&loop);
    store_free(&recorder->store);
    run_info_free(info);
    return outcome;
}
