#include "run/survey.h"

#include "fail.h"
#include "integers.h"
#include "run/start.h"
#include "text.h"

#include <dirent.h>
#include <inttypes.h>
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

static struct config *load_config(const struct run_options *options)
{
    struct error error;
    struct config *config =
        config_load(options->config_path, options->sets, options->n_sets, options->output, &error);
    if (!config)
        fail("%s", error.text);
    if (options->shard.count && !config->has_seed)
        fail("%s: --shard needs run.seed, so that all shards belong to one run; add it to the "
             "config, or pass --set run.seed=NUMBER",
             options->config_path);
    return config;
}

static void plan_jobs(struct survey *survey, struct shard shard)
{
    for (size_t i = 0; i < survey->n_targets; i++)
        survey->targets[i].job = plan_job(survey->config, &survey->config->sizes[i], shard);
}

/* Shards of two divisions would hold some chains twice. */
static void refuse_other_shards(const struct target *target)
{
    char *directory_path = path_directory(target->path);
    DIR *directory = opendir(directory_path);
    const char *slash = strrchr(target->path, '/');
    int prefix = slash ? (int)(slash + 1 - target->path) : 0;
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        char *found = text_format("%.*s%s", prefix, target->path, entry->d_name);
        char *path = folder_output_path(found);
        struct shard other;
        if (job_is_shard_path(&target->job, path, &other) && other.count != target->job.shard.count)
            fail("%s is one of %" PRIu32 " shards, and this would be one of %" PRIu32 ". Use "
                 "--shard K/%" PRIu32 ", delete those shards, or choose another output with -o",
                 found, other.count, target->job.shard.count, other.count);
        free(path);
        free(found);
    }
    if (directory)
        closedir(directory);
    free(directory_path);
}

/* Returns whether an earlier command left work undone here. */
static bool look_at(struct target *target, const struct run_options *options)
{
    target->path = job_output_path(&target->job);
    target->folder = folder_of(target->path);
    if (options->shard.count)
        refuse_other_shards(target);
    bool has_folder = folder_exists(&target->folder);
    if (has_folder && !options->dry_run)
        folder_lock(&target->folder);
    target->output = header_identify(target->path);
    if (target->output.kind == FILE_FOREIGN)
        fail("%s exists and is not an output file of ising; move it away, or choose another "
             "output with -o",
             target->path);
    if (has_folder)
        target->saved = source_open_checkpoint(target->path);
    return has_folder;
}

/* Under --overwrite, a finished file counts only as a size that this very command has done before
 * it was stopped at another. */
