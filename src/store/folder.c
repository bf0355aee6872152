#include "store/folder.h"

#include "path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".parts"

struct folder folder_of(const char *output)
{
    struct stat status;
    struct folder folder = {.lock = -1};
    if (lstat(output, &status) == 0 && S_ISLNK(status.st_mode))
        folder.output = realpath(output, NULL);
    if (!folder.output)
        folder.output = text_format("%s", output);
    folder.path = text_format("%s" SUFFIX, folder.output);
    folder.checkpoint = folder_file(&folder, "%s", "checkpoint.h5");
    folder.checkpoint_copy = folder_file(&folder, "%s", "checkpoint-copy.h5");
    return folder;
}

void folder_free(struct folder *folder)
{
    if (folder->path && folder->lock >= 0)
        close(folder->lock);
    free(folder->output);
    free(folder->path);
    free(folder->checkpoint);
    free(folder->checkpoint_copy);
}

bool folder_exists(const struct folder *folder)
{
    return access(folder->path, F_OK) == 0;
}

char *folder_output_path(const char *path)
{
    char *output = text_format("%s", path);
    size_t length = strlen(output), suffix = strlen(SUFFIX);
    while (length > 1 && output[length - 1] == '/')
        length--;
    struct stat status;
    if (length > suffix && !strncmp(output + length - suffix, SUFFIX, suffix) &&
        (stat(path, &status) != 0 || S_ISDIR(status.st_mode)))
        output[length - suffix] = '\0';
    return output;
}

static DIR *open_folder(const struct folder *folder)
{
    DIR *directory = opendir(folder->path);
    if (!directory)
        fail("cannot read the folder %s: %s", folder->path, strerror(errno));
    return directory;
}

/* What follows the fixed start of a format in a name, or NULL if the name starts otherwise. */
static const char *after_prefix(const char *name, const char *format)
{
    size_t length = strcspn(format, "%");
    return strncmp(name, format, length) == 0 ? name + length : NULL;
}

static void delete_files(const struct folder *folder, const char *format)
{
    DIR *directory = open_folder(folder);
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (after_prefix(entry->d_name, format))
            unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
}

/* False if another process holds it. It is not taken either if a writer that was finishing removed
 * the lock file meanwhile. */
static bool try_lock(struct folder *folder, const char *lock_path, bool is_last_try)
{
    path_make_directories(folder->output, folder->path);
    int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0 && (errno != ENOENT || is_last_try))
        fail("cannot write %s: cannot create %s: %s", folder->output, lock_path, strerror(errno));
    if (lock < 0)
        return true;
    int cause = flock(lock, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    if (cause && cause != EWOULDBLOCK)
        notify("warning: %s cannot be locked (%s), so start no second run of %s", lock_path,
               strerror(cause), folder->output);
    struct stat held, named;
    if (cause != EWOULDBLOCK && fstat(lock, &held) == 0 && stat(lock_path, &named) == 0 &&
        held.st_ino == named.st_ino)
        folder->lock = lock;
    else
        close(lock);
    return cause != EWOULDBLOCK;
}

bool folder_lock(struct folder *folder, struct error *error)
{
    enum { MOST_TRIES = 10 };
    /* A rename would replace it all the same. */
    if (access(folder->output, W_OK) != 0 && errno == EACCES)
        fail("cannot write %s: %s", folder->output, strerror(errno));
    SCOPED char *lock_path = folder_file(folder, "%s", "lock");
    for (int tries = 1; tries <= MOST_TRIES && folder->lock < 0; tries++)
        if (!try_lock(folder, lock_path, tries == MOST_TRIES))
            break;
    if (folder->lock < 0)
        return error_set(error,
                         "another process is writing %s and holds its lock; wait for it, or choose "
                         "another output with -o",
                         folder->output);
    SCOPED char *directory = path_directory(folder->output);
    if (access(directory, W_OK) != 0 || access(folder->path, W_OK) != 0)
        fail("cannot write %s: %s", folder->output, strerror(errno));
    delete_files(folder, TEMPORARY_NAME("%s"));
    return true;
}

static char *mark_path(const struct folder *folder, enum mark mark, uint64_t id)
{
    return mark == MARK_KEEP ? folder_file(folder, "%s", "keep")
                             : folder_file(folder, "replacing-%016" PRIx64, id);
}

void folder_mark(const struct folder *folder, enum mark mark, uint64_t id, bool is_marked)
{
    if (!is_marked) {
        delete_files(folder, mark == MARK_KEEP ? "keep" : "replacing-");
        return;
    }
    SCOPED char *path = mark_path(folder, mark, id);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0 || close(file) != 0)
        fail("cannot write %s: %s", path, strerror(errno));
}

bool folder_is_marked(const struct folder *folder, enum mark mark, uint64_t id)
{
    SCOPED char *path = mark_path(folder, mark, id);
    return access(path, F_OK) == 0;
}

struct folder_entry *folder_list(const struct folder *folder, const char *name)
{
    size_t count = 0;
    struct folder_entry *found = allocate(1, sizeof *found);
    DIR *directory = open_folder(folder);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        char *rest = (char *)after_prefix(entry->d_name, name);
        if (!rest)
            continue;
        found[count].run_id = strtoull(rest, &rest, 16);
        found[count].number = *rest == '-' ? strtoull(rest + 1, NULL, 10) : 0;
        count += found[count].run_id != 0;
        found = reallocate(found, count + 1, sizeof *found);
    }
    closedir(directory);
    found[count].run_id = 0;
    return found;
}

bool folder_has_other_parts(const struct folder *folder, uint64_t run_id)
{
    SCOPED struct folder_entry *parts = folder_list(folder, PART_NAME);
    for (const struct folder_entry *part = parts; part->run_id; part++)
        if (part->run_id != run_id)
            return true;
    return false;
}

void folder_remove(struct folder *folder, uint64_t run_id)
{
    SCOPED char *own_parts = text_format("part-%016" PRIx64, run_id);
    delete_files(folder, own_parts);
    if (!folder_is_marked(folder, MARK_KEEP, 0)) {
        delete_files(folder, PART_NAME);
        delete_files(folder, ASIDE_NAME);
    }
    /* After the parts, since parts without a checkpoint are taken for work to be rescued. */
    unlink(folder->checkpoint_copy);
    unlink(folder->checkpoint);
    folder_mark(folder, MARK_REPLACING, 0, false);
    SCOPED char *lock_path = folder_file(folder, "%s", "lock");
    unlink(lock_path);
    close(folder->lock); /* NFS keeps an open file, and so its folder, under another name */
    folder->lock = -1;
    rmdir(folder->path);
}
