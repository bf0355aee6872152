#include "run/survey.h"

#include "config/ini.h"
#include "fail.h"
#include "run/siblings.h"
#include "run/start.h"
#include "store/output.h"
#include "store/unfinished.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OTHER_OUTPUT_ADVICE                                                                    \
    "Write to another file with -o (`ising summary` pools the files), or pass --overwrite to " \
    "replace it"
/* A shorter run would repeat the same chains, which cannot be pooled. */
#define LONGER_RUN_ADVICE                                                                       \
    "It is this run made longer: see its results with `ising summary`, ask for as many sweeps " \
    "again, or write the shorter run to another file with -o"

static struct config *parse_config(const struct survey *survey)
{
    const struct run_options *options = survey->options;
    struct error error;
    struct config *config =
        config_parse_with(survey->typed_config, options->config_path, options->sets,
                          options->n_sets, options->output, &error);
    if (!config)
        fail("%s", error.text);
    if (options->shard.count && !config->has_seed)
        fail("%s: --shard needs run.seed, so that all shards belong to one run; add it to the "
             "config, or pass --set run.seed=NUMBER",
             options->config_path);
    return config;
}

static void plan_jobs(struct survey *survey)
{
    for (size_t i = 0; i < survey->n_targets; i++)
        survey->targets[i].job =
            plan_job(survey->config, &survey->config->sizes[i], survey->options->shard);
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
    struct config *config = parse_config(survey);
    const struct size_config *size = config_size(config, stored->size->side);
    struct error error;
    bool is_same = size && inherit(config, stored, &error);
    if (is_same) {
        struct job job = plan_job(config, size, WHOLE_RUN);
        char *keys = job_differences(stored, &job, OVERLOOK_SWEEPS | OVERLOOK_SHARD);
        is_same = !keys;
        free(keys);
    }
    config_free(config);
    return is_same;
}

static void take_back_from_aside(const struct survey *survey, struct target *target)
{
    struct folder_entry *aside = folder_list_aside(&target->folder);
    for (const struct folder_entry *run = aside; run->run_id && !target->is_taken_back; run++) {
        char *checkpoint = folder_aside_path(&target->folder, run->run_id);
        struct header header;
        if (header_try_read(checkpoint, &header)) {
            struct reader *found = asks_for(survey, &header.info.job)
                                       ? unfinished_open_aside(target->path, checkpoint)
                                       : NULL;
            if (found) {
                reader_close(target->saved);
                target->saved = found;
                target->is_taken_back = true;
            }
            header_free(&header);
        }
        free(checkpoint);
    }
    free(aside);
}

/* Returns whether an earlier command left work undone here. */
static bool look_at(const struct survey *survey, struct target *target)
{
    const struct run_options *options = survey->options;
    struct folder *folder = &target->folder;
    target->path = job_output_path(&target->job);
    *folder = folder_of(target->path);
    if (options->shard.count)
        target->siblings = siblings_list(&target->job);
    bool has_folder = folder_exists(folder);
    if (has_folder && !options->dry_run)
        folder_lock(folder);
    target->output = header_identify(target->path);
    if (target->output.kind == FILE_FOREIGN)
        fail("%s exists and is not an output file of ising; move it away, or choose another "
             "output with -o",
             target->path);
    if (!has_folder)
        return false;
    target->saved = unfinished_open(target->path);
    if (!target->saved || !asks_for(survey, &reader_info(target->saved)->job))
        take_back_from_aside(survey, target);
    if (folder_is_marked_kept(folder))
        return target->saved != NULL;
    uint64_t id = target->output.id;
    bool is_merged = id && header_identify(folder->checkpoint).id == id;
    if (!target->saved && !is_merged && !options->overwrite && folder_has_other_parts(folder, id))
        fail("%s has the parts of an unfinished run, but no checkpoint that can be read. Put %s "
             "back, or pass --overwrite to start again",
             folder->path, folder->checkpoint);
    return true;
}

/* Under --overwrite, a finished file counts only as a size that this very command has done before
 * it was stopped at another. */
