/* Which keys a config has, and where each came from. Side 0 stands for the general sections. */
#ifndef ISING_SETTINGS_H
#define ISING_SETTINGS_H

#include "config/ini.h"
#include "config/value.h"

enum origin { ABSENT, FROM_FILE, FROM_SET, FROM_PROGRAM, FROM_DEFAULT };

struct setting {
    const struct key *key;
    int side; /* of its section [L=...] */
    enum origin origin;
    int line;
    char *typed; /* if the user gave it */
};

/* An ini_visitor, for a config. A --set argument displaces what the file says. General keys go
 * straight into their fields; those of a section are only checked, since the sizes come later. */
bool setting_read(const struct ini_entry *entry, void *config, struct error *error);
/* Notes that a key has a value, in place of any before. */
struct setting *setting_put(struct config *config, const char *label, int side, enum origin origin);

/* The setting in the section of `side` itself, or NULL. T and beta each find either of the two. */
struct setting *setting_at(const struct config *config, const char *label, int side);
/* Likewise, the one that holds for a size. */
struct setting *setting_for(const struct config *config, const char *label, int side);
/* The first setting or the next, by side and then by key; NULL after the last. */
struct setting *setting_after(const struct config *config, const struct setting *former);
#define FOR_EACH_SETTING(it, config) \
    for (struct setting * (it) = NULL; ((it) = setting_after(config, it));)

/* Whether it is a general setting, and yet every size has its own. */
bool setting_is_shadowed(const struct config *config, const struct setting *setting);

/* Puts "file:line: key: " in front of the error, and returns false. */
bool setting_blame(const struct config *config, const struct setting *setting, struct error *error);

#endif
