/* The keys of a config with their values and where each came from, before they are weighed against
 * one another. */
#ifndef ISING_SETTINGS_H
#define ISING_SETTINGS_H

#include "config/value.h"

enum origin { FROM_FILE, FROM_SET, FROM_PROGRAM, FROM_DEFAULT };

struct setting {
    enum key_id id;
    int side; /* of its section [L=...], or 0 */
    enum origin origin;
    int line;
    char *typed;
    struct value value;
    struct values reciprocals; /* of a list of T or beta */
};

struct settings {
    char *name;     /* of the config, for messages */
    bool is_stored; /* in an output, by this or an earlier release */
    bool disorder_inherited;
    /* A row of KEY_COUNT for each side that has a section, and row 0 for all sizes. */
    struct setting **rows[ISING_MAX_L + 1];
    size_t listed_values;
};

struct settings *settings_create(const char *name);
void settings_free(struct settings *settings);

bool settings_read(struct settings *settings, const char *text, struct error *error);
/* Applies a --set argument, which displaces what the file says. */
bool settings_override(struct settings *settings, const char *argument, struct error *error);
/* Sets a key for all sizes to a value that the program chose, and which must be valid. */
void settings_put(struct settings *settings, enum key_id id, enum origin origin, const char *text);
void settings_put_at(struct settings *settings, enum key_id id, int side, enum origin origin,
                     const char *text);
void settings_remove(struct settings *settings, enum key_id id, int side);

/* The setting in the section of `side` itself, or for all sizes if that is 0; NULL if absent. */
const struct setting *settings_at(const struct settings *settings, enum key_id id, int side);
/* The setting that holds for a size. KEY_T and KEY_BETA both find whichever of the two it has. */
const struct setting *settings_for(const struct settings *settings, enum key_id id, int side);

/* Whether the key is set for all sizes, and yet every size in lattice.L has its own. */
bool settings_is_shadowed(const struct settings *settings, enum key_id id);

/* Puts "file:line: key: " in front of the error, and returns false. */
bool setting_blame(const struct settings *settings, const struct setting *setting,
                   struct error *error);

#endif
