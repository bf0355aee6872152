/* A config in words: the help on its keys, its stored text, and how it differs from another. */
#include "config/plan.h"
#include "config/settings.h"
#include "number.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_LIST_SHOWN 8

char *config_help(void)
{
    char *help = NULL, *per_size = NULL, *options = options_text(~0U, ", ");
    FOR_EACH_KEY(key) {
        text_append(&help, "  %-26s %s%s", key->label, key->takes_options ? options : "",
                    key->help);
        text_append(&help, key->fallback ? " (%s)\n" : "\n", key->fallback);
        if (key->per_size)
            text_append(&per_size, "%s%s", per_size ? ", " : "", key->name);
    }
    text_append(&help,
                "\n  Defaults are in brackets. A section such as [L=64] holds that size's own\n"
                "  %s: --set L=64.sweeps=1e6.\n",
                per_size);
    free(options);
    free(per_size);
    return help;
}

static void append_section(char **text, const struct config *config, const struct size_config *size)
{
    const char *section = NULL;
    FOR_EACH_KEY(key) {
        const struct setting *setting = setting_at(config, key->label, size->side);
        if (!setting || setting->key != key || setting_is_shadowed(config, setting))
            continue;
        if (size->side && !section)
            text_append(text, "\n[L=%d]\n", size->side);
        else if (!size->side && (!section || strcmp(section, key->section) != 0))
            text_append(text, "%s[%s]\n", section ? "\n" : "", key->section);
        section = key->section;
        char *value = value_text(record_of(config, size, key), key);
        text_append(text, "%s = %s\n", key->name, value);
        free(value);
    }
}

char *config_text(const struct config *config)
{
    char *text = NULL;
    append_section(&text, config, &config->general);
    FOR_EACH_SIZE(size, config)
        append_section(&text, config, size);
    return text;
}

/* Adds "key (a against b)" if the two differ, and returns whether they do. Frees them. */
static bool note(char **differences, const char *label, char *a, char *b)
{
    bool differ = strcmp(a, b) != 0;
    if (differ)
        text_append(differences, "%s%s (%s against %s)", *differences ? ", " : "", label, a, b);
    free(a);
    free(b);
    return differ;
}

/* A long list is shown by the place where it parts from the other. */
static char *long_list_text(struct values list, struct values other)
{
    for (size_t i = 0; i < list.count && list.count == other.count; i++)
        if (list.of[i] != other.of[i])
            return text_format("%s in place %zu", number_format(list.of[i]).text, i + 1);
    return text_format("%zu values", list.count);
}

/* What a key comes to for this job alone. */
static char *text_for(const struct job *job, const struct job *other, const struct key *key)
{
    const struct config *config = job->config;
    const void *record = record_of(config, job->size, key);
    if (!setting_for(config, key->label, job->size->side))
        return text_format("none");
    if (key_is(key, "lattice.L"))
        return text_format("%d", job->size->side);
    if (key_is(key, "run.flip_every"))
        return value_text(&(struct size_config){.flips = common_flips(config, job->size)}, key);
    if (key->takes_options)
        return options_text(config->observables & job->series, " ");
    if (key->kind == KIND_LIST &&
        FIELD(struct values, record, key->offset).count > LONGEST_LIST_SHOWN)
        return long_list_text(
            FIELD(struct values, record, key->offset),
            FIELD(struct values, record_of(other->config, other->size, key), key->offset));
    return value_text(record, key);
}

static bool note_key(char **differences, const struct job *a, const struct job *b,
                     const struct key *key)
{
    return note(differences, key->label, text_for(a, b, key), text_for(b, a, key));
}

static bool is_overlooked(const struct job *a, const struct job *b, const struct key *key,
                          unsigned overlook)
{
    if (key_is(key, "run.sweeps"))
        return overlook & OVERLOOK_SWEEPS;
    if (key_is(key, "lattice.start"))
        return overlook & OVERLOOK_START_PATH && a->config->start_file && b->config->start_file;
    if (key->reciprocal) /* the two are noted once, as b has them typed */
        return setting_for(b->config, key->label, b->size->side)->key != key;
    return key->is_incidental;
}

static char *share_text(const struct job *job)
{
    if (!job->n_chains)
        return text_format("no chains");
    return text_format("chains %zu to %zu", job->first_chain, job->first_chain + job->n_chains - 1);
}

char *job_differences(const struct job *a, const struct job *b, unsigned overlook)
{
    char *differences = NULL;
    FOR_EACH_KEY(key)
        if (!is_overlooked(a, b, key, overlook) && !note_key(&differences, a, b, key) &&
            key->reciprocal)
            note_key(&differences, a, b,
                     key_labelled(key->reciprocal)); /* it may round otherwise */
    if (!differences && !(overlook & OVERLOOK_SHARD))
        note(&differences, "the share of --shard", share_text(a), share_text(b));
    return differences;
}
