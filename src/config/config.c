#include "config/plan.h"
#include "config/settings.h"
#include "fail.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Gives a general key a value that the program chose, and which is valid. */
static void put(struct config *config, const char *label, enum origin origin, const char *text)
{
    struct error unused;
    const struct key *key = setting_put(config, label, 0, origin)->key;
    value_parse(config, record_of(config, &config->general, key), key, text, &unused);
}

static bool is_left_open(const struct config *config, const char *label, int side)
{
    const struct setting *setting = setting_for(config, label, side);
    return !setting || setting->origin == FROM_DEFAULT;
}

/* 0, and then each whole number that is the nearest to some 10^(j / per_decade). */
static struct values quench_times(struct config *config)
{
    size_t steps = (size_t)((double)config->log_times * log10((double)ISING_MAX_SWEEPS));
    struct values times = {1, config_keep(config, allocate(steps + 2, sizeof(double)))};
    for (size_t j = 0; j <= steps; j++) {
        double time = (double)roundl(powl(10, (long double)j / config->log_times));
        if (time > times.of[times.count - 1])
            times.of[times.count++] = time;
    }
    return times;
}

static void put_plain_defaults(struct config *config)
{
    if (config->is_stored && is_left_open(config, "run.flip_every", 0))
        put(config, "run.flip_every", FROM_PROGRAM, "0");
    FOR_EACH_KEY(key) {
        const char *text = config->log_times && key->in_quench ? key->in_quench : key->fallback;
        if (text && *text && is_left_open(config, key->label, 0))
            put(config, key->label, FROM_DEFAULT, text);
    }
    if (config->start_file)
        config->start = ISING_GIVEN;
    else if (config->log_times && config->start == ISING_DEFAULT_START)
        config->start = ISING_HOT;
    config->start = common_start(config);
    config->has_seed = setting_at(config, "run.seed", 0) != NULL;
    if (config->log_times)
        config->log_sweeps = quench_times(config);
}

/* These are found again when a seed comes, or inherited disorder. */
static void put_dependent_defaults(struct config *config)
{
    uint64_t flips = common_flips(config, config->sizes);
    FOR_EACH_SIZE(size, config)
        flips = flips == common_flips(config, size) ? flips : AUTOMATIC;
    if (is_left_open(config, "run.flip_every", 0))
        config->general.flips = flips; /* to be shown and stored; the sizes keep AUTOMATIC */

    bool has_disorder = config_has_disorder(config);
    if (is_left_open(config, "run.observables", 0))
        put(config, "run.observables", FROM_DEFAULT,
            has_disorder && config_has_replicas(config) && !config->log_times ? "overlap" : "none");
    if (has_disorder && config->has_seed && is_left_open(config, "model.disorder_seed", 0)) {
        setting_put(config, "model.disorder_seed", 0, FROM_DEFAULT);
        config->disorder_seed = config->seed;
    }
}

static bool take_sizes(struct config *config, struct error *error)
{
    const struct setting *sides = setting_at(config, "lattice.L", 0);
    if (!sides)
        return error_set(error, "%s: lattice.L is missing; add it under [lattice]", config->name);
    config->n_sizes = config->sides.count;
    config->sizes = config_keep(config, allocate(config->n_sizes, sizeof *config->sizes));
    for (size_t i = 0; i < config->n_sizes; i++) {
        config->sizes[i] = config->general;
        config->sizes[i].side = (int)config->sides.of[i];
    }
    FOR_EACH_SETTING(setting, config) {
        struct size_config *size = config_size(config, setting->side);
        if (size) {
            value_parse(config, size, setting->key, setting->typed, error);
        } else if (setting->side && (sides->origin != FROM_SET || setting->origin == FROM_SET)) {
            /* --set lattice.L picks sizes out of a file, whose other sections then fall away. */
            error_set(error, "has no effect, since lattice.L does not list %d", setting->side);
            return setting_blame(config, setting, error);
        }
    }
    return true;
}