static void open_saved(struct target *target, bool overwrite, bool is_repeated)
{
    if (target->output.kind == FILE_ABSENT)
        return;
    if (target->saved) {
        if (!overwrite && !parts_extend_output(&target->saved->parts))
            fail("%s exists, and the unfinished run in %s would replace it. Pass --overwrite to "
                 "finish that run, or delete its folder to keep the file",
                 target->path, target->folder.path);
    } else if (!overwrite) {
        target->saved = source_require_sound(source_open_output(target->path));
    } else if (is_repeated && target->output.kind == FILE_OF_A_RUN &&
               !folder_is_marked_replaced(&target->folder, target->output.id)) {
        target->saved = source_open_output(target->path);
    }
}

static bool is_finished(const struct target *target)
{
    const struct run_info *saved = target->saved ? reader_info(target->saved) : NULL;
    return saved && saved->state == RUN_FINISHED && saved->sweeps_done == target->job.total_sweeps;
}

/* NULL if the job can take up what is saved; otherwise, for free(), why not. */
static char *obstacle(const struct target *target, bool needs_this_build)
{
    const struct run_info *saved = reader_info(target->saved);
    const struct job *job = &target->job;
    char *other_keys = job_differences(&saved->job, job, OVERLOOK_SWEEPS | OVERLOOK_SHARD);
    if (other_keys || parts_furthest(&target->saved->parts) > job->total_sweeps) {
        char *keys = job_differences(&saved->job, job, OVERLOOK_SHARD);
        char *text = text_format("holds another run, which differs from this config in %s. %s",
                                 keys, other_keys ? OTHER_OUTPUT_ADVICE : LONGER_RUN_ADVICE);
        free(other_keys);
        free(keys);
        return text;
    }
    if (saved->shard != job->shard.index ||
        saved->n_shards != (job->shard.count ? job->shard.count : 1))
        return text_format("holds another share of the chains (shard %" PRIu32 "/%" PRIu32
                           ", with %zu of them). " OTHER_OUTPUT_ADVICE,
                           saved->shard, saved->n_shards, saved->job.n_chains);
    bool is_other_build = needs_this_build && strcmp(saved->build, build_name()) != 0;
    if (is_finished(target) &&
        (is_other_build || saved->trajectory_version != ISING_TRAJECTORY_VERSION))
        return text_format("is finished, but was written by another build (%s; this is %s). See "
                           "its results with `ising summary`, or pass --overwrite to run it again",
                           saved->build, build_name());
    if (saved->trajectory_version != ISING_TRAJECTORY_VERSION)
        return text_format("has trajectory_version %d and this build has %d, so it would go on "
                           "differently. Use the build that began it (%s), or pass --overwrite to "
                           "start again",
                           saved->trajectory_version, ISING_TRAJECTORY_VERSION, saved->build);
    if (!target->saved->is_checkpoint &&
        (!saved->has_final_spins || saved->n_chains != saved->job.n_chains))
        return text_format("was collected from chains at different sweeps, and cannot be "
                           "continued. " OTHER_OUTPUT_ADVICE);
    const char *start = job->config->start_file;
    if (start && start_has_changed(start, saved, target->path))
        return text_format("was started from %s, which has changed since. To keep this run, move "
                           "that file away or put the old one back; to start from the new one, "
                           "write to another file with -o, or pass --overwrite",
                           start);
    return NULL;
}

static void forget_saved(struct target *target)
{
    reader_close(target->saved);
    target->saved = NULL;
    target->action = ACTION_START;
}

static void decide(struct target *target, bool overwrite, bool needs_this_build)
{
    if (!target->saved)
        return;
    char *why_not = obstacle(target, needs_this_build);
    if (why_not && !overwrite)
        fail("%s %s", target->path, why_not);
    target->action = is_finished(target) ? ACTION_KEEP : ACTION_RESUME;
    bool is_usable_again =
        target->saved->is_checkpoint || (is_finished(target) && !target->saved->header.flaw);
    if (why_not || (overwrite && !is_usable_again))
        forget_saved(target);
    free(why_not);
}

