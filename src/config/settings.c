#include "config/settings.h"

#include "config/ini.h"
#include "config/names.h"
#include "fail.h"
#include "text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LISTED_VALUES (20 * (size_t)MAX_LIST_VALUES) /* in all sections together */

struct settings *settings_create(const char *name)
{
    struct settings *settings = allocate(1, sizeof *settings);
    settings->name = text_format("%s", name);
    return settings;
}

void settings_remove(struct settings *settings, enum key_id id, int side)
{
    if (!settings_at(settings, id, side))
        return;
    struct setting *setting = settings->rows[side][id];
    settings->rows[side][id] = NULL;
    value_free(&setting->value);
    free(setting->reciprocals.of);
    free(setting->typed);
    free(setting);
}

void settings_free(struct settings *settings)
{
    for (int side = 0; side <= ISING_MAX_L; side++) {
        for (enum key_id id = 0; settings->rows[side] && id < KEY_COUNT; id++)
            settings_remove(settings, id, side);
        free((void *)settings->rows[side]);
    }
    free(settings->name);
    free(settings);
}

const struct setting *settings_at(const struct settings *settings, enum key_id id, int side)
{
    return settings->rows[side] ? settings->rows[side][id] : NULL;
}

static bool is_temperature(enum key_id id)
{
    return id == KEY_T || id == KEY_BETA;
}

/* As settings_at, with T and beta as two spellings of one key. */
static const struct setting *in_place_of(const struct settings *settings, enum key_id id, int side)
{
    if (is_temperature(id))
        id = settings_at(settings, KEY_T, side) ? KEY_T : KEY_BETA;
    return settings_at(settings, id, side);
}

const struct setting *settings_for(const struct settings *settings, enum key_id id, int side)
{
    const struct setting *own = in_place_of(settings, id, side);
    return own ? own : in_place_of(settings, id, 0);
}

bool settings_is_shadowed(const struct settings *settings, enum key_id id)
{
    struct values sides = settings_at(settings, KEY_L, 0)->value.list;
    bool is_shadowed = settings_at(settings, id, 0) != NULL;
    for (size_t i = 0; is_shadowed && i < sides.count; i++)
        is_shadowed = in_place_of(settings, id, (int)sides.of[i]) != NULL;
    return is_shadowed;
}

static bool blame_line(const struct settings *settings, int line, struct error *error)
{
    if (line)
        return error_prefix(error, "%s:%d: ", settings->name, line);
    return error_prefix(error, "%s, --set: ", settings->name);
}

bool setting_blame(const struct settings *settings, const struct setting *setting,
                   struct error *error)
{
    error_prefix(error, "%s: ", key_label(setting->id, setting->side).text);
    if (setting->origin == FROM_FILE || setting->origin == FROM_SET)
        return blame_line(settings, setting->line, error);
    return error_prefix(error, "%s: ", settings->name);
}

/* An empty setting, in place of any that was there. */
static struct setting *install(struct settings *settings, struct setting place)
{
    const struct setting *former = in_place_of(settings, place.id, place.side);
    if (former)
        settings_remove(settings, former->id, place.side);
    if (!settings->rows[place.side])
        settings->rows[place.side] = (struct setting **)allocate(KEY_COUNT, sizeof(void *));
    struct setting *setting = allocate(1, sizeof *setting);
    *setting = place;
    settings->rows[place.side][place.id] = setting;
    return setting;
}

static bool take_reciprocals(struct setting *setting, struct error *error)
{
    struct values list = setting->value.list;
    setting->reciprocals = (struct values){list.count, allocate(list.count, sizeof(double))};
    for (size_t i = 0; i < list.count; i++) {
        setting->reciprocals.of[i] = list.of[i] ? 1 / list.of[i] : INFINITY;
        if (list.of[i] && setting->reciprocals.of[i] > keys[setting->id].max_real)
            return error_set(error, "%g is too small; write 0", list.of[i]);
    }
    return values_check_distinct(setting->reciprocals, error) ||
           error_prefix(error, "two values are so close that their reciprocal ");
}

