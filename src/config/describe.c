/* A config in words: its stored text, and how it differs from another. */
#include "config/plan.h"
#include "config/settings.h"
#include "fail.h"
#include "number.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_LIST_SHOWN 8

static void print_row(FILE *stream, const struct settings *settings, int side)
{
    const char *section = NULL;
    for (enum key_id id = 0; id < KEY_COUNT; id++) {
        const struct setting *setting = settings_at(settings, id, side);
        if (!setting || (!side && settings_is_shadowed(settings, id)))
            continue;
        if (side && !section)
            fprintf(stream, "\n[L=%d]\n", side);
        else if (!side && (!section || strcmp(section, keys[id].section) != 0))
            fprintf(stream, "%s[%s]\n", section ? "\n" : "", keys[id].section);
        section = keys[id].section;
        char *value = value_text(&keys[id], &setting->value);
        fprintf(stream, "%s = %s\n", keys[id].name, value);
        free(value);
    }
}

char *config_text(const struct config *config)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        fail("out of memory");
    print_row(stream, config->settings, 0);
    for (size_t i = 0; i < config->n_sizes; i++)
        print_row(stream, config->settings, config->sizes[i].side);
    if (ferror(stream) || fclose(stream) != 0)
        fail("out of memory");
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

static bool same_list(struct values a, struct values b)
{
    return a.count == b.count && common_start(a, b) == a.count;
}

/* A long list is shown by the place where it parts from the other. */
static char *list_against(enum key_id id, struct values list, struct values other)
{
    size_t place = common_start(list, other);
    if (list.count <= LONGEST_LIST_SHOWN)
        return value_text(&keys[id], &(struct value){.list = list});
    if (list.count != other.count || place == list.count)
        return text_format("%zu values", list.count);
    return text_format("%s in place %zu", number_format(list.of[place]).text, place + 1);
}

static void note_lists(char **differences, enum key_id id, struct values a, struct values b)
{
    if (!same_list(a, b))
        note(differences, key_label(id, 0).text, list_against(id, a, b), list_against(id, b, a));
}

static void note_temperatures(char **differences, const struct job *a, const struct job *b)
{
    bool typed_beta = settings_for(b->config->settings, KEY_T, b->size->side)->id == KEY_BETA;
    if (same_list(a->size->T, b->size->T) ||
        (typed_beta && !same_list(a->size->beta, b->size->beta)))
        note_lists(differences, KEY_BETA, a->size->beta, b->size->beta);
    else
        note_lists(differences, KEY_T, a->size->T, b->size->T);
}

/* What a key comes to for this job alone. */
static char *text_for(const struct job *job, enum key_id id)
{
    if (id == KEY_L)
        return text_format("%d", job->size->side);
    const struct setting *setting = settings_for(job->config->settings, id, job->size->side);
    if (!setting)
        return text_format("none");
    struct value value = setting->value;
    if (id == KEY_FLIP_EVERY && !job->size->flips_go_by_chain)
        value.whole = job->size->flip_every;
    if (id == KEY_OBSERVABLES && !(job->series & SERIES_BIT(SERIES_OVERLAP)))
        value.whole &= ~(uint64_t)OBSERVE_OVERLAP;
    return value_text(&keys[id], &value);
}

static bool is_overlooked(const struct job *a, const struct job *b, enum key_id id,
                          unsigned overlook)
{
    if (id == KEY_SWEEPS)
        return overlook & OVERLOOK_SWEEPS;
    if (id == KEY_START)
        return overlook & OVERLOOK_START_PATH && a->config->start_file && b->config->start_file;
    return keys[id].incidental || id == KEY_BETA;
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
    for (enum key_id id = 0; id < KEY_COUNT; id++) {
        if (id == KEY_T)
            note_temperatures(&differences, a, b);
        else if (id == KEY_H)
            note_lists(&differences, id, a->config->h, b->config->h);
        else if (!is_overlooked(a, b, id, overlook))
            note(&differences, key_label(id, 0).text, text_for(a, id), text_for(b, id));
    }
    if (!differences && !(overlook & OVERLOOK_SHARD))
        note(&differences, "the share of --shard", share_text(a), share_text(b));
    return differences;
}
