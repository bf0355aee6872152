/* The folder beside an output, OUTPUT.parts, which is there while a run of it is unfinished. It
 * holds the writer's lock, the checkpoint, and the files that the checkpoint lists. A run that
 * another one displaces stays there too, with its checkpoint set aside. */
#ifndef ISING_STORE_FOLDER_H
#define ISING_STORE_FOLDER_H

#include "error.h"
#include "text.h"

#include <stddef.h>

/* The names of its files, as formats of a run's id and a part's number. */
#define PART_NAME "part-%016" PRIx64 "-%06" PRIu64 ".h5"
#define ASIDE_NAME "aside-%016" PRIx64 ".h5"
#define TEMPORARY_NAME(name) "unfinished-" name ".tmp"

struct folder {
    char *output; /* if that is a symbolic link, the file that it leads to */
    char *path, *checkpoint, *checkpoint_copy;
    int lock; /* a descriptor, or -1 */
};

/* Only names it. */
struct folder folder_of(const char *output);
/* Lets go of the lock, and leaves the files. */
void folder_free(struct folder *folder);
bool folder_exists(const struct folder *folder);

/* For free(): the output that a path stands for, be it the output or its folder. */
char *folder_output_path(const char *path);
/* For free(): the path of a file in it. */
#define folder_file(folder, format, ...) text_format("%s/" format, (folder)->path, __VA_ARGS__)

/* Creates the folder and those above it, takes the lock, and clears away half-written files.
 * Refuses if another process writes this output. */
bool folder_lock(struct folder *folder, struct error *error);

/* Empty files that say: the output with that id is due to be replaced; or the runs that are set
 * aside must outlast the one that finishes. */
enum mark { MARK_REPLACING, MARK_KEEP };
void folder_mark(const struct folder *folder, enum mark mark, uint64_t id, bool is_marked);
bool folder_is_marked(const struct folder *folder, enum mark mark, uint64_t id);

struct folder_entry {
    uint64_t run_id, number;
};
/* For free(): the files with a PART_NAME or an ASIDE_NAME, ended by a run_id of 0. */
struct folder_entry *folder_list(const struct folder *folder, const char *name);
bool folder_has_other_parts(const struct folder *folder, uint64_t run_id);

/* Deletes the folder, which the caller has locked, with all that a run puts there; but under
 * MARK_KEEP, only what this run has put there. No part may be open: NFS would keep it under
 * another name, and the folder with it. */
void folder_remove(struct folder *folder, uint64_t run_id);

#endif
