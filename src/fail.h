/* The way out when memory runs out, or a file cannot be written or is damaged. Files are only ever
 * published by rename, so stopping on the spot leaves every one of them whole. Whatever else is
 * refused comes back as a struct error. */
#ifndef ISING_FAIL_H
#define ISING_FAIL_H

#include <stdbool.h>
#include <stdlib.h>

/* The program's way to show a message. It is called from any thread, and must not return from a
 * fatal one. */
extern void (*message_handler)(const char *message, bool is_fatal);

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
/* For what the user should know at once, although the work goes on. */
__attribute__((format(printf, 1, 2))) void notify(const char *format, ...);

/* Zeroed memory for free(), never NULL: running out fails with the size that was asked for. */
__attribute__((malloc, returns_nonnull)) void *allocate(size_t count, size_t size);
/* Likewise, for memory that grows or shrinks; what is added is not zeroed. */
__attribute__((returns_nonnull)) void *reallocate(void *memory, size_t count, size_t size);
/* Likewise, for what is about to be overwritten. */
static inline void *allocate_unset(size_t count, size_t size)
{
    return reallocate(NULL, count, size);
}

/* Before a local variable: it is given to that function, or to free(), when its scope ends. */
#define SCOPED_BY(function) __attribute__((cleanup(function)))
#define SCOPED SCOPED_BY(free_pointee)
static inline void free_pointee(void *pointer)
{
    free(*(void **)pointer);
}

#endif
