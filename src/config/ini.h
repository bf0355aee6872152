/* The syntax of a config: lines, comments, quotes. */
#ifndef ISING_INI_H
#define ISING_INI_H

#include "error.h"

#define MAX_CONFIG_BYTES (1 << 20)

struct ini_entry {
    const char *section, *key; /* section is "" before the first heading */
    const char *written;       /* the value with its quotes and comment: see ini_unquote */
    int line;                  /* 0 for a --set argument */
};

/* Returns false, with the error set, to stop the reading. The entry lasts for the call. */
typedef bool ini_visitor(const struct ini_entry *entry, void *context, struct error *error);

/* Visits every `key = value` in order, repeated keys too. Its own errors begin with `name`. */
bool ini_read(const char *text, const char *name, ini_visitor *visit, void *context,
              struct error *error);

/* Visits one "section.key=value", whose value is written as in a file. */
bool ini_read_assignment(const char *argument, ini_visitor *visit, void *context,
                         struct error *error);

/* Copies the bare value into zeroed room for all that is written. *comment is all that follows an
 * unquoted value, blanks too, and else "". */
bool ini_unquote(const char *written, char *value, const char **comment, struct error *error);
/* For free(): how to write `value` so that it reads back. Control characters become '?'. */
char *ini_quote(const char *value);

/* The text of a config file, for free(), or NULL. */
char *ini_load_text(const char *path, struct error *error);

#endif
