#include "config/rules.h"

#include "config/plan.h"
#include "config/settings.h"

#include <inttypes.h>
#include <math.h>

/* Below this, every Metropolis probability is 1 to the 32 bits that are drawn. */
#define MIN_METROPOLIS_BETA 1e-11

static bool refuse(const struct config *config, enum key_id id, int side, const char *cause,
                   struct error *error)
{
    error_set(error, "%s", cause);
    return setting_blame(config->settings, settings_for(config->settings, id, side), error);
}

static bool check_disorder(const struct config *config, struct error *error)
{
    bool may_inherit = config->start == ISING_GIVEN && !config->settings->disorder_inherited;
    if (config_has_disorder(config) || may_inherit)
        return true;
    if (config->samples > 1)
        return refuse(config, KEY_SAMPLES, 0,
                      "has no effect without model.random_field or model.negative_bonds; for "
                      "independent chains use run.replicas",
                      error);
    if (settings_at(config->settings, KEY_DISORDER_SEED, 0))
        return refuse(config, KEY_DISORDER_SEED, 0,
                      "has no effect without model.random_field or model.negative_bonds; remove it",
                      error);
    return true;
}

static bool check_overlap(const struct config *config, struct error *error)
{
    if (!(config->observables & OBSERVE_OVERLAP))
        return true;
    for (size_t i = 0; i < config->n_sizes; i++)
        if (config->sizes[i].replicas > 1)
            return true;
    return refuse(config, KEY_OBSERVABLES, 0,
                  "overlap has no effect with one replica; set run.replicas to 2 or more", error);
}

/* A --set that every size overrides would pass unnoticed. In the file, the same key serves the
 * sizes that a later --set lattice.L may add. */
static bool check_overrides_are_used(const struct config *config, struct error *error)
{
    for (enum key_id id = 0; id < KEY_COUNT; id++) {
        const struct setting *setting = settings_at(config->settings, id, 0);
        if (settings_is_shadowed(config->settings, id) && setting->origin == FROM_SET) {
            error_set(error, "has no effect, since every size has its own; use --set %s=...",
                      key_label(id, config->sizes[0].side).text);
            return setting_blame(config->settings, setting, error);
        }
    }
    return true;
}

static bool check_quench(const struct config *config, const struct size_config *size,
                         struct error *error)
{
    if (!config->log_times)
        return true;
    if (size->thermalize)
        return refuse(config, KEY_THERMALIZE, size->side,
                      "a quench (run.log_times) has no thermalisation; remove the key", error);
    if (!size->sweeps)
        return refuse(config, KEY_SWEEPS, size->side,
                      "a quench (run.log_times) needs at least one sweep", error);
    if (size->measure_every)
        return refuse(config, KEY_MEASURE_EVERY, size->side,
                      "has no effect in a quench, where run.log_times sets the times; remove it",
                      error);
    if (config->start != ISING_HOT)
        return refuse(config, KEY_START, 0, "a quench (run.log_times) starts hot; remove the key",
                      error);
    if (config->exchange_every)
        return refuse(config, KEY_EXCHANGE_EVERY, 0,
                      "a quench (run.log_times) cannot use tempering; remove one of them", error);
    if (size->flip_every)
        return refuse(config, KEY_FLIP_EVERY, size->side,
                      "flips would spoil the dynamics of a quench (run.log_times); remove the key",
                      error);
    return true;
}

static bool check_measures(const struct config *config, const struct size_config *size,
                           struct error *error)
{
    struct job job = plan_job(config, size, WHOLE_RUN);
    if (job.measurements.count || job.snapshots.count || config->settings->is_stored)
        return true;
    error_set(error,
              "%" PRIu64 " is less than run.measure_every = %" PRIu64 ", so the run would measure "
              "nothing; raise the one or lower the other",
              size->sweeps, size->measure_every);
    return setting_blame(config->settings, settings_for(config->settings, KEY_SWEEPS, size->side),
                         error);
}

