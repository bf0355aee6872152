#include "run/survey.h"

#include "config/ini.h"
#include "output/disorder.h"
#include "output/header.h"
#include "run/siblings.h"
#include "run/start.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define OTHER_OUTPUT_ADVICE                                                                    \
    "Write to another file with -o (`ising summary` pools the files), or pass --overwrite to " \
    "replace it"
/* A shorter run would repeat the same chains, which cannot be pooled. */
#define LONGER_RUN_ADVICE                                                                       \
    "It is this run made longer: see its results with `ising summary`, ask for as many sweeps " \
    "again, or write the shorter run to another file with -o"

/* After it has been accepted once, it always is. */
static struct config *parse_config(const struct survey *survey, struct error *error)
{
    const struct run_request *request = &survey->request;
    return config_parse_with(survey->typed_config, request->config_path, request->sets,
                             request->n_sets, request->output, error);
}

static void plan_jobs(struct survey *survey)
{
    for (size_t i = 0; i < survey->config->n_sizes; i++)
        survey->works[i].job =
            plan_job(survey->config, &survey->config->sizes[i], survey->request.shard);
}

void work_set_saved(struct work *work, struct reader *saved)
{
    reader_close(work->saved);
    stored_job_free(&work->saved_job);
    work->saved = saved;
    work->saved_job = saved ? stored_job(&saved->info) : (struct job){0};
}

/* Gives a config what it leaves open: the disorder first, since the default flips depend on it.
 * False if it has other disorder than its start had. */
static bool inherit(struct config *config, const struct job *stored, struct error *error)
{
    if (config->start == ISING_GIVEN && stored->config->start == ISING_GIVEN &&
        !config_inherit_disorder(config, stored->config, error))
        return false;
    config_resume_from(config, stored->config, stored->size->side);
    return true;
}

/* Whether the command asks for that run, or for the same with other sweeps. */
static bool asks_for(const struct survey *survey, const struct job *stored)
{
    struct error error;
    struct config *config = parse_config(survey, &error);
    const struct size_config *size = config_size(config, stored->size->side);
    struct job job = size && inherit(config, stored, &error) ? plan_job(config, size, WHOLE_RUN)
                                                             : (struct job){0};
    SCOPED char *keys =
        job.config ? job_differences(stored, &job, OVERLOOK_SWEEPS | OVERLOOK_SHARD) : NULL;
    config_free(config);
    return job.config && !keys;
}

static void take_back_from_aside(const struct survey *survey, struct work *work)
{
    SCOPED struct folder_entry *aside = folder_list(&work->folder, ASIDE_NAME);
    for (const struct folder_entry *run = aside; run->run_id && !work->is_taken_back; run++) {
        SCOPED char *checkpoint = folder_file(&work->folder, ASIDE_NAME, run->run_id);
        SCOPED_BY(stored_job_free) struct job job = {0};
        bool is_asked = header_try_read_job(checkpoint, &job) && asks_for(survey, &job);
        struct reader *found = is_asked ? reader_open_unfinished(work->path, checkpoint) : NULL;
        if ((work->is_taken_back = found))
            work_set_saved(work, found);
    }
}

/* Sets `is_repeated` if an earlier command left work undone here. */
static bool look_at(const struct survey *survey, struct work *work, bool *is_repeated,
                    struct error *error)
{
    const struct run_request *request = &survey->request;
    struct folder *folder = &work->folder;
    work->path = job_output_path(&work->job);
    *folder = folder_of(work->path);
    bool has_folder = folder_exists(folder);
    if ((request->shard.count && !siblings_list(&work->job, &work->siblings, error)) ||
        (has_folder && !request->dry_run && !folder_lock(folder, error)))
        return false;
    work->output = file_identify(work->path);
    if (work->output.kind == FILE_FOREIGN)
        return error_set(error,
                         "%s exists and is not an output file of ising; move it away, or choose "
                         "another output with -o",
                         work->path);
    if (!has_folder)
        return true;
    work_set_saved(work, reader_open_unfinished(work->path, NULL));
    if (!work->saved || !asks_for(survey, &work->saved_job))
        take_back_from_aside(survey, work);
    bool is_kept = folder_is_marked(folder, MARK_KEEP, 0);
    *is_repeated |= work->saved || !is_kept;
    uint64_t id = work->output.id;
    if (work->saved || is_kept || request->overwrite || !folder_has_other_parts(folder, id) ||
        (id && file_identify(folder->checkpoint).id == id))
        return true;
    return error_set(error,
                     "%s has the parts of an unfinished run, but no checkpoint that can be read. "
                     "Put %s back, or pass --overwrite to start again",
                     folder->path, folder->checkpoint);
}

