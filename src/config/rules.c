/* What the keys of a config demand of one another, and the limits on the work that they ask for. */
#include "batch.h"
#include "config/plan.h"
#include "config/settings.h"
#include "text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct check {
    const struct config *config;
    const struct size_config *size;
    struct error *error;
};

/* Returns `holds`. If it is false, the error is laid on that key, or on the file if `label` is
 * NULL. */
__attribute__((format(printf, 4, 5))) static bool
require(struct check at, bool holds, const char *label, const char *format, ...)
{
    if (holds)
        return true;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(at.error->text, sizeof at.error->text, format, arguments);
    va_end(arguments);
    if (!label)
        return error_prefix(at.error, "%s: ", at.config->name);
    return setting_blame(at.config, setting_for(at.config, label, at.size->side), at.error);
}

static bool check_present(struct check at)
{
    int side = at.size->side;
    FOR_EACH_KEY(key) {
        if (!key->is_required || setting_for(at.config, key->label, side))
            continue;
        error_set(at.error, "is missing; add it under [%s]", key->section);
        if (at.config->n_sizes > 1)
            error_set(at.error, "is missing for L = %d; add it under [%s] or [L=%d]", side,
                      key->section, side);
        if (key->reciprocal)
            error_prefix(at.error, "or %s ", key->reciprocal);
        return error_prefix(at.error, "%s: %s ", at.config->name, key->label);
    }
    return true;
}

static bool check_effects(struct check at)
{
    const struct config *config = at.config;
    bool may_inherit = config->start == ISING_GIVEN && !config->disorder_inherited;
    bool has_samples = config_has_disorder(config) || may_inherit;
    unsigned of_pairs = config->observables & SERIES_WITH_PARTNER;
    char *disorders = NULL, *options = options_text(of_pairs, " or ");
    FOR_EACH_LIST(id)
        if (parameters[id].is_disorder)
            text_append(&disorders, "%s%s", disorders ? " or " : "", parameter_label(id));
    bool holds =
        require(at, has_samples || config->samples == 1, "model.samples",
                "has no effect without %s; for independent chains use run.replicas", disorders) &&
        require(at, has_samples || !setting_at(config, "model.disorder_seed", 0),
                "model.disorder_seed", "has no effect without %s; remove it", disorders) &&
        require(at, !of_pairs || config_has_replicas(config), "run.observables",
                "%s has no effect with one replica; set run.replicas to 2 or more", options);
    free(disorders);
    free(options);
    /* In the file, a key that every size overrides serves those that --set lattice.L may add. */
    FOR_EACH_SETTING(setting, config)
        if (holds && setting->origin == FROM_SET)
            holds = require(at, !setting_is_shadowed(config, setting), setting->key->label,
                            "has no effect, since every size has its own; use --set L=%d.%s=...",
                            config->sizes->side, setting->key->name);
    return holds;
}

static bool check_quench(struct check at)
{
    return require(at, !at.size->thermalize, "run.thermalize",
                   "a quench (run.log_times) has no thermalisation; remove the key") &&
           require(at, at.size->sweeps, "run.sweeps",
                   "a quench (run.log_times) needs at least one sweep") &&
           require(at, !at.size->measure_every, "run.measure_every",
                   "has no effect in a quench, where run.log_times sets the times; remove it") &&
           require(at, at.config->start == ISING_HOT, "lattice.start",
                   "a quench (run.log_times) starts hot; remove the key") &&
           require(at, !at.config->exchange_every, "run.exchange_every",
                   "a quench (run.log_times) cannot use tempering; remove one of them") &&
           require(at, !at.size->flips || at.size->flips == AUTOMATIC, "run.flip_every",
                   "flips would spoil the dynamics of a quench (run.log_times); remove the key") &&
           require(at, !at.size->cluster_every, "run.cluster_every",
                   "steps would spoil the dynamics of a quench (run.log_times); remove the key");
}

static bool check_limit(struct check at, double amount, uint64_t limit, const char *what)
{
    return require(at, amount <= (double)limit, NULL, "L = %d has %.15g %s; the limit is %" PRIu64,
                   at.size->side, amount, what, limit);
}

