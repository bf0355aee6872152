#ifndef ISING_REFUSE_H
#define ISING_REFUSE_H

#include <stdarg.h>
#include <stdio.h>

#include "ising.h"

#define OUT_OF_MEMORY "out of memory"

/* Writes a sentence into `error`, of ISING_ERROR_SIZE, and returns false. */
__attribute__((format(printf, 2, 3))) static inline bool refuse(char *error, const char *format,
                                                                ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error, ISING_ERROR_SIZE, format, arguments);
    va_end(arguments);
    return false;
}

#endif
