#include "fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    flockfile(stderr);
    fputs("ising: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(EXIT_FAILED); /* exit() would run library destructors under threads that still work */
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        fail("out of memory: %.0f more bytes were needed", (double)count * (double)size);
    return memory;
}

void *reallocate(void *memory, size_t count, size_t size)
{
    memory = reallocarray(memory, count ? count : 1, size ? size : 1);
    if (!memory)
        fail("out of memory: %.0f more bytes were needed", (double)count * (double)size);
    return memory;
}
