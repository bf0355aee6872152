/* How far one size has got, on stderr: a line that rewrites itself on a terminal, and plain lines
 * at growing intervals in a log. */
#ifndef ISING_RUN_PROGRESS_H
#define ISING_RUN_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
    int side;
    bool is_quiet, is_terminal;
    double flips_before, flips_in_all; /* by earlier commands, and in the finished run */
    double flips;                      /* by this command */
    double started, next_report;       /* 0 until progress_start */
};

struct progress progress_create(int side, double flips_before, double flips_in_all, bool is_quiet);
/* Starts the clock, if it is not yet running. */
void progress_start(struct progress *progress);
void progress_add(struct progress *progress, double flips);
/* Clears the line on a terminal. */
void progress_end(const struct progress *progress);

struct phrase {
    char text[48];
};
struct phrase phrase_rate(double flips_per_ns);
struct phrase phrase_bytes(double bytes);
/* "1 chain", "2 chains". */
struct phrase phrase_count(uint64_t count, const char *noun);

#endif
