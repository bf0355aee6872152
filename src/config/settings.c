#include "config/settings.h"

#include "config/ini.h"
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

void settings_remove(struct settings *settings, const struct setting *setting)
{
    struct setting *place = &settings->sections[setting->side][setting->key - keys];
    value_free(&place->value);
    free(place->reciprocals.of);
    free(place->typed);
    *place = (struct setting){.side = place->side};
}

void settings_free(struct settings *settings)
{
    FOR_EACH_SETTING(setting, settings)
        settings_remove(settings, setting);
    for (int side = 0; side <= ISING_MAX_L; side++)
        free(settings->sections[side]);
    free(settings->name);
    free(settings);
}

const struct setting *settings_next(const struct settings *settings, const struct setting *after)
{
    ptrdiff_t i = after ? after + 1 - settings->sections[after->side] : 0;
    for (int side = after ? after->side : 0; side <= ISING_MAX_L; side++, i = 0)
        for (; settings->sections[side] && i < keys_end - keys; i++)
            if (settings->sections[side][i].key)
                return &settings->sections[side][i];
    return NULL;
}

const struct setting *settings_at(const struct settings *settings, const char *label, int side)
{
    const struct setting *section = settings->sections[side];
    const struct key *key = key_labelled(label);
    if (section && !section[key - keys].key && key->reciprocal)
        key = key_labelled(key->reciprocal);
    return section && section[key - keys].key ? &section[key - keys] : NULL;
}

const struct setting *settings_for(const struct settings *settings, const char *label, int side)
{
    const struct setting *own = settings_at(settings, label, side);
    return own ? own : settings_at(settings, label, 0);
}

bool setting_is_shadowed(const struct settings *settings, const struct setting *setting)
{
    struct values sides = settings_at(settings, "lattice.L", 0)->value.list;
    bool is_shadowed = setting->side == 0;
    for (size_t i = 0; is_shadowed && i < sides.count; i++)
        is_shadowed = settings_at(settings, setting->key->label, (int)sides.of[i]) != NULL;
    return is_shadowed;
}

/* Names the key as --set takes it. */
static bool blame_key(const struct setting *setting, const char *sequel, struct error *error)
{
    if (setting->side)
        return error_prefix(error, "L=%d.%s%s", setting->side, setting->key->name, sequel);
    return error_prefix(error, "%s%s", setting->key->label, sequel);
}

static bool blame_origin(const struct settings *settings, const struct setting *setting,
                         struct error *error)
{
    if (setting->origin == FROM_FILE)
        return error_prefix(error, "%s:%d: ", settings->name, setting->line);
    return error_prefix(error, "%s%s: ", settings->name,
                        setting->origin == FROM_SET ? ", --set" : "");
}

bool setting_blame(const struct settings *settings, const struct setting *setting,
                   struct error *error)
{
    blame_key(setting, ": ", error);
    return blame_origin(settings, setting, error);
}

/* In place of any that was there. */
static struct setting *install(struct settings *settings, struct setting setting)
{
    const struct setting *former = settings_at(settings, setting.key->label, setting.side);
    if (former)
        settings_remove(settings, former);
    struct setting **section = &settings->sections[setting.side];
    if (!*section)
        *section = allocate((size_t)(keys_end - keys), sizeof **section);
    return memcpy(*section + (setting.key - keys), &setting, sizeof setting);
}

static bool take_reciprocals(struct setting *setting, struct error *error)
{
    struct values list = setting->value.list;
    setting->reciprocals = (struct values){list.count, allocate(list.count, sizeof(double))};
    for (size_t i = 0; i < list.count; i++) {
        setting->reciprocals.of[i] = list.of[i] ? 1 / list.of[i] : INFINITY;
        if (list.of[i] && setting->reciprocals.of[i] > setting->key->max_real)
            return error_set(error, "%g is too small; write 0", list.of[i]);
    }
    return values_check_distinct(setting->reciprocals, error) ||
           error_prefix(error, "two values are so close that their reciprocal ");
}

