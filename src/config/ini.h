/* The syntax of a config: lines, comments, quotes. iniparser reads it, behind one pass over the
 * lines that removes what iniparser would misread without a word. */
#ifndef ISING_INI_H
#define ISING_INI_H

#include "error.h"

#include <stddef.h>

struct ini_entry {
    const char *section, *key; /* section is "" before the first heading */
    const char *value;         /* without quotes and comment */
    const char *comment;       /* all that follows an unquoted value, blanks too, or NULL */
    int line;                  /* 0 for a --set argument */
};

/* Returns false, with the error set, to stop the reading. The entry lasts for the call. */
typedef bool ini_visitor(const struct ini_entry *entry, void *context, struct error *error);

/* Visits every `key = value` in order, repeated keys too. Errors begin with "name:line: ". */
bool ini_read(const char *text, const char *name, ini_visitor *visit, void *context,
              struct error *error);

/* Visits one "section.key=value", whose value is written as in a file. */
bool ini_read_assignment(const char *argument, ini_visitor *visit, void *context,
                         struct error *error);

/* For free(): how to write `value` so that it reads back. Control characters become '?'. */
char *ini_quote(const char *value);

/* The text of a config file, for free(), or NULL. */
char *ini_load_text(const char *path, struct error *error);

#endif
