#include "config/config.h"

#include "config/ini.h"
#include "config/names.h"
#include "config/rules.h"
#include "config/settings.h"
#include "fail.h"
#include "number.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* All zero for a key that is absent. */
static struct value value_for(const struct settings *settings, enum key_id id, int side)
{
    const struct setting *setting = settings_for(settings, id, side);
    return setting ? setting->value : (struct value){0};
}

static struct value value_of(const struct settings *settings, enum key_id id)
{
    return value_for(settings, id, 0);
}

static void put_default(struct settings *settings, enum key_id id, const char *text)
{
    if (!settings_at(settings, id, 0))
        settings_put(settings, id, FROM_DEFAULT, text);
}

static void put_whole(struct settings *settings, enum key_id id, enum origin origin, uint64_t whole)
{
    char *text = text_format("%" PRIu64, whole);
    settings_put(settings, id, origin, text);
    free(text);
}

static bool has_replicas(const struct config *config)
{
    for (size_t i = 0; i < config->n_sizes; i++)
        if (value_for(config->settings, KEY_REPLICAS, config->sizes[i].side).whole > 1)
            return true;
    return false;
}

/* Starts afresh each time, since a seed or inherited disorder changes what the defaults are. */
static void put_defaults(struct config *config)
{
    struct settings *settings = config->settings;
    for (enum key_id id = 0; id < KEY_COUNT; id++)
        if (settings_at(settings, id, 0) && settings_at(settings, id, 0)->origin == FROM_DEFAULT)
            settings_remove(settings, id, 0);

    bool quench = value_of(settings, KEY_LOG_TIMES).whole != 0;
    bool disorder = value_of(settings, KEY_RANDOM_FIELD).real != 0 ||
                    value_of(settings, KEY_NEGATIVE_BONDS).real != 0;
    put_default(settings, KEY_START, quench || disorder ? "hot" : "cold");
    put_default(settings, KEY_OBSERVABLES,
                disorder && !quench && has_replicas(config) ? "overlap" : "none");
    if (quench) {
        put_default(settings, KEY_THERMALIZE, "0");
        put_default(settings, KEY_SNAPSHOT_EVERY, "1");
    }
    if (disorder && settings_at(settings, KEY_SEED, 0) &&
        !settings_at(settings, KEY_DISORDER_SEED, 0))
        put_whole(settings, KEY_DISORDER_SEED, FROM_DEFAULT, value_of(settings, KEY_SEED).whole);
    for (enum key_id id = 0; id < KEY_COUNT; id++)
        if (keys[id].fallback && !(quench && id == KEY_MEASURE_EVERY))
            put_default(settings, id, keys[id].fallback);
}

/* A random field lets few flips through, so they must be offered often. That costs under 3% only
 * while one warp of a GPU holds the whole lattice. */
static uint64_t automatic_flips(const struct config *config, int side)
{
    bool has_field = false;
    for (size_t i = 0; i < config->h.count; i++)
        has_field |= config->h.of[i] != 0;
    if (config->log_times || (!has_field && config->disorder.random_field == 0))
        return 0;
    return config->disorder.random_field != 0 && side <= 16 ? 10 : 100;
}

/* "auto" stays in the config only where no one number says the same. */
static void resolve_flips(struct config *config)
{
    bool all_have_field = true, is_one_number = true;
    for (size_t i = 0; i < config->h.count; i++)
        all_have_field &= config->h.of[i] != 0 || config->disorder.random_field != 0;
    uint64_t first = automatic_flips(config, config->sizes->side);
    for (struct size_config *size = config->sizes; size < config->sizes + config->n_sizes; size++) {
        const struct setting *setting = settings_for(config->settings, KEY_FLIP_EVERY, size->side);
        uint64_t automatic = automatic_flips(config, size->side);
        bool is_automatic = !setting || setting->value.whole == AUTOMATIC;
        size->flip_every = is_automatic ? automatic : setting->value.whole;
        size->flips_go_by_chain = is_automatic && automatic && !all_have_field;
        is_one_number &= automatic == first && (all_have_field || !automatic);
    }
    if (!settings_at(config->settings, KEY_FLIP_EVERY, 0) && is_one_number)
        put_whole(config->settings, KEY_FLIP_EVERY, FROM_DEFAULT, first);
    put_default(config->settings, KEY_FLIP_EVERY, "auto");
}