/* Whether '#' or ';' may have been meant as part of a name: run#3.h5, or "run #3.h5". */
static bool comment_may_be_path(const struct key *key, const char *value, const char *comment)
{
    uint64_t word = 0;
    if (key->kind != KIND_PATH || !*value || !*comment || value_is_word(key, value, &word))
        return false;
    return !isblank((unsigned char)*comment) ||
           (!*path_extension(value) && strcmp(path_extension(comment), ".h5") == 0);
}

/* Whether ';' may have been meant to separate numbers, as in 4.4;4.5. */
static bool comment_may_be_list(const char *comment)
{
    return *comment == ';' && strpbrk(comment, "0123456789") &&
           !comment[strspn(comment, "0123456789+-.,:;eE \t")];
}

static bool take_text(struct setting *setting, const char *written, struct error *error)
{
    const char *comment = NULL;
    setting->typed = allocate(strlen(written) + 1, 1);
    if (!ini_unquote(written, setting->typed, &comment, error))
        return false;
    if (comment_may_be_path(setting->key, setting->typed, comment)) {
        strcpy(setting->typed, written);
        /* On the command line, the shell's quotes have already said that it is one name. */
        return setting->origin == FROM_SET ||
               error_set(error,
                         "\"%.200s\" is ambiguous; put the name in quotes, so that it is clear "
                         "whether # or ; starts a comment",
                         written);
    }
    return !comment_may_be_list(comment) ||
           error_set(error,
                     "\"%.60s%.60s\" is ambiguous; put spaces between the values of a list, or a "
                     "space before a comment",
                     setting->typed, comment);
}

static bool take_value(struct settings *settings, struct setting *setting, struct error *error)
{
    if (!value_parse(setting->key, setting->typed, &setting->value, error))
        return false;
    settings->listed_values += setting->side ? setting->value.list.count : 0;
    if (settings->listed_values > MAX_LISTED_VALUES)
        return error_set(error, "the sections of a config hold at most %zu values in all",
                         MAX_LISTED_VALUES);
    return !setting->key->reciprocal || take_reciprocals(setting, error);
}

static bool check_unrepeated(const struct settings *settings, const struct setting *place,
                             struct error *error)
{
    const struct setting *former = settings_at(settings, place->key->label, place->side);
    if (!former || former->origin != place->origin)
        return true;
    if (former->key != place->key) {
        error_set(error, "give exactly one of T and beta");
        return blame_key(former, " is given too; ", error);
    }
    if (former->line)
        return error_set(error, "the key is repeated from line %d; keep one", former->line);
    return error_set(error, "the key is repeated; keep one");
}

static bool take_entry(const struct ini_entry *entry, void *context, struct error *error)
{
    struct settings *settings = context;
    struct setting place = {.origin = entry->line ? FROM_FILE : FROM_SET, .line = entry->line};
    if (!key_find(entry->section, entry->key, &place.key, &place.side, error))
        return blame_origin(settings, &place, error);
    if (!check_unrepeated(settings, &place, error))
        return setting_blame(settings, &place, error);
    struct setting *setting = install(settings, place);
    return (take_text(setting, entry->written, error) && take_value(settings, setting, error)) ||
           setting_blame(settings, setting, error);
}

bool settings_read(struct settings *settings, const char *text, const char *const *sets,
                   size_t n_sets, struct error *error)
{
    bool accepted = ini_read(text, settings->name, take_entry, settings, error);
    for (size_t i = 0; accepted && i < n_sets; i++)
        accepted = ini_read_assignment(sets[i], take_entry, settings, error);
    return accepted;
}

void settings_put(struct settings *settings, const char *label, int side, enum origin origin,
                  struct value value)
{
    const struct setting *former = settings_at(settings, label, side);
    if (origin != FROM_DEFAULT || !former || former->origin == FROM_DEFAULT)
        install(settings, (struct setting){key_labelled(label), side, origin, .value = value});
    else
        value_free(&value);
}
