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

static void append_section(char **text, const struct settings *settings, int side)
{
    const char *section = NULL;
    FOR_EACH_KEY(key) {
        const struct setting *setting = settings_at(settings, key->label, side);
        if (!setting || setting->key != key || setting_is_shadowed(settings, setting))
            continue;
        if (side && !section)
            text_append(text, "\n[L=%d]\n", side);
        else if (!side && (!section || strcmp(section, key->section) != 0))
            text_append(text, "%s[%s]\n", section ? "\n" : "", key->section);
        section = key->section;
        char *value = value_text(key, &setting->value);
        text_append(text, "%s = %s\n", key->name, value);
        free(value);
    }
}

char *config_text(const struct config *config)
{
    char *text = NULL;
    append_section(&text, config->settings, 0);
    FOR_EACH_SIZE(size, config)
        append_section(&text, config->settings, size->side);
    return text;
}

/* Adds "key (a against b)" if the two differ, and frees them. */
static void note(char **differences, const char *label, char *a, char *b)
{
    if (strcmp(a, b) != 0)
        text_append(differences, "%s%s (%s against %s)", *differences ? ", " : "", label, a, b);
    free(a);
    free(b);
}

static size_t common_start(struct values a, struct values b)
{
    size_t count = 0;
    while (count < a.count && count < b.count && a.of[count] == b.of[count])
        count++;
    return count;
}

static struct values list_of(const struct job *job, const struct key *key)
{
    const char *record = key->per_size ? (const char *)job->size : (const char *)job->config;
    return *(const struct values *)(record + key->offset);
}

static bool lists_differ(const struct job *a, const struct job *b, const struct key *key)
{
    struct values ours = list_of(a, key), theirs = list_of(b, key);
    return ours.count != theirs.count || common_start(ours, theirs) < ours.count;
}

/* A long list is shown by the place where it parts from the other. */
static char *list_against(const struct key *key, struct values list, struct values other)
{
    size_t place = common_start(list, other);
    if (list.count <= LONGEST_LIST_SHOWN)
        return value_text(key, &(struct value){.list = list});
    if (list.count != other.count || place == list.count)
        return text_format("%zu values", list.count);
    return text_format("%s in place %zu", number_format(list.of[place]).text, place + 1);
}

/* T and beta are noted once: as b has them typed, unless only the other of the two differs. */
static void note_lists(char **differences, const struct job *a, const struct job *b,
                       const struct key *key)
{
    const struct setting *typed = settings_for(b->config->settings, key->label, b->size->side);
    if (typed && typed->key != key)
        return;
    if (key->reciprocal && !lists_differ(a, b, key))
        key = key_labelled(key->reciprocal);
    if (lists_differ(a, b, key))
        note(differences, key->label, list_against(key, list_of(a, key), list_of(b, key)),
             list_against(key, list_of(b, key), list_of(a, key)));
}

/* What a key comes to for this job alone. */
static char *text_for(const struct job *job, const struct key *key)
{
    const struct setting *setting =
        settings_for(job->config->settings, key->label, job->size->side);
    if (!setting)
        return text_format("none");
    struct value value = setting->value;
    if (key_is(key, "lattice.start"))
        value.whole = job->config->start;
    if (key_is(key, "run.flip_every"))
        value.whole = job->size->flips;
    if (key->takes_options)
        value.whole &= job->series;
    return value_text(key, &value);
}

static bool is_overlooked(const struct job *a, const struct job *b, const struct key *key,
                          unsigned overlook)
{
    if (key_is(key, "run.sweeps"))
        return overlook & OVERLOOK_SWEEPS;
    if (key_is(key, "lattice.start"))
        return overlook & OVERLOOK_START_PATH && a->config->start_file && b->config->start_file;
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
    FOR_EACH_KEY(key) {
        if (key_is(key, "lattice.L"))
            note(&differences, key->label, text_format("%d", a->size->side),
                 text_format("%d", b->size->side));
        else if (key->kind == KIND_LIST)
            note_lists(&differences, a, b, key);
        else if (!is_overlooked(a, b, key, overlook))
            note(&differences, key->label, text_for(a, key), text_for(b, key));
    }
    if (!differences && !(overlook & OVERLOOK_SHARD))
        note(&differences, "the share of --shard", share_text(a), share_text(b));
    return differences;
}
