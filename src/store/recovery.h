/* Takes up a run in progress, as far as it is intact. A part that is missing or damaged is named in
 * a warning and dropped, with all that depends on it, and the run goes back to a state before. */
#ifndef ISING_STORE_RECOVERY_H
#define ISING_STORE_RECOVERY_H

#include "store/store.h"

#include <sys/stat.h>

/* Gives a store that has only its folder the id and the parts of a checkpoint, and returns that
 * file for its header. Its id is negative if it cannot be read, or the run is already merged. */
struct h5_file recovery_open(struct store *store, const char *checkpoint);

/* Drops the parts that are not there in their right sizes. False if a checkpoint is given and a
 * writer has replaced it since, which explains any part that is gone. */
bool recovery_drop_missing(struct store *store, const char *checkpoint, const struct stat *before);
/* Verifies the checksums of the numbers, or of the signs too; but those of records for at most that
 * many seconds. Damage in an output file fails. */
void recovery_verify(struct store *store, bool with_signs, double most_seconds);

/* How far the first chain has got, and how many chains with it. */
struct reach {
    size_t n_chains;
    uint64_t sweep;
    bool has_state;
};
struct reach recovery_last_state(const struct store *store, size_t n_chains);
/* For a reader: where records reach beyond that state, gives up the states for their sake. */
struct reach recovery_last_records(struct store *store, size_t n_chains);

#endif
