#ifndef ISING_PATH_H
#define ISING_PATH_H

/* For free(): the directory that holds a path. */
char *path_directory(const char *path);
/* Creates a directory and those above it, or fails, saying that `output` cannot be written. */
void path_make_directories(const char *output, const char *path);
/* Makes the renames into the directory that holds a path outlast a power failure. */
void path_sync_directory(const char *path);
/* Bytes free where that file is, or would be; INFINITY if the file system does not say. */
double path_free_bytes(const char *path);

#endif
