/* Saving a run in progress. Its checkpoint has a header and the list of the parts that count. It is
 * replaced by rename once they are on the disk, so a kill at any instant leaves a whole one. It is
 * kept twice, since the parts mean nothing without it. The folder must be locked. */
#ifndef ISING_STORE_CHECKPOINT_H
#define ISING_STORE_CHECKPOINT_H

#include "store/store.h"

/* Under a temporary name, made of that one or else of a number. */
struct array_file *checkpoint_new_file(const struct store *store, const char *name);
/* The file for records and fixed arrays, until the next checkpoint takes it. */
struct array_file *checkpoint_draft(struct store *store, enum content content);

/* What a checkpoint adds: the draft, and a state. Either file may be NULL. */
struct checkpoint {
    struct part part; /* of the draft */
    struct array_file *draft, *state;
};
typedef void header_writer(const struct h5_file *file, const void *header);

/* Takes the draft, for those chains and sweeps. The caller then fills the state. */
struct checkpoint checkpoint_begin(struct store *store, struct part span, bool with_state);
/* Gives the new parts their names, and makes the store's parts the ones that count. The run's other
 * parts are deleted, and the checkpoint of any other run is set aside. */
void checkpoint_commit(struct store *store, struct checkpoint checkpoint, header_writer *write,
                       const void *header);

/* Makes a complete file, new or the draft, the output, and removes the folder. If the run extends a
 * file, what the user added to that is kept. */
void checkpoint_publish(struct store *store, struct array_file *file);

#endif