static bool check_present(const struct config *config, enum key_id id, int side,
                          struct error *error)
{
    if (settings_for(config->settings, id, side))
        return true;
    error_set(error, "is missing; add it under [%s]", keys[id].section);
    if (config->n_sizes > 1)
        error_set(error, "is missing for L = %d; add it under [%s] or [L=%d]", side,
                  keys[id].section, side);
    return error_prefix(error, "%s: %s%s ", config->settings->name, key_label(id, 0).text,
                        id == KEY_T ? " or model.beta" : "");
}

static bool resolve_size(const struct config *config, struct size_config *size, struct error *error)
{
    const struct settings *settings = config->settings;
    if (!check_present(config, KEY_T, size->side, error) ||
        !check_present(config, KEY_THERMALIZE, size->side, error) ||
        !check_present(config, KEY_SWEEPS, size->side, error))
        return false;
    const struct setting *points = settings_for(settings, KEY_T, size->side);
    size->T = points->id == KEY_T ? points->value.list : points->reciprocals;
    size->beta = points->id == KEY_T ? points->reciprocals : points->value.list;
    size->thermalize = value_for(settings, KEY_THERMALIZE, size->side).whole;
    size->sweeps = value_for(settings, KEY_SWEEPS, size->side).whole;
    size->measure_every = value_for(settings, KEY_MEASURE_EVERY, size->side).whole;
    size->replicas = value_for(settings, KEY_REPLICAS, size->side).whole;
    return true;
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

/* Fills in the config from its settings, whose memory it borrows. */
static bool resolve(struct config *config, struct error *error)
{
    put_defaults(config);
    const struct settings *settings = config->settings;
    config->start_file = value_of(settings, KEY_START).path;
    config->start = config->start_file
                        ? ISING_GIVEN
                        : (enum ising_start)(ISING_COLD + value_of(settings, KEY_START).whole);
    config->h = value_of(settings, KEY_H).list;
    config->disorder.random_field = value_of(settings, KEY_RANDOM_FIELD).real;
    config->disorder.negative_bonds = value_of(settings, KEY_NEGATIVE_BONDS).real;
    config->disorder.seed =
        config_has_disorder(config) ? value_of(settings, KEY_DISORDER_SEED).whole : 0;
    config->samples = value_of(settings, KEY_SAMPLES).whole;
    config->has_seed = settings_at(settings, KEY_SEED, 0) != NULL;
    config->seed = value_of(settings, KEY_SEED).whole;
    config->update = (enum ising_update)value_of(settings, KEY_UPDATE).whole;
    config->exchange_every = value_of(settings, KEY_EXCHANGE_EVERY).whole;
    config->log_times = value_of(settings, KEY_LOG_TIMES).whole;
    config->observables = (unsigned)value_of(settings, KEY_OBSERVABLES).whole;
    config->backend = (enum ising_backend)value_of(settings, KEY_BACKEND).whole;
    config->threads = value_of(settings, KEY_THREADS).whole;
    config->time_limit = value_of(settings, KEY_TIME_LIMIT).real;
    config->output_file = value_of(settings, KEY_FILE).path;
    config->snapshot_every = value_of(settings, KEY_SNAPSHOT_EVERY).whole;
    config->checkpoint_seconds = value_of(settings, KEY_CHECKPOINT_SECONDS).real;
    if (config->log_times && !config->log_sweeps.of)
        config->log_sweeps = quench_times(config->log_times);
    resolve_flips(config);

    for (size_t i = 0; i < config->n_sizes; i++)
        if (!resolve_size(config, &config->sizes[i], error))
            return false;
    return config_check_rules(config, error);
}

/* --set lattice.L picks sizes out of a file, whose other sections then fall away. */
static bool drop_unused_section(struct config *config, int side, struct error *error)
{
    bool picked = settings_at(config->settings, KEY_L, 0)->origin == FROM_SET;
    for (enum key_id id = 0; id < KEY_COUNT; id++) {
        const struct setting *setting = settings_at(config->settings, id, side);
        if (setting && (!picked || setting->origin == FROM_SET)) {
            error_set(error, "has no effect, since lattice.L does not list %d", side);
            return setting_blame(config->settings, setting, error);
        }
        settings_remove(config->settings, id, side);
    }
    return true;
}

static bool take_sizes(struct config *config, struct error *error)
{
    if (!check_present(config, KEY_L, 0, error))
        return false;
    struct values sides = value_of(config->settings, KEY_L).list;
    config->n_sizes = sides.count;
    config->sizes = allocate(sides.count, sizeof *config->sizes);
    for (size_t i = 0; i < sides.count; i++)
        config->sizes[i].side = (int)sides.of[i];
    for (int side = ISING_MIN_L; side <= ISING_MAX_L; side++)
        if (config->settings->rows[side] && !config_size(config, side) &&
            !drop_unused_section(config, side, error))
            return false;
    return true;
}

static bool take_output(struct settings *settings, const char *output, struct error *error)
{
    if (output && !output[strspn(output, " \t\n")])
        return error_set(error, "-o needs the name of a file");
    if (output) {
        settings_put(settings, KEY_FILE, FROM_PROGRAM, output);
    } else if (!settings_at(settings, KEY_FILE, 0)) {
        char *path = default_output_path(settings);
        settings_put(settings, KEY_FILE, FROM_PROGRAM, path);
        free(path);
    }
    const struct setting *file = settings_at(settings, KEY_FILE, 0);
    const char *name = basename(file->value.path);
    if (*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        return true;
    error_set(error, "\"%s\" is a folder; name a file in it", file->value.path);
    return setting_blame(settings, file, error);
}

static struct config *parse(struct settings *settings, const char *text, const char *const *sets,
                            size_t n_sets, const char *output, struct error *error)
{
    struct config *config = allocate(1, sizeof *config);
    config->settings = settings;
    bool accepted = settings_read(settings, text, error);
    for (size_t i = 0; accepted && i < n_sets; i++)
        accepted = settings_override(settings, sets[i], error);
    if (settings->is_stored && !settings_at(settings, KEY_FLIP_EVERY, 0))
        settings_put(settings, KEY_FLIP_EVERY, FROM_PROGRAM, "0");
    if (accepted && take_sizes(config, error) && take_output(settings, output, error) &&
        resolve(config, error))
        return config;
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
    struct error error;
    put_whole(config->settings, KEY_SEED, FROM_PROGRAM, seed);
    if (!resolve(config, &error))
        fail("%s", error.text);
}

void config_resume_from(struct config *config, const struct config *stored, int side)
{
    const struct size_config *ours = config_size(config, side), *theirs = config_size(stored, side);
    /* A quench cannot take flips over, and then differs from the saved run in any case. */
    if (ours && theirs && !config->log_times &&
        settings_for(config->settings, KEY_FLIP_EVERY, side)->origin == FROM_DEFAULT &&
        (ours->flip_every != theirs->flip_every ||
         ours->flips_go_by_chain != theirs->flips_go_by_chain))
        settings_put_at(config->settings, KEY_FLIP_EVERY, side, FROM_PROGRAM,
                        settings_for(stored->settings, KEY_FLIP_EVERY, side)->typed);
    config_set_seed(config, config->has_seed ? config->seed : stored->seed);
}

static bool inherit(struct settings *settings, const struct settings *source, enum key_id id,
                    struct error *error)
{
    const struct setting *theirs = settings_at(source, id, 0), *ours = settings_at(settings, id, 0);
    if (!theirs)
        return true;
    char *text = value_text(&keys[id], &theirs->value);
    bool agreed = true;
    if (!ours || ours->origin == FROM_DEFAULT) {
        settings_put(settings, id, FROM_PROGRAM, text);
    } else if (id != KEY_SAMPLES && (ours->value.whole != theirs->value.whole ||
                                     ours->value.real != theirs->value.real)) {
        error_set(error,
                  "a start from a file inherits its disorder, which has %s, not %s; remove the key",
                  text, ours->typed);
        agreed = setting_blame(settings, ours, error);
    }
    free(text);
    return agreed;
}

bool config_inherit_disorder(struct config *config, const struct config *source,
                             struct error *error)
{
    static const enum key_id inherited[] = {KEY_RANDOM_FIELD, KEY_NEGATIVE_BONDS, KEY_SAMPLES,
                                            KEY_DISORDER_SEED};
    for (size_t i = 0; i < sizeof inherited / sizeof inherited[0]; i++)
        if (!inherit(config->settings, source->settings, inherited[i], error))
            return false;
    config->settings->disorder_inherited = true;
    return resolve(config, error);
}

bool config_has_disorder(const struct config *config)
{
    return config->disorder.random_field != 0 || config->disorder.negative_bonds != 0;
}

const struct size_config *config_size(const struct config *config, int side)
{
    for (size_t i = 0; i < config->n_sizes; i++)
        if (config->sizes[i].side == side)
            return &config->sizes[i];
    return NULL;
}
