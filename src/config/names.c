#include "config/names.h"

#include "config/plan.h"
#include "system/hash.h"
#include "text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_VALUE_BYTES 40
#define MAX_SUFFIX_BYTES 120
#define SHARD_MARK "_shard"

/* Keeps the start of `text`, which it frees, and lets a hash of `identity` stand for the rest. */
static char *abridged(char *text, int kept, const char *identity)
{
    uint32_t hash = (uint32_t)hash_bytes(0, identity, strlen(identity));
    char *brief = text_format("%.*s-%08" PRIx32, kept, text, hash);
    free(text);
    return brief;
}

/* The text with each run of characters that are awkward in a name made one '_'; ':' gives "..". */
static char *name_part(const char *text, size_t length)
{
    char *part = text_format("%*s", (int)(2 * length), "");
    char *out = part;
    bool gap = false;
    for (size_t i = 0; i < length; i++) {
        if (!isalnum((unsigned char)text[i]) && !strchr(".+-:", text[i])) {
            gap = out > part;
            continue;
        }
        out = stpcpy(out, gap ? "_" : "");
        out = text[i] == ':' ? stpcpy(out, "..") : mempcpy(out, text + i, 1);
        gap = false;
    }
    *out = '\0';
    return part;
}

/* The value as it was typed, so that a shell loop can spell the name from its own variable. */
static char *value_part(const struct setting *setting)
{
    const char *path = setting->value.path;
    if (path) {
        const char *name = basename(path);
        char *stem = name_part(name, (size_t)(path_extension(path) - name));
        return abridged(stem, MAX_VALUE_BYTES / 2, path);
    }
    char *part = name_part(setting->typed, strlen(setting->typed));
    for (char *at = part; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return strlen(part) > MAX_VALUE_BYTES ? abridged(part, MAX_VALUE_BYTES / 2, part) : part;
}

static void append_setting(char **suffix, const struct setting *setting)
{
    const struct key *key = setting->key;
    /* More sweeps extend a run, and are not another one. */
    if (setting->origin != FROM_SET || key->is_incidental || key_is(key, "run.sweeps") ||
        key_is(key, "lattice.L"))
        return;
    char *part = value_part(setting);
    if (setting->side)
        text_append(suffix, "_L%d-%s%s", setting->side, key->name, part);
    else
        text_append(suffix, "_%s%s", key->name, part);
    free(part);
}

char *default_output_path(const struct settings *settings)
{
    char *suffix = text_format("%s", "");
    FOR_EACH_SETTING(setting, settings)
        append_setting(&suffix, setting);
    if (strlen(suffix) > MAX_SUFFIX_BYTES)
        suffix = abridged(suffix, MAX_SUFFIX_BYTES / 2, suffix);

    /* Last, where a list puts it: one size that is picked out of a list keeps its file. */
    const struct setting *sides = settings_at(settings, "lattice.L", 0);
    if (sides->origin == FROM_SET && sides->value.list.count == 1)
        text_append(&suffix, "_L%d", (int)sides->value.list.of[0]);

    const char *name = basename(settings->name);
    char *path = text_format("data/%.*s%s.h5", (int)(path_extension(name) - name), name, suffix);
    free(suffix);
    return path;
}

char *output_path(const char *base, int side, struct shard shard)
{
    const char *extension = path_extension(base);
    char *path = text_format("%.*s", (int)(extension - base), base);
    if (side)
        text_append(&path, "_L%d", side);
    if (shard.count)
        text_append(&path, SHARD_MARK "%" PRIu32 "of%" PRIu32, shard.index, shard.count);
    text_append(&path, "%s", extension);
    return path;
}

char *job_output_path(const struct job *job)
{
    const struct config *config = job->config;
    return output_path(config->output_file, config->n_sizes > 1 ? job->size->side : 0, job->shard);
}

bool job_is_shard_path(const struct job *job, const char *path, struct shard *shard)
{
    for (const char *mark = strstr(path, SHARD_MARK); mark; mark = strstr(mark + 1, SHARD_MARK)) {
        char *end = NULL;
        struct job sibling = *job;
        sibling.shard.index = (uint32_t)strtoul(mark + strlen(SHARD_MARK), &end, 10);
        if (strncmp(end, "of", 2) != 0)
            continue;
        sibling.shard.count = (uint32_t)strtoul(end + 2, NULL, 10);
        char *expected = job_output_path(&sibling);
        bool matches = sibling.shard.index < sibling.shard.count && strcmp(path, expected) == 0;
        free(expected);
        if (matches) {
            *shard = sibling.shard;
            return true;
        }
    }
    return false;
}
