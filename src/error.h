/* A refusal that is handed back to the caller, for code that must not exit: parsers above all. */
#ifndef ISING_ERROR_H
#define ISING_ERROR_H

#include <stdbool.h>

struct error {
    char text[2048]; /* a whole sentence, fit for fail("%s", error.text) */
};

/* Both return false, so that a refusal is one statement: `return error_set(error, ...)`. */
__attribute__((format(printf, 2, 3))) bool error_set(struct error *error, const char *format, ...);
/* Puts the place in front of the cause that is already there. */
__attribute__((format(printf, 2, 3))) bool error_prefix(struct error *error, const char *format,
                                                        ...);

#endif
