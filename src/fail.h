/* The way out when work cannot go on. Files are only ever published by rename, so stopping on the
 * spot leaves every one of them whole. */
#ifndef ISING_FAIL_H
#define ISING_FAIL_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum exit_status {
    EXIT_DONE = 0,
    EXIT_DIFFERENT = 1, /* compare or audit found a difference */
    EXIT_FAILED = 2,    /* bad input or a failure */
    EXIT_STOPPED = 75,  /* stopped early with everything saved */
};

/* Prints "ising: MESSAGE" to stderr and exits with EXIT_FAILED. Safe from any thread. */
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

/* Zeroed memory for free(), never NULL: running out fails with the size that was asked for. */
__attribute__((malloc, returns_nonnull)) void *allocate(size_t count, size_t size);
/* Likewise, for memory that grows or shrinks; what is added is not zeroed. */
__attribute__((returns_nonnull)) void *reallocate(void *memory, size_t count, size_t size);

#ifdef __cplusplus
}
#endif

#endif
