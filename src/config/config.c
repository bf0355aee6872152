#include "config/config.h"

#include "config/names.h"
#include "config/plan.h"
#include "config/rules.h"
#include "fail.h"
#include "text.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The text must be valid. */
static void put_text(struct config *config, const char *label, enum origin origin, const char *text)
{
    struct value value;
    struct error error;
    __attribute__((unused)) bool is_valid = value_parse(key_labelled(label), text, &value, &error);
    assert(is_valid);
    settings_put(config->settings, label, 0, origin, value);
}

static void put_default(struct config *config, const char *label, uint64_t whole)
{
    settings_put(config->settings, label, 0, FROM_DEFAULT, (struct value){.whole = whole});
}

/* The field of a key that is absent is zero. */
static void fill_field(void *record, const struct key *key, const struct setting *setting)
{
    void *field = (char *)record + key->offset;
    struct value value = setting ? setting->value : (struct value){0};
    switch (key->kind) {
    case KIND_WHOLE:
        *(uint64_t *)field = value.whole;
        break;
    case KIND_REAL:
        *(double *)field = value.real;
        break;
    case KIND_LIST:
        *(struct values *)field =
            setting && setting->key != key ? setting->reciprocals : value.list;
        break;
    case KIND_WORD:
        *(unsigned *)field = (unsigned)value.whole;
        break;
    case KIND_PATH:
        *(char **)field = value.path;
    }
}

static void fill_fields(struct config *config)
{
    FOR_EACH_KEY(key) {
        if (!key->per_size)
            fill_field(config, key, settings_at(config->settings, key->label, 0));
        else
            FOR_EACH_SIZE(size, config)
                fill_field(size, key, settings_for(config->settings, key->label, size->side));
    }
    config->has_seed = settings_at(config->settings, "run.seed", 0) != NULL;
}

/* What the library gives to all chains alike; or else its own default, which goes chain by chain.
 */
static enum ising_start automatic_start(const struct config *config)
{
    struct ising_spec spec = {0};
    struct ising_chain richest = richest_chain(config), plainest = plainest_chain(config);
    enum ising_start start = chain_start(&spec, &richest);
    if (config->log_times)
        return ISING_HOT;
    return start == chain_start(&spec, &plainest) ? start : ISING_DEFAULT_START;
}

/* Likewise. */
static uint64_t automatic_flips(const struct config *config, int side)
{
    struct ising_spec spec = {.system.L = side};
    struct ising_chain richest = richest_chain(config), plainest = plainest_chain(config);
    uint64_t flips = ising_flip_interval(&spec, &richest);
    if (config->log_times)
        return 0;
    return flips == ising_flip_interval(&spec, &plainest) ? flips : AUTOMATIC;
}

static void put_dependent_defaults(struct config *config)
{
    uint64_t flips = automatic_flips(config, config->sizes->side);
    FOR_EACH_SIZE(size, config)
        if (automatic_flips(config, size->side) != flips)
            flips = AUTOMATIC;
    put_default(config, "run.flip_every", flips);
    put_default(config, "lattice.start", automatic_start(config));

    bool has_disorder = config_has_disorder(config);
    if (has_disorder && config->has_seed)
        put_default(config, "model.disorder_seed", config->seed);
    put_text(config, "run.observables", FROM_DEFAULT,
             has_disorder && !config->log_times && config_has_replicas(config) ? "overlap"
                                                                               : "none");
    if (config->log_times) {
        const struct setting *every = settings_at(config->settings, "run.measure_every", 0);
        if (every->origin == FROM_DEFAULT)
            settings_remove(config->settings, every);
        put_default(config, "run.thermalize", 0);
        put_default(config, "output.snapshot_every", 1);
    }
}

/* 0, and then each whole number that is the nearest to some 10^(j / per_decade). */
static struct values quench_times(uint64_t per_decade)
{
    size_t steps = (size_t)((double)per_decade * log10((double)ISING_MAX_SWEEPS));
    struct values times = {1, allocate(steps + 2, sizeof(double))};
    for (size_t j = 0; j <= steps; j++) {
        double time = (double)roundl(powl(10, (long double)j / per_decade));
        if (time > times.of[times.count - 1])
            times.of[times.count++] = time;
    }
    return times;
}

/* Fills in the config from its settings, whose memory it borrows. The defaults are found afresh
 * each time, since a seed or inherited disorder changes them. */
static void resolve(struct config *config)
{
    FOR_EACH_KEY(key)
        if (key->fallback)
            put_text(config, key->label, FROM_DEFAULT, key->fallback);
    fill_fields(config);
    put_dependent_defaults(config);
    fill_fields(config);

    enum ising_start word = settings_at(config->settings, "lattice.start", 0)->value.whole;
    config->start = word == ISING_DEFAULT_START ? automatic_start(config) : word;
    if (config->start_file)
        config->start = ISING_GIVEN;
    FOR_EACH_SIZE(size, config)
        if (size->flips == AUTOMATIC)
            size->flips = automatic_flips(config, size->side);
    if (config->log_times && !config->log_sweeps.of)
        config->log_sweeps = quench_times(config->log_times);
}