static bool extends_output(const struct work *work)
{
    return work->saved && parts_have(&work->saved->store.parts, CONTENT_OUTPUT);
}

/* Under --overwrite, a finished file counts only as a size that this very command has done before
 * it was stopped at another. */
static bool open_output(struct work *work, bool overwrite, bool is_repeated, struct error *error)
{
    if (work->output.kind == FILE_ABSENT)
        return true;
    if (work->saved)
        return overwrite || extends_output(work) ||
               error_set(error,
                         "%s exists, and the unfinished run in %s would replace it. Pass "
                         "--overwrite to finish that run, or delete its folder to keep the file",
                         work->path, work->folder.path);
    if (!overwrite)
        work_set_saved(work, reader_require_sound(reader_open_output(work->path)));
    else if (is_repeated && work->output.kind == FILE_OF_A_RUN &&
             !folder_is_marked(&work->folder, MARK_REPLACING, work->output.id))
        work_set_saved(work, reader_open_output(work->path));
    return true;
}

static bool is_finished(const struct work *work)
{
    return work->saved && work->saved->info.state == RUN_FINISHED &&
           work->saved->info.sweeps_done == work->job.total_sweeps;
}

static bool can_take_up(const struct work *work, bool needs_this_build, struct error *error)
{
    const struct run_info *saved = &work->saved->info;
    const struct job *job = &work->job;
    const char *path = work->path;
    SCOPED char *other_keys =
        job_differences(&work->saved_job, job, OVERLOOK_SWEEPS | OVERLOOK_SHARD);
    if (other_keys || parts_furthest(&work->saved->store.parts) > job->total_sweeps) {
        SCOPED char *keys = job_differences(&work->saved_job, job, OVERLOOK_SHARD);
        return error_set(error, "%s holds another run, which differs from this config in %s. %s",
                         path, keys, other_keys ? OTHER_OUTPUT_ADVICE : LONGER_RUN_ADVICE);
    }
    if (saved->shard != job->shard.index ||
        saved->n_shards != (job->shard.count ? job->shard.count : 1))
        return error_set(error,
                         "%s holds another share of the chains (shard %u/%u, with %zu of "
                         "them). " OTHER_OUTPUT_ADVICE,
                         path, saved->shard, saved->n_shards, saved->share_size);
    bool has_other_bits = saved->trajectory_version != ISING_TRAJECTORY_VERSION;
    if (is_finished(work) &&
        (has_other_bits || (needs_this_build && strcmp(saved->build, build_name) != 0)))
        return error_set(error,
                         "%s is finished, but was written by another build (%s; this is %s). See "
                         "its results with `ising summary`, or pass --overwrite to run it again",
                         path, saved->build, build_name);
    if (has_other_bits)
        return error_set(
            error,
            "%s has trajectory_version %d and this build has %d, so it would go on differently. "
            "Use the build that began it (%s), or pass --overwrite to start again",
            path, saved->trajectory_version, ISING_TRAJECTORY_VERSION, saved->build);
    if (!work->saved->is_checkpoint &&
        (!saved->has_final_spins || saved->n_chains != saved->share_size))
        return error_set(error,
                         "%s was collected from chains at different sweeps, and cannot be "
                         "continued. " OTHER_OUTPUT_ADVICE,
                         path);
    return job->config->start != ISING_GIVEN || start_check_unchanged(job, saved, error);
}

static bool decide(struct work *work, bool overwrite, bool needs_this_build, struct error *error)
{
    bool is_usable = work->saved && can_take_up(work, needs_this_build, error);
    if (work->saved && !is_usable && !overwrite)
        return false;
    if (is_usable && overwrite)
        is_usable = work->saved->is_checkpoint || (is_finished(work) && !work->saved->info.flaw);
    if (is_usable)
        work->action = is_finished(work) ? ACTION_KEEP : ACTION_RESUME;
    else
        work_set_saved(work, NULL);
    return true;
}

