#include "config/rules.h"

#include "batch.h"
#include "config/plan.h"
#include "config/settings.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool blame(const struct config *config, const char *label, int side, struct error *error)
{
    return setting_blame(config->settings, settings_for(config->settings, label, side), error);
}

static bool object(const struct config *config, const char *label, int side, const char *cause,
                   struct error *error)
{
    error_set(error, "%s", cause);
    return blame(config, label, side, error);
}

static bool check_present(const struct config *config, int side, struct error *error)
{
    FOR_EACH_KEY(key) {
        if (!key->is_required || settings_for(config->settings, key->label, side))
            continue;
        error_set(error, "is missing; add it under [%s]", key->section);
        if (config->n_sizes > 1)
            error_set(error, "is missing for L = %d; add it under [%s] or [L=%d]", side,
                      key->section, side);
        if (key->reciprocal)
            error_prefix(error, "or %s ", key->reciprocal);
        return error_prefix(error, "%s: %s ", config->settings->name, key->label);
    }
    return true;
}

static bool check_disorder(const struct config *config, struct error *error)
{
    bool may_inherit = config->start == ISING_GIVEN && !config->settings->disorder_inherited;
    bool has_samples = config->samples > 1;
    if (config_has_disorder(config) || may_inherit ||
        (!has_samples && !settings_at(config->settings, "model.disorder_seed", 0)))
        return true;
    char *labels = NULL;
    FOR_EACH_LIST(id)
        if (parameters[id].is_disorder)
            text_append(&labels, "%s%s", labels ? " or " : "", parameter_label(id));
    error_set(error, "has no effect without %s; %s", labels,
              has_samples ? "for independent chains use run.replicas" : "remove it");
    free(labels);
    return blame(config, has_samples ? "model.samples" : "model.disorder_seed", 0, error);
}

static bool check_partners(const struct config *config, struct error *error)
{
    if (!series_with_partners(config) || config_has_replicas(config))
        return true;
    char *options = options_text(series_with_partners(config), " or ");
    error_set(error, "%s has no effect with one replica; set run.replicas to 2 or more", options);
    free(options);
    return blame(config, "run.observables", 0, error);
}

/* A --set that every size overrides would pass unnoticed. In the file, the same key serves the
 * sizes that a later --set lattice.L may add. */
static bool check_overrides_are_used(const struct config *config, struct error *error)
{
    FOR_EACH_SETTING(setting, config->settings) {
        if (setting->origin == FROM_SET && setting_is_shadowed(config->settings, setting)) {
            error_set(error, "has no effect, since every size has its own; use --set L=%d.%s=...",
                      config->sizes->side, setting->key->name);
            return setting_blame(config->settings, setting, error);
        }
    }
    return true;
}

static bool check_quench(const struct config *config, const struct size_config *size,
                         struct error *error)
{
    const struct {
        bool is_broken;
        const char *label, *cause;
    } demands[] = {
        {size->thermalize, "run.thermalize",
         "a quench (run.log_times) has no thermalisation; remove the key"},
        {!size->sweeps, "run.sweeps", "a quench (run.log_times) needs at least one sweep"},
        {size->measure_every, "run.measure_every",
         "has no effect in a quench, where run.log_times sets the times; remove it"},
        {config->start != ISING_HOT, "lattice.start",
         "a quench (run.log_times) starts hot; remove the key"},
        {config->exchange_every, "run.exchange_every",
         "a quench (run.log_times) cannot use tempering; remove one of them"},
        {size->flips, "run.flip_every",
         "flips would spoil the dynamics of a quench (run.log_times); remove the key"},
    };
    for (size_t i = 0; i < sizeof demands / sizeof *demands && config->log_times; i++)
        if (demands[i].is_broken)
            return object(config, demands[i].label, size->side, demands[i].cause, error);
    return true;
}

static bool check_measures(const struct job *job, struct error *error)
{
    if (job->measurements.count || job->snapshots.count || job->config->settings->is_stored)
        return true;
    error_set(error,
              "%" PRIu64 " is less than run.measure_every = %" PRIu64 ", so the run would measure "
              "nothing; raise the one or lower the other",
              job->size->sweeps, job->size->measure_every);
    return blame(job->config, "run.sweeps", job->size->side, error);
}