/* Whether '#' or ';' may have been meant as part of a name: run#3.h5, or "run #3.h5". */
static bool comment_may_be_path(const struct key *key, const struct ini_entry *entry)
{
    uint64_t word = 0;
    if (key->kind != KIND_PATH || !*entry->value || key_find_word(key, entry->value, &word))
        return false;
    return !isblank((unsigned char)*entry->comment) ||
           (!*path_extension(entry->value) && strcmp(path_extension(entry->comment), ".h5") == 0);
}

/* Whether ';' may have been meant to separate numbers, as in 4.4;4.5. */
static bool comment_may_be_list(const char *comment)
{
    return *comment == ';' && strpbrk(comment, "0123456789") &&
           !comment[strspn(comment, "0123456789+-.,:;eE \t")];
}

static bool take_text(struct setting *setting, const struct ini_entry *entry, struct error *error)
{
    bool in_path = entry->comment && comment_may_be_path(&keys[setting->id], entry);
    setting->typed = text_format("%s%s", entry->value, in_path ? entry->comment : "");
    /* On the command line, the shell's quotes have already said that it is one name. */
    if (in_path && entry->line)
        return error_set(error,
                         "\"%.200s\" is ambiguous; put the name in quotes, so that it is clear "
                         "whether # or ; starts a comment",
                         setting->typed);
    if (!in_path && entry->comment && comment_may_be_list(entry->comment))
        return error_set(
            error,
            "\"%.60s%.60s\" is ambiguous; put spaces between the values of a list, or a "
            "space before a comment",
            entry->value, entry->comment);
    return true;
}

static bool take_value(struct settings *settings, struct setting *setting, struct error *error)
{
    if (!value_parse(&keys[setting->id], setting->typed, &setting->value, error))
        return false;
    settings->listed_values += setting->side ? setting->value.list.count : 0;
    if (settings->listed_values > MAX_LISTED_VALUES)
        return error_set(error, "the sections of a config hold at most %zu values in all",
                         MAX_LISTED_VALUES);
    return !is_temperature(setting->id) || take_reciprocals(setting, error);
}

static bool check_unrepeated(const struct settings *settings, const struct setting *place,
                             struct error *error)
{
    const struct setting *former = in_place_of(settings, place->id, place->side);
    if (!former || former->origin != place->origin)
        return true;
    if (former->id != place->id)
        return error_set(error, "%s is given too; give exactly one of T and beta",
                         key_label(former->id, former->side).text);
    if (former->line)
        return error_set(error, "the key is repeated from line %d; keep one", former->line);
    return error_set(error, "the key is repeated; keep one");
}

static bool take_entry(const struct ini_entry *entry, void *context, struct error *error)
{
    struct settings *settings = context;
    struct setting place = {.origin = entry->line ? FROM_FILE : FROM_SET, .line = entry->line};
    if (!key_find(entry->section, entry->key, &place.id, &place.side, error))
        return blame_line(settings, entry->line, error);
    if (!check_unrepeated(settings, &place, error))
        return setting_blame(settings, &place, error);
    struct setting *setting = install(settings, place);
    return (take_text(setting, entry, error) && take_value(settings, setting, error)) ||
           setting_blame(settings, setting, error);
}

bool settings_read(struct settings *settings, const char *text, struct error *error)
{
    return ini_read(text, settings->name, take_entry, settings, error);
}

bool settings_override(struct settings *settings, const char *argument, struct error *error)
{
    return ini_read_assignment(argument, take_entry, settings, error);
}

void settings_put(struct settings *settings, enum key_id id, enum origin origin, const char *text)
{
    settings_put_at(settings, id, 0, origin, text);
}

void settings_put_at(struct settings *settings, enum key_id id, int side, enum origin origin,
                     const char *text)
{
    char *typed = text_format("%s", text);
    struct setting *setting = install(
        settings, (struct setting){.id = id, .side = side, .origin = origin, .typed = typed});
    struct error error;
    if (!take_value(settings, setting, &error))
        fail("%s: %s", key_label(id, 0).text, error.text);
}
