/* Takes what a batch produces and has it written by other threads, in bounded memory: a call waits
 * only if the disk has fallen behind. Nothing counts until the next checkpoint. */
#ifndef ISING_RUN_RECORDER_H
#define ISING_RUN_RECORDER_H

#include "run/progress.h"
#include "run/resources.h"
#include "store/source.h"

/* The chains of a job that are in memory together. */
struct wave {
    struct ising_batch *batch;
    size_t first, count;
};

/* Fails unless the call on its batch has succeeded. */
void wave_check(struct wave wave, bool has_succeeded);

struct recorder;

/* `parts` are those so far. Whatever is saved gets its rate from `progress`, and leaves it in
 * `info`. All arguments must outlast the recorder. */
struct recorder *recorder_create(struct folder *folder, struct run_info *info, struct parts *parts,
                                 const struct memory_plan *plan, const struct progress *progress);
void recorder_free(struct recorder *recorder);

/* The wave stands at `sweep`. `saved` has its series so far, or is NULL if there are none. */
void recorder_begin_wave(struct recorder *recorder, struct wave wave, uint64_t sweep,
                         struct reader *saved);
/* Waits until all is written. Only then may the caller free the batch, or look at parts and info.
 */
void recorder_end_wave(struct recorder *recorder);

/* The measurements of the last finished stretch. The batch may have begun the next. */
void recorder_add_measurements(struct recorder *recorder, size_t n_measurements);
/* Takes the batch as it is now. */
void recorder_add_snapshot(struct recorder *recorder, uint64_t snapshot);

/* Starts to save the wave, which is at `sweep` and whose measurements have all been added. */
void recorder_checkpoint(struct recorder *recorder, uint64_t sweep);
/* Since the last checkpoint was finished, or the wave began; 0 while one is being written. */
double recorder_unsaved_seconds(struct recorder *recorder);
/* How long the last checkpoint took or, before there is one, a guess. */
double recorder_checkpoint_seconds(const struct recorder *recorder);

/* In place of the last checkpoint and the merge, for a run in one wave that has no parts: what has
 * been written becomes the output. */
void recorder_publish(struct recorder *recorder);

#endif
