/* The folder beside an output, OUTPUT.parts, which is there while a run of it is unfinished. It
 * holds the writer's lock, the checkpoint, and the files that the checkpoint lists. */
#ifndef ISING_STORE_FOLDER_H
#define ISING_STORE_FOLDER_H

#include <stdbool.h>
#include <stdint.h>

#define FOLDER_SUFFIX ".parts"

struct folder {
    char *output; /* if that is a symbolic link, the file that it leads to */
    char *path, *checkpoint;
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

/* For free(): where a part is kept, and where any file is written before it gets its name. */
char *folder_part_path(const struct folder *folder, uint64_t run_id, uint64_t number);
char *folder_temporary_path(const struct folder *folder, const char *name);

/* Deletes the parts that `is_wanted` does not claim. */
void folder_prune(const struct folder *folder,
                  bool (*is_wanted)(const void *context, uint64_t run_id, uint64_t number),
                  const void *context);

/* Make renames into the folder, or of the output, outlast a power failure. */
void folder_sync(const struct folder *folder);
void folder_sync_output(const struct folder *folder);

/* Deletes the folder, which the caller has locked, with all that a run puts there. */
void folder_remove(struct folder *folder);

/* For free(): the directory that holds a path. */
char *path_directory(const char *path);
/* Creates a directory and those above it, or fails, saying that `output` cannot be written. */
void path_make_directories(const char *output, const char *path);
/* Raises the soft limit on open files: there is one for each size, or for each shard. */
void allow_many_open_files(void);

#endif
