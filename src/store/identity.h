/* Which run a file belongs to, if any. */
#ifndef ISING_STORE_IDENTITY_H
#define ISING_STORE_IDENTITY_H

#include "store/h5.h"

#define FORMAT_VERSION 2

enum file_kind {
    FILE_ABSENT,
    FILE_OF_A_RUN,
    FILE_UNREADABLE, /* empty, or begun like ours but damaged or of a newer format */
    FILE_FOREIGN,
};

struct file_identity {
    enum file_kind kind;
    uint64_t id; /* the attribute file_id; 0 unless FILE_OF_A_RUN */
};

/* It fails only if the path cannot be looked at, or is locked. */
struct file_identity file_identify(const char *path);
struct file_identity file_identify_open(const struct h5_file *file);

#endif