/* Reads the config afresh, and gives it what it leaves open: the seed and disorder of the first run
 * that is saved, and each size's own flips. False if it has other disorder than that run's start.
 */
static bool inherit_from_saved(struct survey *survey)
{
    config_free(survey->config);
    survey->config = parse_config(survey);
    bool is_first = true, is_inherited = true;
    for (size_t i = 0; i < survey->n_targets && is_inherited; i++) {
        const struct target *target = &survey->targets[i];
        if (!target->saved)
            continue;
        const struct job *saved = &reader_info(target->saved)->job;
        struct error error;
        if (is_first)
            is_inherited = inherit(survey->config, saved, &error);
        else
            config_resume_from(survey->config, saved->config, saved->size->side);
        if (!is_inherited && !survey->options->overwrite)
            fail("%s holds another run: %s. " OTHER_OUTPUT_ADVICE, target->path, error.text);
        is_first = false;
    }
    plan_jobs(survey);
    return is_inherited;
}

/* Sees which sizes can go on from what is saved, and returns whether any can. */
static bool take_up_saved(struct survey *survey)
{
    const struct run_options *options = survey->options;
    bool is_inherited = inherit_from_saved(survey);

    /* A command with nothing to do would pass another build's results for its own. Where that build
     * did only some of the sizes or shards, refusing them would leave the rest undone. */
    bool is_all_done = options->shard.count == 0, has_any = false;
    for (size_t i = 0; i < survey->n_targets; i++)
        is_all_done &= is_finished(&survey->targets[i]);
    for (size_t i = 0; i < survey->n_targets; i++) {
        if (!is_inherited)
            forget_saved(&survey->targets[i]);
        decide(&survey->targets[i], options->overwrite, is_all_done || options->overwrite);
        has_any |= survey->targets[i].saved != NULL;
    }
    inherit_from_saved(survey); /* a run that is replaced passes nothing on */
    return has_any;
}

/* Any shard of that size or, if none has begun it, of another size. */
static bool read_sibling(const struct survey *survey, size_t size, struct header *header)
{
    for (size_t i = 0; i < survey->n_targets; i++) {
        const struct target *target = &survey->targets[(size + i) % survey->n_targets];
        for (uint32_t k = 0; k < survey->options->shard.count; k++)
            if (target->siblings[k] && siblings_read(&target->job, k, header))
                return true;
    }
    return false;
}

/* A shard that has saved nothing of a size resumes the run of the others. */
static void join_siblings(struct survey *survey)
{
    for (size_t i = 0; i < survey->n_targets; i++) {
        struct header header;
        if (survey->targets[i].saved || !read_sibling(survey, i, &header))
            continue;
        struct error error;
        if (asks_for(survey, &header.info.job) && inherit(survey->config, &header.info.job, &error))
            config_resume_from(survey->config, header.config, survey->config->sizes[i].side);
        header_free(&header);
    }
    plan_jobs(survey);
}

static void begin_afresh(struct survey *survey)
{
    struct config *config = survey->config;
    survey->has_drawn_seed = !config->has_seed;
    if (survey->has_drawn_seed) {
        survey->shown_config = config_text(config);
        config_set_seed(config, random_word());
    }
    if (config->start == ISING_GIVEN) {
        survey->start = start_open(config->start_file, survey->targets[0].path);
        struct error error;
        if (!config_inherit_disorder(config, reader_info(survey->start)->job.config, &error))
            fail("%s", error.text);
    }
    plan_jobs(survey);
}

static void settle_share(struct target *target)
{
    const struct job *saved = target->saved ? &reader_info(target->saved)->job : NULL;
    if (saved && saved->first_chain != UNKNOWN_CHAIN) {
        target->job.first_chain = saved->first_chain;
        target->job.n_chains = saved->n_chains;
    } else if (target->siblings) {
        siblings_fit_share(&target->job, target->siblings);
    }
}

/* Otherwise only the merge would find damage, after all the sweeps. A short time limit is not spent
 * on this alone while there are sweeps to do, or repeating the command would get nowhere. */