static bool take_sizes(struct config *config, struct error *error)
{
    struct settings *settings = config->settings;
    const struct setting *sides = settings_at(settings, "lattice.L", 0);
    if (!sides)
        return error_set(error, "%s: lattice.L is missing; add it under [lattice]", settings->name);
    config->n_sizes = sides->value.list.count;
    config->sizes = allocate(config->n_sizes, sizeof *config->sizes);
    for (size_t i = 0; i < config->n_sizes; i++)
        config->sizes[i].side = (int)sides->value.list.of[i];

    /* --set lattice.L picks sizes out of a file, whose other sections then fall away. */
    FOR_EACH_SETTING(setting, settings) {
        if (!setting->side || config_size(config, setting->side))
            continue;
        if (sides->origin != FROM_SET || setting->origin == FROM_SET) {
            error_set(error, "has no effect, since lattice.L does not list %d", setting->side);
            return setting_blame(settings, setting, error);
        }
        settings_remove(settings, setting);
    }
    return true;
}

static bool take_output(struct config *config, const char *output, struct error *error)
{
    if (output && !output[strspn(output, " \t\n\v\f\r")])
        return error_set(error, "-o needs the name of a file");
    char *path = default_output_path(config->settings);
    put_text(config, "output.file", output ? FROM_PROGRAM : FROM_DEFAULT, output ? output : path);
    free(path);
    const struct setting *file = settings_at(config->settings, "output.file", 0);
    const char *name = basename(file->value.path);
    if (*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        return true;
    error_set(error, "\"%s\" is a folder; name a file in it", file->value.path);
    return setting_blame(config->settings, file, error);
}

static struct config *parse(struct settings *settings, const char *text, const char *const *sets,
                            size_t n_sets, const char *output, struct error *error)
{
    struct config *config = allocate(1, sizeof *config);
    config->settings = settings;
    if (settings_read(settings, text, sets, n_sets, error) && take_sizes(config, error) &&
        take_output(config, output, error)) {
        if (settings->is_stored && !settings_at(settings, "run.flip_every", 0))
            put_text(config, "run.flip_every", FROM_PROGRAM, "0");
        resolve(config);
        if (config_check_rules(config, error))
            return config;
    }
    config_free(config);
    return NULL;
}

struct config *config_parse_with(const char *text, const char *name, const char *const *sets,
                                 size_t n_sets, const char *output, struct error *error)
{
    return parse(settings_create(name), text, sets, n_sets, output, error);
}

struct config *config_parse(const char *text, const char *name, struct error *error)
{
    struct settings *settings = settings_create(name);
    settings->is_stored = true;
    return parse(settings, text, NULL, 0, NULL, error);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    settings_free(config->settings);
    free(config->log_sweeps.of);
    free(config->sizes);
    free(config);
}

void config_set_seed(struct config *config, uint64_t seed)
{
    settings_put(config->settings, "run.seed", 0, FROM_PROGRAM, (struct value){.whole = seed});
    resolve(config);
}

void config_resume_from(struct config *config, const struct config *stored, int side)
{
    const struct size_config *ours = config_size(config, side), *theirs = config_size(stored, side);
    /* A quench cannot take flips over, and then differs from the saved run in any case. */
    if (ours && theirs && ours->flips != theirs->flips && !config->log_times &&
        settings_for(config->settings, "run.flip_every", side)->origin == FROM_DEFAULT)
        settings_put(config->settings, "run.flip_every", side, FROM_PROGRAM,
                     (struct value){.whole = theirs->flips});
    config_set_seed(config, config->has_seed ? config->seed : stored->seed);
}

static bool is_within(struct values part, struct values whole)
{
    size_t found = 0;
    for (size_t i = 0; i < part.count; i++)
        for (size_t j = 0; j < whole.count; j++)
            found += part.of[i] == whole.of[j];
    return found == part.count;
}

/* A config may pick values out of the source's list, and any number of samples. */
static bool inherit(struct config *config, const struct config *source, const char *label,
                    struct error *error)
{
    const struct setting *theirs = settings_at(source->settings, label, 0),
                         *ours = settings_at(config->settings, label, 0);
    if (!theirs)
        return true;
    char *text = value_text(theirs->key, &theirs->value);
    bool agreed = true;
    if (!ours || ours->origin == FROM_DEFAULT) {
        put_text(config, label, FROM_PROGRAM, text);
    } else if (strcmp(label, "model.samples") != 0 &&
               (ours->value.whole != theirs->value.whole ||
                !is_within(ours->value.list, theirs->value.list))) {
        error_set(error,
                  "a start from a file inherits its disorder, which has %s, not %s; remove the key",
                  text, ours->typed);
        agreed = setting_blame(config->settings, ours, error);
    }
    free(text);
    resolve(config);
    return agreed;
}

bool config_inherit_disorder(struct config *config, const struct config *source,
                             struct error *error)
{
    config->settings->disorder_inherited = true;
    FOR_EACH_LIST(id)
        if (parameters[id].is_disorder && !inherit(config, source, parameter_label(id), error))
            return false;
    if (config_has_disorder(config) && (!inherit(config, source, "model.samples", error) ||
                                        !inherit(config, source, "model.disorder_seed", error)))
        return false;
    return config_check_rules(config, error);
}

const struct size_config *config_size(const struct config *config, int side)
{
    FOR_EACH_SIZE(size, config)
        if (size->side == side)
            return size;
    return NULL;
}
