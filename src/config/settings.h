/* The keys of a config with their values and where each came from, before they are weighed against
 * one another. A key is named by its label, and side 0 stands for the general sections. */
#ifndef ISING_SETTINGS_H
#define ISING_SETTINGS_H

#include "config/value.h"

enum origin { FROM_FILE, FROM_SET, FROM_PROGRAM, FROM_DEFAULT };

struct setting {
    const struct key *key; /* NULL in an empty place */
    int side;              /* of its section [L=...] */
    enum origin origin;
    int line;
    struct value value;
    char *typed;
    struct values reciprocals; /* where the key has one */
};

struct settings {
    char *name;     /* of the config, for messages */
    bool is_stored; /* in an output, by this or an earlier release */
    bool disorder_inherited;
    struct setting *sections[ISING_MAX_L + 1]; /* by side: NULL, or a place for each key */
    size_t listed_values;
};

struct settings *settings_create(const char *name);
void settings_free(struct settings *settings);

/* Reads a file's text, and then --set arguments, which displace what it says. */
bool settings_read(struct settings *settings, const char *text, const char *const *sets,
                   size_t n_sets, struct error *error);
/* Sets a key to a value that the program chose, and which must be valid. FROM_DEFAULT displaces
 * only another default. */
void settings_put(struct settings *settings, const char *label, int side, enum origin origin,
                  struct value value);
void settings_remove(struct settings *settings, const struct setting *setting);

/* The setting in the section of `side` itself, or NULL. T and beta each find either of the two. */
const struct setting *settings_at(const struct settings *settings, const char *label, int side);
/* Likewise, the one that holds for a size. */
const struct setting *settings_for(const struct settings *settings, const char *label, int side);
/* The first setting or the next, by side and then by key; NULL after the last. */
const struct setting *settings_next(const struct settings *settings, const struct setting *after);
#define FOR_EACH_SETTING(it, settings) \
    for (const struct setting *(it) = NULL; ((it) = settings_next(settings, it));)

/* Whether it is a general setting, and yet every size in lattice.L has its own. */
bool setting_is_shadowed(const struct settings *settings, const struct setting *setting);

/* Puts "file:line: key: " in front of the error, and returns false. */
bool setting_blame(const struct settings *settings, const struct setting *setting,
                   struct error *error);

#endif
