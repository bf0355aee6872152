/* The run loop: takes a size from its saved parts to its output file, wave by wave. */
#ifndef ISING_RUN_LOOP_H
#define ISING_RUN_LOOP_H

#include "run/recorder.h"

#include <stdatomic.h>

/* How the caller stops a run, and hears of it. */
struct watcher {
    atomic_bool is_interrupted;
    double deadline;     /* by clock_seconds. It counts only once the command ... */
    bool has_progressed; /* ... has got somewhere, so that repeating it always does */
    void (*on_stretch)(const struct run_info *info, const struct progress *progress);
    void (*on_last_stretch)(const struct run_info *info, const struct progress *progress);
    void (*on_unsaved)(bool has_unsaved_work); /* without any, the process may end at any time */
};

/* Whether it is interrupted, or that many more seconds would run into the deadline. */
bool watcher_must_stop(const struct watcher *watcher, double seconds_needed);

enum outcome { OUTCOME_DONE, OUTCOME_STOPPED /* with everything saved */, OUTCOME_REFUSED };

/* The survey is planned and claimed. */
enum outcome loop_run(const struct survey *survey, struct work *work, struct watcher *watcher,
                      struct listener listener, struct error *error);

#endif
