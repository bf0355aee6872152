/* The folder beside an output, OUTPUT.parts, which is there while a run of it is unfinished. It
 * holds the writer's lock, the checkpoint, and the files that the checkpoint lists. A run that
 * another one displaces stays there too, with its checkpoint set aside. */
#ifndef ISING_STORE_FOLDER_H
#define ISING_STORE_FOLDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FOLDER_SUFFIX ".parts"

struct folder {
    char *output; /* if that is a symbolic link, the file that it leads to */
    char *path, *checkpoint, *checkpoint_copy;
    int lock; /* a descriptor, or -1 */
};

/* Only names it. */
struct folder folder_of(const char *output);
/* Lets go of the lock, and leaves the files. */
void folder_free(struct folder *folder);

/* For free(): the output that a path stands for, be it the output or its folder. */
char *folder_output_path(const char *path);

bool folder_exists(const struct folder *folder);

/* Creates the folder and those above it, takes the lock, and clears away half-written files. Fails
 * if another process writes this output, or if nothing can be written there. */
void folder_lock(struct folder *folder);

/* The mark that the output with this id is due to be replaced. */
void folder_mark_replaced(const struct folder *folder, uint64_t id, bool is_replaced);
bool folder_is_marked_replaced(const struct folder *folder, uint64_t id);

/* The mark that the runs which are set aside must outlast the one that finishes. */
void folder_mark_kept(const struct folder *folder, bool is_kept);
bool folder_is_marked_kept(const struct folder *folder);

/* For free(): where a part is kept, where a checkpoint is set aside, and where any file is written
 * before it gets its name. */
char *folder_part_path(const struct folder *folder, uint64_t run_id, uint64_t number);
char *folder_aside_path(const struct folder *folder, uint64_t run_id);
char *folder_temporary_path(const struct folder *folder, const char *name);

struct folder_entry {
    uint64_t run_id, number;
};
/* For free(): the parts, or the checkpoints that are set aside, ended by a run_id of 0. */
struct folder_entry *folder_list_parts(const struct folder *folder);
struct folder_entry *folder_list_aside(const struct folder *folder);
bool folder_has_other_parts(const struct folder *folder, uint64_t run_id);

/* Make renames into the folder, or of the output, outlast a power failure. */
void folder_sync(const struct folder *folder);
void folder_sync_output(const struct folder *folder);

/* Deletes the folder, which the caller has locked, with all that a run puts there; but of a folder
 * that is marked kept, only what this run has put there. No part may be open: NFS would keep it
 * under another name, and the folder with it. */
void folder_remove(struct folder *folder, uint64_t run_id);

/* For free(): the directory that holds a path. */
char *path_directory(const char *path);
/* Creates a directory and those above it, or fails, saying that `output` cannot be written. */
void path_make_directories(const char *output, const char *path);
/* Raises the soft limit on open files: there is a lock for each size. */
void allow_many_open_files(void);

#endif
