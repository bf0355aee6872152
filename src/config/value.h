/* The value of one key: read from text into its field, with the checks of the table, and written
 * back. A *record* is the struct config or struct size_config that has the field. */
#ifndef ISING_VALUE_H
#define ISING_VALUE_H

#include "config/keys.h"

#define record_of(config, size, key) ((key)->per_size ? (void *)(size) : (void *)(config))
#define FIELD(type, record, offset) (*(type *)((char *)(record) + (offset)))

/* Hands memory over to the config, which frees it with itself. */
void *config_keep(struct config *config, void *memory);

bool value_parse(struct config *config, void *record, const struct key *key, const char *text,
                 struct error *error);
/* For free(): the one spelling of the value, as it stands in a file. */
char *value_text(const void *record, const struct key *key);

/* Which of the key's words this is, in any letter case, or -1. */
int key_word(const struct key *key, const char *text);
/* For free(): the words of run.observables that ask for these series, or "none". */
char *options_text(unsigned series, const char *separator);

#endif
