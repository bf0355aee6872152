/* What describes a run in an output file or a checkpoint: the root attributes, the labels of the
 * chains, and the dimension scales. docs/file-format.md lists them. */
#ifndef ISING_STORE_HEADER_H
#define ISING_STORE_HEADER_H

#include "store/array_file.h"

#define FORMAT_VERSION 2
/* In place of job.first_chain: an empty share of format 1 does not say where it lies. */
#define UNKNOWN_CHAIN SIZE_MAX

enum file_kind {
    FILE_ABSENT,
    FILE_OF_A_RUN,
    FILE_UNREADABLE, /* empty, or begun like ours but damaged or of a newer format */
    FILE_FOREIGN,
};

struct file_identity {
    enum file_kind kind;
    uint64_t id; /* 0 unless FILE_OF_A_RUN */
};

/* What is at that path. It fails only if the path cannot be looked at, or is locked. */
struct file_identity header_identify(const char *path);

/* The attributes and labels. */
void header_write(struct array_file *arrays, const struct run_info *info);
/* After header_write, for an output file: creates the arrays that have no chunk, and ties a scale
 * to every axis. */
void header_write_scales(struct array_file *arrays, const struct run_info *info);

/* A run_info with everything that it points to. */
struct header {
    struct run_info info;
    struct config *config;
    char *config_text, *build, *hardware, *flaw;
};

/* Fails unless the file is a run's, in a format that this build reads. */
void header_read(const struct h5_file *file, struct header *header);
/* The same by path. False, with nothing to free, if header_identify finds no run there. */
bool header_try_read(const char *path, struct header *header);
/* If the two have one config and size, frees this one's copy and returns true. It is then of use
 * only as long as the lender lasts. */
bool header_borrow_config(struct header *header, const struct header *lender);
void header_free(struct header *header);

#endif