/* Reads the config afresh, and gives it what it leaves open: the seed and disorder of the first run
 * that is saved, and each size's own flips. Refuses other disorder than that run's start. */
static bool inherit_from_saved(struct survey *survey, struct error *error)
{
    config_free(survey->config);
    survey->config = parse_config(survey, error);
    bool is_first = true, is_inherited = true;
    for (const struct work *work = survey->works; work < survey->works_end && is_inherited;
         work++) {
        struct error cause;
        if (work->saved && !is_first)
            config_resume_from(survey->config, work->saved_job.config, work->saved->info.side);
        else if (work->saved && !inherit(survey->config, &work->saved_job, &cause))
            is_inherited = error_set(error, "%s holds another run: %s. " OTHER_OUTPUT_ADVICE,
                                     work->path, cause.text);
        is_first &= !work->saved;
    }
    plan_jobs(survey);
    return is_inherited;
}

/* Sees which sizes can go on from what is saved. */
static bool take_up_saved(struct survey *survey, struct error *error)
{
    bool overwrite = survey->request.overwrite, is_inherited = inherit_from_saved(survey, error);
    if (!is_inherited && !overwrite)
        return false;
    /* A command with nothing to do would pass another build's results for its own. Where that build
     * did only some of the sizes or shards, refusing them would leave the rest undone. */
    bool is_all_done = survey->request.shard.count == 0;
    for (const struct work *work = survey->works; work < survey->works_end; work++)
        is_all_done &= is_finished(work);
    for (struct work *work = survey->works; work < survey->works_end; work++) {
        if (!is_inherited)
            work_set_saved(work, NULL);
        if (!decide(work, overwrite, is_all_done || overwrite, error))
            return false;
    }
    return inherit_from_saved(survey, error); /* a run that is replaced passes nothing on */
}

/* Any shard of that size or, if none has begun it, of another size. */
static bool read_sibling(const struct survey *survey, size_t size, struct job *sibling)
{
    for (size_t i = 0, n_sizes = survey->config->n_sizes; i < n_sizes; i++) {
        const struct work *work = &survey->works[(size + i) % n_sizes];
        for (uint32_t k = 0; k < survey->request.shard.count; k++)
            if (work->siblings[k] && siblings_read(&work->job, k, sibling))
                return true;
    }
    return false;
}

/* A shard that has saved nothing of a size resumes the run of the others. */
static void join_siblings(struct survey *survey)
{
    for (size_t i = 0; i < survey->config->n_sizes; i++) {
        SCOPED_BY(stored_job_free) struct job sibling = {0};
        if (survey->works[i].saved || !read_sibling(survey, i, &sibling))
            continue;
        struct error error;
        if (asks_for(survey, &sibling) && inherit(survey->config, &sibling, &error))
            config_resume_from(survey->config, sibling.config, survey->config->sizes[i].side);
    }
    plan_jobs(survey);
}

static bool begin_afresh(struct survey *survey, struct error *error)
{
    struct config *config = survey->config;
    survey->has_drawn_seed = !config->has_seed;
    if (survey->has_drawn_seed) {
        survey->shown_config = config_text(config);
        config_set_seed(config, random_word());
    }
    if (config->start == ISING_GIVEN) {
        if (!start_open(config->start_file, survey->works->path, &survey->start, error))
            return false;
        SCOPED_BY(stored_job_free) struct job source = stored_job(&survey->start->info);
        if (!config_inherit_disorder(config, source.config, error))
            return false;
    }
    plan_jobs(survey);
    return true;
}

/* Otherwise only the merge would find damage, after all the sweeps. A short time limit is not spent
 * on this alone while there are sweeps to do, or repeating the command would get nowhere. */
static bool verify_saved(const struct survey *survey, const struct work *work, struct error *error)
{
    const double most_share = 0.1, least_seconds = 1, limit = survey->config->time_limit;
    const struct run_info *saved = &work->saved->info;
    bool is_swept =
        saved->n_chains == saved->share_size && saved->sweeps_done == work->job.total_sweeps;
    double seconds = limit > 0 && !is_swept ? fmax(most_share * limit, least_seconds) : INFINITY;
    reader_verify(work->saved, seconds / (double)survey->config->n_sizes);
    return disorder_check(work->saved, error);
}