static void verify_saved(const struct survey *survey, const struct target *target)
{
    const double most_share = 0.1, least_seconds = 1, limit = survey->config->time_limit;
    const struct run_info *saved = reader_info(target->saved);
    bool is_swept =
        saved->n_chains == saved->job.n_chains && saved->sweeps_done == target->job.total_sweeps;
    double seconds = limit > 0 && !is_swept ? fmax(most_share * limit, least_seconds) : INFINITY;
    unfinished_verify(target->saved, seconds / (double)survey->n_targets);
    if (!target->saved->is_checkpoint)
        output_check_disorder(target->saved);
}

bool target_needs_start(const struct target *target)
{
    return target->job.config->start == ISING_GIVEN && target->action != ACTION_KEEP &&
           (!target->saved || start_first_lacking(target->saved) < target->job.n_chains);
}

struct survey survey_take(const struct run_options *options)
{
    struct error error;
    struct survey survey = {options, .typed_config = ini_load_text(options->config_path, &error)};
    if (!survey.typed_config)
        fail("%s", error.text);
    survey.config = parse_config(&survey);
    survey.n_targets = survey.config->n_sizes;
    survey.targets = allocate(survey.n_targets, sizeof *survey.targets);
    plan_jobs(&survey);
    bool is_repeated = false;
    for (size_t i = 0; i < survey.n_targets; i++)
        is_repeated |= look_at(&survey, &survey.targets[i]);
    for (size_t i = 0; i < survey.n_targets; i++)
        open_saved(&survey.targets[i], options->overwrite, is_repeated);

    bool goes_on = take_up_saved(&survey);
    if (!options->overwrite)
        join_siblings(&survey);
    if (!goes_on)
        begin_afresh(&survey);
    for (struct target *target = survey.targets; target < survey.targets + survey.n_targets;
         target++) {
        settle_share(target);
        if (target->action == ACTION_RESUME && !options->dry_run)
            verify_saved(&survey, target);
        if (!survey.start && target_needs_start(target))
            survey.start = start_open(survey.config->start_file, target->path);
    }
    if (!survey.shown_config)
        survey.shown_config = config_text(survey.config);
    return survey;
}

void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->n_targets; i++) {
        reader_close(survey->targets[i].saved);
        folder_free(&survey->targets[i].folder);
        free(survey->targets[i].path);
        free(survey->targets[i].siblings);
    }
    reader_close(survey->start);
    free(survey->targets);
    free(survey->shown_config);
    free(survey->typed_config);
    config_free(survey->config);
}

static void lock_unchanged(struct target *target)
{
    folder_lock(&target->folder);
    struct file_identity now = header_identify(target->path);
    if (now.kind != target->output.kind || now.id != target->output.id ||
        access(target->folder.checkpoint, F_OK) == 0)
        fail("another process has just written %s; run the command again", target->path);
}

static void claim(struct target *target, bool overwrite)
{
    struct folder *folder = &target->folder;
    if (overwrite || target->is_taken_back)
        folder_mark_kept(
            folder, !overwrite && folder_has_other_parts(folder, reader_info(target->saved)->id));
    if (folder_is_marked_kept(folder))
        fprintf(stderr,
                "ising: %s also holds an unfinished run of another config. It stays there "
                "until you delete it, or a run with --overwrite finishes\n",
                folder->path);
    if (target->action == ACTION_KEEP)
        folder_remove(folder, target->output.id);
    else if (target->output.kind != FILE_ABSENT)
        folder_mark_replaced(folder, target->output.id,
                             !target->saved || !parts_extend_output(&target->saved->parts));
}

void survey_claim(struct survey *survey)
{
    for (size_t i = 0; i < survey->n_targets; i++)
        if (survey->targets[i].action != ACTION_KEEP && survey->targets[i].folder.lock < 0)
            lock_unchanged(&survey->targets[i]);
    for (size_t i = 0; i < survey->n_targets; i++)
        if (survey->targets[i].folder.lock >= 0)
            claim(&survey->targets[i], survey->options->overwrite);
}
