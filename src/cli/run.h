/* The pieces of `ising CONFIG`. */
#ifndef ISING_CLI_RUN_H
#define ISING_CLI_RUN_H

#include "run/loop.h"

/* plan.c: what the command would do. The text is itself a config, with all else in comments. */
void print_backend(FILE *stream, const char *prefix, const struct survey *survey);
void print_plan(const struct survey *survey);
void print_plan_as_json(const struct survey *survey);

/* watch.c: progress on stderr, and stopping on SIGINT, SIGTERM, SIGUSR1 or SIGHUP. From now on such
 * a signal exits at once with EXIT_STOPPED, unless there is unsaved work. */
struct watcher *watch_begin(bool is_quiet);
#define RESUME_ADVICE "everything is saved: run the same command again to go on"

#endif
