/* Strings on the heap, for free(). Running out of memory fails. */
#ifndef ISING_TEXT_H
#define ISING_TEXT_H

#include "fail.h"

#include <inttypes.h>

__attribute__((format(printf, 1, 2), returns_nonnull)) char *text_format(const char *format, ...);

/* Adds to the end of *text, which may start as NULL. */
__attribute__((format(printf, 2, 3))) void text_append(char **text, const char *format, ...);

/* Cuts the white space off both ends, in place, and returns the new start. */
char *text_trim(char *text);

/* Where the extension of a path begins: at its end if it has none, as "runs/T4.5" has. */
const char *path_extension(const char *path);

/* Words for a message, on the stack: "1.5 MB"; "1 chain", "2 chains". */
struct phrase {
    char text[48];
};
struct phrase phrase_bytes(double bytes);
struct phrase phrase_count(uint64_t count, const char *noun);

#endif
