#include "config/settings.h"

#include "fail.h"
#include "text.h"

#include <ctype.h>
#include <string.h>

#define MAX_LISTED_VALUES (20 * (size_t)MAX_LIST_VALUES) /* in all sections together */

struct setting *setting_at(const struct config *config, const char *label, int side)
{
    struct setting *section = config->sections[side];
    const struct key *key = key_labelled(label);
    if (section && !section[key - keys].origin && key->reciprocal)
        key = key_labelled(key->reciprocal);
    return section && section[key - keys].origin ? &section[key - keys] : NULL;
}

struct setting *setting_for(const struct config *config, const char *label, int side)
{
    struct setting *own = setting_at(config, label, side);
    return own ? own : setting_at(config, label, 0);
}

struct setting *setting_after(const struct config *config, const struct setting *former)
{
    ptrdiff_t i = former ? former->key + 1 - keys : 0;
    for (int side = former ? former->side : 0; side <= ISING_MAX_L; side++, i = 0)
        for (; config->sections[side] && i < keys_end - keys; i++)
            if (config->sections[side][i].origin)
                return &config->sections[side][i];
    return NULL;
}

bool setting_is_shadowed(const struct config *config, const struct setting *setting)
{
    FOR_EACH_SIZE(size, config)
        if (setting->side || !setting_at(config, setting->key->label, size->side))
            return false;
    return true;
}

struct setting *setting_put(struct config *config, const char *label, int side, enum origin origin)
{
    struct setting *former = setting_at(config, label, side), **section = &config->sections[side];
    if (former)
        former->origin = ABSENT;
    if (!*section)
        *section = config_keep(config, allocate((size_t)(keys_end - keys), sizeof **section));
    const struct key *key = key_labelled(label);
    (*section)[key - keys] = (struct setting){key, side, .origin = origin};
    return &(*section)[key - keys];
}

/* Names the key as --set takes it. */
static bool blame_key(const struct setting *setting, const char *sequel, struct error *error)
{
    if (setting->side)
        return error_prefix(error, "L=%d.%s%s", setting->side, setting->key->name, sequel);
    return error_prefix(error, "%s%s", setting->key->label, sequel);
}

static bool blame_origin(const struct config *config, const struct setting *setting,
                         struct error *error)
{
    if (setting->origin == FROM_FILE)
        return error_prefix(error, "%s:%d: ", config->name, setting->line);
    return error_prefix(error, "%s%s: ", config->name,
                        setting->origin == FROM_SET ? ", --set" : "");
}

bool setting_blame(const struct config *config, const struct setting *setting, struct error *error)
{
    blame_key(setting, ": ", error);
    return blame_origin(config, setting, error);
}

/* Whether '#' or ';' may have been meant as part of a name: run#3.h5, or "run #3.h5". */
static bool comment_may_be_path(const struct key *key, const char *value, const char *comment)
{
    if (!key->path || !*value || !*comment || key_word(key, value) >= 0)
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

static bool take_value(struct config *config, const struct setting *setting, struct error *error)
{
    struct size_config scratch = {0};
    void *record = record_of(config, setting->side ? &scratch : &config->general, setting->key);
    if (!value_parse(config, record, setting->key, setting->typed, error))
        return false;
    config->listed_values += scratch.T.count;
    return config->listed_values <= MAX_LISTED_VALUES ||
           error_set(error, "the sections of a config hold at most %zu values in all",
                     MAX_LISTED_VALUES);
}

static bool check_unrepeated(const struct config *config, const struct setting *setting,
                             struct error *error)
{
    const struct setting *former = setting_at(config, setting->key->label, setting->side);
    if (!former || former->origin != setting->origin)
        return true;
    if (former->key != setting->key) {
        error_set(error, "give exactly one of T and beta");
        return blame_key(former, " is given too; ", error);
    }
    if (former->line)
        return error_set(error, "the key is repeated from line %d; keep one", former->line);
    return error_set(error, "the key is repeated; keep one");
}

bool setting_read(const struct ini_entry *entry, void *config, struct error *error)
{
    struct setting setting = {.origin = entry->line ? FROM_FILE : FROM_SET,
                              .line = entry->line,
                              .typed =
                                  config_keep(config, allocate(strlen(entry->written) + 1, 1))};
    if (!key_find(entry->section, entry->key, &setting.key, &setting.side, error))
        return blame_origin(config, &setting, error);
    if (!check_unrepeated(config, &setting, error) || !take_text(&setting, entry->written, error) ||
        !take_value(config, &setting, error))
        return setting_blame(config, &setting, error);
    *setting_put(config, setting.key->label, setting.side, setting.origin) = setting;
    return true;
}