static void open_saved(struct target *target, bool overwrite, bool is_repeated)
{
    if (target->output.kind == FILE_ABSENT)
        return;
    if (target->saved) {
        if (!overwrite && !(target->saved->parts.of[0].content & PART_OUTPUT))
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

/* NULL if the job can take up what is saved; otherwise, for free(), why not. */
static char *obstacle(const struct target *target)
{
    const struct run_info *saved = reader_info(target->saved);
    const struct job *job = &target->job;
    const unsigned overlook = OVERLOOK_MORE_SWEEPS | OVERLOOK_SHARD;
    char *keys = job_differences(&saved->job, job, overlook);
    if (keys) {
        char *other_keys = job_differences(job, &saved->job, overlook);
        char *text = text_format("holds another run, which differs from this config in %s. %s",
                                 keys, other_keys ? OTHER_OUTPUT_ADVICE : LONGER_RUN_ADVICE);
        free(other_keys);
        free(keys);
        return text;
    }
    if (saved->job.first_chain != job->first_chain || saved->job.n_chains != job->n_chains ||
        saved->n_shards != greatest(job->shard.count, 1))
        return text_format("holds another share of the chains (shard %" PRIu32 "/%" PRIu32
                           ", with %zu of them). " OTHER_OUTPUT_ADVICE,
                           saved->shard, saved->n_shards, saved->job.n_chains);
    bool is_finished = saved->state == RUN_FINISHED && saved->sweeps_done == job->total_sweeps;
    if (is_finished && (strcmp(saved->build, build_name()) != 0 ||
                        saved->trajectory_version != TRAJECTORY_VERSION))
        return text_format("is finished, but was written by another build (%s; this is %s). See "
                           "its results with `ising summary`, or pass --overwrite to run it again",
                           saved->build, build_name());
    if (saved->trajectory_version != TRAJECTORY_VERSION)
        return text_format("has trajectory_version %d and this build has %d, so it would go on "
                           "differently. Use the build that began it (%s), or pass --overwrite to "
                           "start again",
                           saved->trajectory_version, TRAJECTORY_VERSION, saved->build);
    if (!target->saved->is_checkpoint &&
        (!saved->has_final_spins || saved->n_chains != job->n_chains))
        return text_format("was collected from chains at different sweeps, and cannot be "
                           "continued. " OTHER_OUTPUT_ADVICE);
    return NULL;
}

static void forget_saved(struct target *target)
{
    reader_close(target->saved);
    target->saved = NULL;
    target->action = ACTION_START;
}

static void decide(struct target *target, bool overwrite)
{
    if (!target->saved)
        return;
    char *why_not = obstacle(target);
    if (why_not && !overwrite)
        fail("%s %s", target->path, why_not);
    const struct run_info *saved = reader_info(target->saved);
    bool is_finished =
        saved->state == RUN_FINISHED && saved->sweeps_done == target->job.total_sweeps;
    target->action = is_finished ? ACTION_KEEP : ACTION_RESUME;
    bool is_usable_again =
        target->saved->is_checkpoint || (is_finished && !target->saved->header.flaw);
    if (why_not || (overwrite && !is_usable_again))
        forget_saved(target);
    free(why_not);
}

/* Gives the config what it leaves open, from the first run that is saved, and sees which sizes can
 * then go on. Returns whether any can. */
static bool take_up_saved(struct survey *survey, const struct run_options *options)
{
    const struct target *first = NULL;
    for (size_t i = 0; i < survey->n_targets && !first; i++)
        if (survey->targets[i].saved)
            first = &survey->targets[i];
    if (!first)
        return false;
    struct config *config = survey->config;
    const struct config *stored = reader_info(first->saved)->job.config;
    config_resume_from(config, stored);
    struct error error;
    bool is_inherited = config->start != START_FILE || stored->start != START_FILE ||
                        config_inherit_disorder(config, stored, &error);
    if (!is_inherited && !options->overwrite)
        fail("%s holds another run: %s. " OTHER_OUTPUT_ADVICE, first->path, error.text);
    plan_jobs(survey, options->shard);

    bool has_any = false;
    for (size_t i = 0; i < survey->n_targets; i++) {
        if (!is_inherited)
            forget_saved(&survey->targets[i]);
        decide(&survey->targets[i], options->overwrite);
        has_any |= survey->targets[i].saved != NULL;
    }
    if (!has_any) {
        config_free(config);
        survey->config = load_config(options);
    }
    return has_any;
}

static void begin_afresh(struct survey *survey, const struct run_options *options)
{
    struct config *config = survey->config;
    survey->has_drawn_seed = !config->has_seed;
    if (survey->has_drawn_seed) {
        survey->shown_config = config_text(config);
        config_set_seed(config, random_word());
    }
    if (config->start == START_FILE) {
        survey->start = start_open(config->start_file, survey->targets[0].path);
        struct error error;
        if (!config_inherit_disorder(config, reader_info(survey->start)->job.config, &error))
            fail("%s", error.text);
    }
    plan_jobs(survey, options->shard);
}

struct survey survey_take(const struct run_options *options)
{
    struct survey survey = {.config = load_config(options)};
    survey.n_targets = survey.config->n_sizes;
    survey.targets = allocate(survey.n_targets, sizeof *survey.targets);
    plan_jobs(&survey, options->shard);
    bool is_repeated = false;
    for (size_t i = 0; i < survey.n_targets; i++)
        is_repeated |= look_at(&survey.targets[i], options);
    for (size_t i = 0; i < survey.n_targets; i++)
        open_saved(&survey.targets[i], options->overwrite, is_repeated);

    if (!take_up_saved(&survey, options))
        begin_afresh(&survey, options);
    for (size_t i = 0; i < survey.n_targets && !survey.start; i++)
        if (survey.config->start == START_FILE && survey.targets[i].action == ACTION_START)
            survey.start = start_open(survey.config->start_file, survey.targets[i].path);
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
    }
    reader_close(survey->start);
    free(survey->targets);
    free(survey->shown_config);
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

void survey_claim(struct survey *survey)
{
    for (size_t i = 0; i < survey->n_targets; i++)
        if (survey->targets[i].action != ACTION_KEEP && survey->targets[i].folder.lock < 0)
            lock_unchanged(&survey->targets[i]);
    for (size_t i = 0; i < survey->n_targets; i++) {
        struct target *target = &survey->targets[i];
        if (target->action == ACTION_KEEP && target->folder.lock >= 0)
            folder_remove(&target->folder);
        else if (target->action != ACTION_KEEP && target->output.kind != FILE_ABSENT)
            folder_mark_replaced(&target->folder, target->output.id,
                                 !target->saved ||
                                     !(target->saved->parts.of[0].content & PART_OUTPUT));
    }
}
