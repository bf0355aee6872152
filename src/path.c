#include "path.h"

#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

char *path_directory(const char *path)
{
    SCOPED char *copy = text_format("%s", path);
    return text_format("%s", dirname(copy));
}

void path_make_directories(const char *output, const char *path)
{
    SCOPED char *parent = path_directory(path);
    if (access(parent, F_OK) != 0 && errno == ENOENT && strcmp(parent, path) != 0)
        path_make_directories(output, parent);
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        fail("cannot write %s: cannot create the folder %s: %s", output, path, strerror(errno));
}

void path_sync_directory(const char *path)
{
    SCOPED char *name = path_directory(path);
    int directory = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* One may be allowed to write where one cannot list. EINVAL: the file system cannot sync. */
    if (directory >= 0 && ((fsync(directory) != 0 && errno != EINVAL) || close(directory) != 0))
        fail("cannot write the folder %s: %s", name, strerror(errno));
}

double path_free_bytes(const char *path)
{
    SCOPED char *directory = path_directory(path);
    struct statvfs status;
    if (statvfs(directory, &status) == 0)
        return status.f_blocks ? (double)status.f_bavail * (double)status.f_frsize : INFINITY;
    return errno == ENOENT && strcmp(directory, path) != 0 ? path_free_bytes(directory) : INFINITY;
}