/* The library knows which temperatures its update and moves can serve. */
static bool check_temperatures(const struct job *job, struct error *error)
{
    const struct size_config *size = job->size;
    if (job->config->exchange_every && size->T.count < 2)
        return object(job->config, "run.exchange_every", 0,
                      "has no effect with one temperature; tempering needs a list of T", error);
    struct ising_chain chain = richest_chain(job->config);
    struct ising_spec spec = job_spec(job, &chain, 1);
    for (size_t i = 0; i < size->T.count; i++) {
        chain.T = size->T.of[i];
        chain.beta = size->beta.of[i];
        if (!check_chain(&spec, &chain, error->text))
            return blame(job->config, "model.T", size->side, error);
    }
    return true;
}

static bool check_limit(const struct config *config, int side, double amount, uint64_t limit,
                        const char *what, struct error *error)
{
    return amount <= (double)limit ||
           error_set(error, "%s: L = %d has %.15g %s; the limit is %" PRIu64,
                     config->settings->name, side, amount, what, limit);
}

static bool check_chain_count(const struct config *config, const struct size_config *size,
                              struct error *error)
{
    char *what = text_format("chains (model.T");
    FOR_EACH_LIST(id)
        if (config->lists[id].count > 1)
            text_append(&what, " x %s", parameter_label(id));
    text_append(&what, " x model.samples x run.replicas)");
    bool fits = check_limit(config, size->side, size_chains(config, size), MAX_CHAINS, what, error);
    free(what);
    return fits;
}

static bool check_limits(const struct job *job, struct error *error)
{
    const struct config *config = job->config;
    int side = job->size->side;
    double chains = (double)job->run_chains;
    return check_limit(config, side, (double)job->total_sweeps, ISING_MAX_SWEEPS,
                       "sweeps (run.thermalize + run.sweeps)", error) &&
           check_limit(config, side, (double)job->group_chains, ISING_MAX_CHAINS,
                       "chains that must run together (run.replicas, model.T)", error) &&
           check_limit(config, side, chains * (double)job->measurements.count, MAX_MEASUREMENTS,
                       "measurements (chains x run.sweeps / run.measure_every)", error) &&
           check_limit(config, side, chains * (double)job->snapshots.count, MAX_SNAPSHOTS,
                       "snapshots (chains x run.sweeps / output.snapshot_every)", error);
}

bool config_check_rules(const struct config *config, struct error *error)
{
    FOR_EACH_SIZE(size, config)
        if (!check_present(config, size->side, error))
            return false;
    FOR_EACH_LIST(id)
        if (parameters[id].is_disorder && config->lists[id].count > 1)
            return object(config, parameter_label(id), 0,
                          "takes one value, since an output holds one kind of disorder", error);
    if (!check_disorder(config, error) || !check_partners(config, error) ||
        !check_overrides_are_used(config, error))
        return false;
    FOR_EACH_SIZE(size, config) {
        if (!check_quench(config, size, error) || !check_chain_count(config, size, error))
            return false;
        struct job job = plan_job(config, size, WHOLE_RUN);
        if (!check_temperatures(&job, error) || !check_limits(&job, error) ||
            !check_measures(&job, error))
            return false;
    }
    return true;
}

/* Once for each setting that the user gave. */
static void warn(char **warnings, const struct config *config, const char *label, int side,
                 const char *cause)
{
    struct error warning;
    object(config, label, side, cause, &warning);
    if (settings_for(config->settings, label, side)->origin <= FROM_SET &&
        !(*warnings && strstr(*warnings, warning.text)))
        text_append(warnings, "%s\n", warning.text);
}

char *config_warnings(const struct config *config)
{
    char *warnings = NULL;
    bool are_sizes_picked = settings_at(config->settings, "lattice.L", 0)->origin == FROM_SET;
    FOR_EACH_SETTING(setting, config->settings)
        if (!are_sizes_picked && setting_is_shadowed(config->settings, setting))
            warn(&warnings, config, setting->key->label, 0,
                 "has no effect, since every size has its own");
    FOR_EACH_SIZE(size, config) {
        struct job job = plan_job(config, size, WHOLE_RUN);
        if (config->snapshot_every && job.snapshots.count == 0)
            warn(&warnings, config, "output.snapshot_every", size->side,
                 "is more than run.sweeps, so no snapshot is taken until the run is extended");
        if (job_flip_interval(&job, richest_chain(config)) >= job.total_sweeps)
            warn(&warnings, config, "run.flip_every", size->side,
                 "is longer than the run, so no flip is tried until the run is extended");
        if (config->exchange_every > job.total_sweeps)
            warn(&warnings, config, "run.exchange_every", size->side,
                 "is longer than the run, so no swap is tried until the run is extended");
    }
    return warnings;
}
