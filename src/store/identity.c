#include "store/identity.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

struct file_identity file_identify_open(const struct h5_file *file)
{
    struct file_identity identity = {FILE_UNREADABLE, 0};
    int64_t version = 0;
    if (file->id < 0)
        return identity;
    HOLD_HDF5_LOCK;
    if (H5Aexists(file->id, "format_version") == 0 ||
        H5Aexists(file->id, "trajectory_version") == 0)
        identity.kind = FILE_FOREIGN;
    else if (h5_try_read_attribute(file, "format_version", H5T_NATIVE_INT64, &version) &&
             version >= 1 && version <= FORMAT_VERSION &&
             h5_try_read_attribute(file, "file_id", H5T_NATIVE_UINT64, &identity.id))
        identity.kind = FILE_OF_A_RUN;
    return identity;
}

/* All that can be told of a file that does not open: it is empty, or it starts with the superblock
 * of the 1.10 format, closed. Most other programs write an older one. */
static bool begins_like_ours(const char *path)
{
    static const char ours[12] = "\211HDF\r\n\032\n\3\10\10";
    char found[sizeof ours];
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return false;
    size_t size = fread(found, 1, sizeof found, stream);
    fclose(stream);
    return memcmp(found, ours, size) == 0;
}

struct file_identity file_identify(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno != ENOENT)
            fail("cannot reach %s: %s", path, strerror(errno));
        return (struct file_identity){FILE_ABSENT, 0};
    }
    if (!S_ISREG(status.st_mode))
        return (struct file_identity){FILE_FOREIGN, 0};
    SCOPED_BY(h5_close) struct h5_file file = h5_open(path, OPEN_IF_SOUND);
    struct file_identity identity = file_identify_open(&file);
    if (identity.kind == FILE_UNREADABLE && !begins_like_ours(path))
        identity.kind = FILE_FOREIGN;
    return identity;
}