static bool check_temperatures(const struct config *config, const struct size_config *size,
                               struct error *error)
{
    if (config->exchange_every && size->T.count < 2)
        return refuse(config, KEY_EXCHANGE_EVERY, 0,
                      "has no effect with one temperature; tempering needs a list of T", error);
    for (size_t i = 0; i < size->beta.count; i++) {
        if (config->update == ISING_METROPOLIS && size->beta.of[i] < MIN_METROPOLIS_BETA)
            return refuse(config, KEY_T, size->side,
                          "at beta = 0, or within 1e-11 of it, Metropolis flips every spin on "
                          "every sweep; set run.update = heatbath",
                          error);
        if (config->exchange_every && isinf(size->beta.of[i]))
            return refuse(config, KEY_T, size->side,
                          "tempering (run.exchange_every) needs every T above 0", error);
    }
    return true;
}

static bool check_limit(const struct config *config, const struct size_config *size, double amount,
                        uint64_t limit, const char *what, struct error *error)
{
    if (amount <= (double)limit)
        return true;
    return error_set(error, "%s: L = %d has %.15g %s; the limit is %" PRIu64,
                     config->settings->name, size->side, amount, what, limit);
}

static bool check_limits(const struct config *config, const struct size_config *size,
                         struct error *error)
{
    double chains = (double)size->T.count * (double)config->h.count * (double)config->samples *
                    (double)size->replicas;
    if (!check_limit(config, size, chains, MAX_CHAINS,
                     "chains (model.T x model.h x model.samples x run.replicas)", error))
        return false;
    struct job job = plan_job(config, size, WHOLE_RUN);
    return check_limit(config, size, (double)job.total_sweeps, ISING_MAX_SWEEPS,
                       "sweeps (run.thermalize + run.sweeps)", error) &&
           check_limit(config, size, (double)job.group_chains, ISING_MAX_CHAINS,
                       "chains that must run together (run.replicas, model.T)", error) &&
           check_limit(config, size, chains * (double)job.measurements.count, MAX_MEASUREMENTS,
                       "measurements (chains x run.sweeps / run.measure_every)", error) &&
           check_limit(config, size, chains * (double)job.snapshots.count, MAX_SNAPSHOTS,
                       "snapshots (chains x run.sweeps / output.snapshot_every)", error);
}

bool config_check_rules(const struct config *config, struct error *error)
{
    if (!check_disorder(config, error) || !check_overlap(config, error) ||
        !check_overrides_are_used(config, error))
        return false;
    for (size_t i = 0; i < config->n_sizes; i++) {
        const struct size_config *size = &config->sizes[i];
        if (!check_quench(config, size, error) || !check_temperatures(config, size, error) ||
            !check_limits(config, size, error) || !check_measures(config, size, error))
            return false;
    }
    return true;
}

static void warn(const struct config *config, enum key_id id, int side, const char *cause)
{
    struct error warning;
    refuse(config, id, side, cause, &warning);
    fprintf(stderr, "ising: warning: %s\n", warning.text);
}

void config_warn_of_idle_keys(const struct config *config)
{
    const struct settings *settings = config->settings;
    bool are_sizes_picked = settings_at(settings, KEY_L, 0)->origin == FROM_SET;
    for (enum key_id id = 0; id < KEY_COUNT && !are_sizes_picked; id++)
        if (settings_is_shadowed(settings, id) && settings_at(settings, id, 0)->origin == FROM_FILE)
            warn(config, id, 0, "has no effect, since every size has its own");

    bool lacks_snapshots = false, lacks_swaps = false;
    int side_lacking_flips = 0;
    for (size_t i = 0; i < config->n_sizes; i++) {
        struct job job = plan_job(config, &config->sizes[i], WHOLE_RUN);
        lacks_snapshots |= config->snapshot_every && job.snapshots.count == 0;
        if (job.size->flip_every >= job.total_sweeps &&
            settings_for(settings, KEY_FLIP_EVERY, job.size->side)->origin != FROM_DEFAULT)
            side_lacking_flips = job.size->side;
        lacks_swaps |= config->exchange_every > job.total_sweeps;
    }
    if (lacks_snapshots)
        warn(config, KEY_SNAPSHOT_EVERY, 0,
             "is more than run.sweeps, so no snapshot is taken until the run is extended");
    if (side_lacking_flips)
        warn(config, KEY_FLIP_EVERY, side_lacking_flips,
             "is longer than the run, so no flip is tried until the run is extended");
    if (lacks_swaps)
        warn(config, KEY_EXCHANGE_EVERY, 0,
             "is longer than the run, so no swap is tried until the run is extended");
}
