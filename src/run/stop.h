/* When to save and leave: on SIGINT, SIGTERM, SIGUSR1 or SIGHUP, and before the time limit. */
#ifndef ISING_RUN_STOP_H
#define ISING_RUN_STOP_H

#include <stdbool.h>

/* Starts the clock of the time limit. From now on a signal exits at once with EXIT_STOPPED. */
void stop_install(void);
void stop_set_time_limit(double seconds); /* 0 for none */

/* While there is unsaved work, a signal only makes stop_is_due true. Ending that time exits, if a
 * signal has come. */
void stop_defer(bool is_deferred);

/* The time limit counts only after this, so that repeating a command always gets somewhere. */
void stop_note_progress(void);

bool stop_is_signalled(void);
/* Whether a signal has come, or that many more seconds would run into the time limit. */
bool stop_is_due(double seconds_needed);

/* Says why the run stopped, and what to do. */
void stop_report(void);

#endif
