/* Numbers as people type them, read exactly or refused, and written so that they read back. */
#ifndef ISING_NUMBER_H
#define ISING_NUMBER_H

#include "error.h"

#include <stdint.h>

/* A whole decimal number from min to max. "032" is 32, and "2.5e3" is exactly 2500 at any size. */
bool number_parse_whole(const char *text, uint64_t min, uint64_t max, uint64_t *value,
                        struct error *error);
/* A finite decimal number; "-0" reads as 0. */
bool number_parse_real(const char *text, double *value, struct error *error);

/* The shortest text that reads back as the same double: printf("%s", number_format(x).text). */
struct number_text {
    char text[32];
};
struct number_text number_format(double value);

#endif