static bool settle(struct survey *survey, struct work *work, struct error *error)
{
    if (work->saved && work->saved_job.first_chain != UNKNOWN_CHAIN) {
        work->job.first_chain = work->saved_job.first_chain;
        work->job.n_chains = work->saved_job.n_chains;
    } else if (work->siblings && !siblings_fit_share(&work->job, work->siblings, error)) {
        return false;
    }
    if (work->saved && work->action == ACTION_RESUME && !survey->request.dry_run &&
        !verify_saved(survey, work, error))
        return false;
    return survey->start || work->action == ACTION_KEEP ||
           !start_is_needed(&work->job, work->saved) ||
           start_open(survey->config->start_file, work->path, &survey->start, error);
}

bool survey_take(struct survey *survey, struct error *error)
{
    const struct run_request *request = &survey->request;
    survey->typed_config = ini_load_text(request->config_path, error);
    if (!survey->typed_config || !(survey->config = parse_config(survey, error)))
        return false;
    if (request->shard.count && !survey->config->has_seed)
        return error_set(error,
                         "%s: --shard needs run.seed, so that all shards belong to one run; add it "
                         "to the config, or pass --set run.seed=NUMBER",
                         request->config_path);
    struct work *works = survey->works = allocate(survey->config->n_sizes, sizeof *works);
    struct work *end = survey->works_end = works + survey->config->n_sizes;
    plan_jobs(survey);
    bool is_fine = true, is_repeated = false, goes_on = false;
    for (struct work *work = works; is_fine && work < end; work++)
        is_fine = look_at(survey, work, &is_repeated, error);
    for (struct work *work = works; is_fine && work < end; work++)
        is_fine = open_output(work, request->overwrite, is_repeated, error);
    if (!is_fine || !take_up_saved(survey, error))
        return false;
    if (!request->overwrite)
        join_siblings(survey);
    for (const struct work *work = works; work < end; work++)
        goes_on |= work->saved != NULL;
    is_fine = goes_on || begin_afresh(survey, error);
    for (struct work *work = works; is_fine && work < end; work++)
        is_fine = settle(survey, work, error);
    if (!survey->shown_config)
        survey->shown_config = config_text(survey->config);
    return is_fine;
}

void survey_free(struct survey *survey)
{
    for (struct work *work = survey->works; work < survey->works_end; work++) {
        work_set_saved(work, NULL);
        folder_free(&work->folder);
        free(work->path);
        free(work->siblings);
    }
    reader_close(survey->start);
    free((void *)survey->request.sets);
    free(survey->works);
    free(survey->shown_config);
    free(survey->typed_config);
    config_free(survey->config);
}

static bool lock_unchanged(struct work *work, struct error *error)
{
    if (!folder_lock(&work->folder, error))
        return false;
    struct file_identity now = file_identify(work->path);
    return (now.kind == work->output.kind && now.id == work->output.id &&
            access(work->folder.checkpoint, F_OK) != 0) ||
           error_set(error, "another process has just written %s; run the command again",
                     work->path);
}

static void claim(struct work *work, bool overwrite)
{
    struct folder *folder = &work->folder;
    if (overwrite || work->is_taken_back)
        folder_mark(folder, MARK_KEEP, 0,
                    !overwrite && folder_has_other_parts(folder, work->saved->info.id));
    if (folder_is_marked(folder, MARK_KEEP, 0))
        notify("%s also holds an unfinished run of another config. It stays there until you delete "
               "it, or a run with --overwrite finishes",
               folder->path);
    if (work->action == ACTION_KEEP)
        folder_remove(folder, work->output.id);
    else if (work->output.kind != FILE_ABSENT)
        folder_mark(folder, MARK_REPLACING, work->output.id, !extends_output(work));
}

bool survey_claim(struct survey *survey, struct error *error)
{
    for (struct work *work = survey->works; work < survey->works_end; work++)
        if (work->action != ACTION_KEEP && work->folder.lock < 0 && !lock_unchanged(work, error))
            return false;
    for (struct work *work = survey->works; work < survey->works_end; work++)
        if (work->folder.lock >= 0)
            claim(work, survey->request.overwrite);
    return true;
}