static bool take_output(struct config *config, const char *output, struct error *error)
{
    if (output && !output[strspn(output, " \t\n\v\f\r")])
        return error_set(error, "-o needs the name of a file");
    if (output || !config->output_file)
        put(config, "output.file", FROM_PROGRAM,
            output ? output : config_keep(config, config_default_output(config)));
    const char *name = basename(config->output_file);
    if (*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        return true;
    error_set(error, "\"%s\" is a folder; name a file in it", config->output_file);
    return setting_blame(config, setting_at(config, "output.file", 0), error);
}

static struct config *parse(const char *text, const char *name, const char *const *sets,
                            size_t n_sets, const char *output, bool is_stored, struct error *error)
{
    struct config *config = allocate(1, sizeof *config);
    config->name = config_keep(config, text_format("%s", name));
    config->is_stored = is_stored;
    bool accepted = ini_read(text, name, setting_read, config, error);
    for (size_t i = 0; accepted && i < n_sets; i++)
        accepted = ini_read_assignment(sets[i], setting_read, config, error);
    if (accepted)
        put_plain_defaults(config);
    if (accepted && take_sizes(config, error) && take_output(config, output, error)) {
        put_dependent_defaults(config);
        if (config_check_rules(config, error))
            return config;
    }
    config_free(config);
    return NULL;
}

struct config *config_parse_with(const char *text, const char *name, const char *const *sets,
                                 size_t n_sets, const char *output, struct error *error)
{
    return parse(text, name, sets, n_sets, output, false, error);
}

struct config *config_parse(const char *text, const char *name, struct error *error)
{
    return parse(text, name, NULL, 0, NULL, true, error);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    for (size_t i = 0; i < config->n_kept; i++)
        free(config->kept[i]);
    free((void *)config->kept);
    free(config);
}

void config_set_seed(struct config *config, uint64_t seed)
{
    setting_put(config, "run.seed", 0, FROM_PROGRAM);
    config->seed = seed;
    config->has_seed = true;
    put_dependent_defaults(config);
}

void config_resume_from(struct config *config, const struct config *stored, int side)
{
    struct size_config *ours = config_size(config, side), *theirs = config_size(stored, side);
    /* A quench cannot take flips over, and then differs from the saved run in any case. */
    if (ours && theirs && !config->log_times && is_left_open(config, "run.flip_every", side) &&
        common_flips(config, ours) != common_flips(stored, theirs)) {
        setting_put(config, "run.flip_every", side, FROM_PROGRAM);
        ours->flips = theirs->flips;
    }
    if (!config->has_seed)
        config_set_seed(config, stored->seed);
}

static bool is_within(struct values part, struct values whole)
{
    size_t found = 0;
    for (size_t i = 0; i < part.count; i++)
        for (size_t j = 0; j < whole.count; j++)
            found += part.of[i] == whole.of[j];
    return found == part.count;
}

/* `agrees` says whether the config's own value will do, if it has one. */
static bool inherit(struct config *config, const struct config *source, const char *label,
                    bool agrees, struct error *error)
{
    const struct key *key = key_labelled(label);
    const char *theirs = config_keep(config, value_text(source, key));
    if (is_left_open(config, label, 0)) {
        put(config, label, FROM_PROGRAM, theirs);
    } else if (!agrees) {
        error_set(error,
                  "a start from a file inherits its disorder, which has %s, not %s; remove the key",
                  theirs, (char *)config_keep(config, value_text(config, key)));
        return setting_blame(config, setting_at(config, label, 0), error);
    }
    return true;
}

bool config_inherit_disorder(struct config *config, const struct config *source,
                             struct error *error)
{
    FOR_EACH_LIST(id)
        if (parameters[id].is_disorder &&
            !inherit(config, source, parameter_label(id),
                     is_within(config->lists[id], source->lists[id]), error))
            return false;
    if (config_has_disorder(config) &&
        (!inherit(config, source, "model.samples", true, error) ||
         !inherit(config, source, "model.disorder_seed",
                  config->disorder_seed == source->disorder_seed, error)))
        return false;
    config->disorder_inherited = true;
    put_dependent_defaults(config);
    return config_check_rules(config, error);
}

struct size_config *config_size(const struct config *config, int side)
{
    FOR_EACH_SIZE(size, config)
        if (size->side == side)
            return size;
    return NULL;
}
