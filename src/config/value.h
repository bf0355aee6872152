/* The value of one key: read from text with the checks of the key table, and written back. */
#ifndef ISING_VALUE_H
#define ISING_VALUE_H

#include "config/config.h"
#include "config/keys.h"

/* The key's kind says which member counts; the others are zero. */
struct value {
    uint64_t whole; /* also a word's index, or a set of words */
    double real;
    struct values list;
    char *path; /* NULL where one of the key's words was given */
};

/* The value is to be freed whether or not this succeeds. */
bool value_parse(const struct key *key, const char *text, struct value *value, struct error *error);
void value_free(struct value *value);

/* For free(): the one spelling of the value, as it stands in a file. */
char *value_text(const struct key *key, const struct value *value);

/* Refuses a list in which a value occurs twice. */
bool values_check_distinct(struct values values, struct error *error);

#endif
