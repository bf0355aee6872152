/* The value of one key: read from text with the checks of the key table, and written back. */
#ifndef ISING_VALUE_H
#define ISING_VALUE_H

#include "config/keys.h"

/* The key's kind says which member counts; the others are zero. */
struct value {
    uint64_t whole; /* also a word's index, or a set of series */
    double real;
    struct values list;
    char *path; /* NULL where one of the key's words was given */
};

/* The value is to be freed whether or not this succeeds. */
bool value_parse(const struct key *key, const char *text, struct value *value, struct error *error);
void value_free(struct value *value);

/* For free(): the one spelling of the value, as it stands in a file. */
char *value_text(const struct key *key, const struct value *value);

/* Whether `text` is one of the key's words, in any letter case, and which. */
bool value_is_word(const struct key *key, const char *text, uint64_t *index);
/* For free(): the words of run.observables that ask for these series, or "none". */
char *options_text(unsigned series, const char *separator);

/* Refuses a list in which a value occurs twice. */
bool values_check_distinct(struct values values, struct error *error);

#endif
