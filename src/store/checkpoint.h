/* The checkpoint of a run in progress: its header, and the list of the parts that count. Parts
 * never change, and the checkpoint is replaced by rename once they are on the disk, so a kill at
 * any instant leaves a whole one. It is kept twice, since the parts mean nothing without it. */
#ifndef ISING_STORE_CHECKPOINT_H
#define ISING_STORE_CHECKPOINT_H

#include "store/folder.h"
#include "store/header.h"

enum part_content {
    /* What sweeps `from` to `to` added: snapshots, correlations, and the series' chunks that they
     * filled. */
    PART_RECORDS = 1,
    /* What is needed to go on from sweep `to`: lattices, ladder states, and the series' chunks that
     * are still partly empty. A later state of the same chains supersedes it, but a few are
     * kept as spares. */
    PART_STATE = 2,
    /* The part is the output file, which the run extends. */
    PART_OUTPUT = 4,
};

struct part {
    uint64_t number;  /* in its file's name; 0 for the output */
    uint64_t content; /* a mask of enum part_content; 0 once the part is dropped */
    uint64_t first_chain, end_chain;
    uint64_t from, to;
    uint64_t seal; /* its size in bytes or, for the output, its id */
};

/* In the order of their numbers. For each of its chains, all that came before a part is there. */
struct parts {
    size_t count;
    struct part *of;      /* for free() */
    uint64_t last_number; /* dropped ones too: the checkpoint on the disk still lists them */
};

/* A file in which all of a run's chains are at the same sweep, as the only part of that run. */
struct parts parts_of_output(const struct run_info *info);
/* Without those that were dropped. */
struct parts parts_copy(const struct parts *parts);
/* Gives up a part, and all that cannot be used without it. No part moves. */
void parts_drop(struct parts *parts, struct part *lost);
/* The part with a chain's latest state, or NULL if the chain has not been started. */
const struct part *parts_state_of(const struct parts *parts, size_t chain);
bool parts_is_superseded(const struct parts *parts, const struct part *state);
bool parts_extend_output(const struct parts *parts);
/* The furthest sweep that any chain has reached. */
uint64_t parts_furthest(const struct parts *parts);
double parts_bytes(const struct parts *parts, const struct folder *folder);
/* How many chains from `chain` on, up to `end`, have got exactly as far as it has. */
size_t parts_level_chains(const struct parts *parts, size_t chain, size_t end);

/* A part that has been written, under a temporary name. */
struct new_part {
    struct part part;
    struct array_file *file;
};

/* Gives the new parts their names, adds them to `parts`, and makes those the ones that count. The
 * run's other parts are deleted, and the checkpoint of any other run is set aside. */
void checkpoint_write(const struct folder *folder, const struct run_info *info, struct parts *parts,
                      const struct new_part *added, size_t n_added);
/* Besides header_read. */
struct parts checkpoint_read_parts(const struct h5_file *checkpoint, const struct job *job);

#endif