static bool check_chains(struct check at)
{
    char *what = text_format("chains (model.T");
    FOR_EACH_LIST(id)
        if (at.config->lists[id].count > 1)
            text_append(&what, " x %s", parameter_label(id));
    text_append(&what, " x model.samples x run.replicas)");
    bool fits = check_limit(at, size_chains(at.config, at.size), MAX_CHAINS, what);
    free(what);
    return fits &&
           require(at, !at.config->exchange_every || at.size->T.count > 1, "run.exchange_every",
                   "has no effect with one temperature; tempering needs a list of T");
}

static bool check_job(struct check at)
{
    struct job job = plan_job(at.config, at.size, WHOLE_RUN);
    struct ising_chain chain = richest_chain(at.config);
    struct ising_spec spec = job_spec(&job, &chain, 1);
    for (size_t i = 0; i < at.size->T.count; i++) {
        char cause[ISING_ERROR_SIZE];
        chain.T = at.size->T.of[i];
        chain.beta = at.size->beta.of[i];
        if (!require(at, check_chain(&spec, &chain, cause), "model.T", "%s", cause))
            return false;
    }
    double chains = (double)job.run_chains;
    return check_limit(at, (double)job.total_sweeps, ISING_MAX_SWEEPS,
                       "sweeps (run.thermalize + run.sweeps)") &&
           check_limit(at, (double)job.group_chains, ISING_MAX_CHAINS,
                       "chains that must run together (run.replicas, model.T)") &&
           check_limit(at, chains * (double)job.measurements.count, MAX_MEASUREMENTS,
                       "measurements (chains x run.sweeps / run.measure_every)") &&
           check_limit(at, chains * (double)job.snapshots.count, MAX_SNAPSHOTS,
                       "snapshots (chains x run.sweeps / output.snapshot_every)") &&
           require(at, job.measurements.count || job.snapshots.count || at.config->is_stored,
                   "run.sweeps",
                   "%" PRIu64 " is less than run.measure_every = %" PRIu64 ", so the run would "
                   "measure nothing; raise the one or lower the other",
                   at.size->sweeps, at.size->measure_every);
}

bool config_check_rules(const struct config *config, struct error *error)
{
    bool holds = check_effects((struct check){config, &config->general, error});
    FOR_EACH_SIZE(size, config) {
        struct check at = {config, size, error};
        holds = holds && check_present(at) && (!config->log_times || check_quench(at)) &&
                check_chains(at) && check_job(at);
    }
    return holds;
}

/* Once for each setting that the user gave. */
static void warn(char **warnings, struct check at, bool is_idle, const char *label,
                 const char *cause)
{
    if (!require(at, !is_idle, label, "%s", cause) &&
        setting_for(at.config, label, at.size->side)->typed &&
        !(*warnings && strstr(*warnings, at.error->text)))
        text_append(warnings, "%s\n", at.error->text);
}

char *config_warnings(const struct config *config)
{
    char *warnings = NULL;
    struct check at = {config, &config->general, &(struct error){""}};
    bool are_sizes_picked = setting_at(config, "lattice.L", 0)->origin == FROM_SET;
    FOR_EACH_SETTING(setting, config)
        warn(&warnings, at, !are_sizes_picked && setting_is_shadowed(config, setting),
             setting->key->label, "has no effect, since every size has its own");
    FOR_EACH_SIZE(size, config) {
        struct job job = plan_job(config, at.size = size, WHOLE_RUN);
        warn(&warnings, at, config->snapshot_every && !job.snapshots.count, "output.snapshot_every",
             "is more than run.sweeps, so no snapshot is taken until the run is extended");
        warn(&warnings, at, job_flip_interval(&job, richest_chain(config)) >= job.total_sweeps,
             "run.flip_every",
             "is longer than the run, so no flip is tried until the run is extended");
        warn(&warnings, at, config->exchange_every > job.total_sweeps, "run.exchange_every",
             "is longer than the run, so no swap is tried until the run is extended");
        warn(&warnings, at, size->cluster_every >= job.total_sweeps, "run.cluster_every",
             "is longer than the run, so no step is taken until the run is extended");
    }
    return warnings;
}
