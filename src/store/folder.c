#include "store/folder.h"

#include "fail.h"
#include "text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define PART_PREFIX "part-"
#define ASIDE_PREFIX "aside-"
#define MARK_PREFIX "replacing-"
#define KEPT_MARK "keep"
#define TEMPORARY_PREFIX "unfinished-"

struct folder folder_of(const char *output)
{
    struct stat status;
    struct folder folder = {.lock = -1};
    if (lstat(output, &status) == 0 && S_ISLNK(status.st_mode))
        folder.output = realpath(output, NULL);
    if (!folder.output)
        folder.output = text_format("%s", output);
    folder.path = text_format("%s" FOLDER_SUFFIX, folder.output);
    folder.checkpoint = text_format("%s/checkpoint.h5", folder.path);
    folder.checkpoint_copy = text_format("%s/checkpoint-copy.h5", folder.path);
    return folder;
}

void folder_free(struct folder *folder)
{
    if (folder->lock >= 0)
        close(folder->lock);
    free(folder->output);
    free(folder->path);
    free(folder->checkpoint);
    free(folder->checkpoint_copy);
}

char *folder_output_path(const char *path)
{
    char *output = text_format("%s", path);
    size_t length = strlen(output), suffix = strlen(FOLDER_SUFFIX);
    while (length > 1 && output[length - 1] == '/')
        length--;
    struct stat status;
    if (length > suffix && !strncmp(output + length - suffix, FOLDER_SUFFIX, suffix) &&
        (stat(path, &status) != 0 || S_ISDIR(status.st_mode)))
        output[length - suffix] = '\0';
    return output;
}

char *path_directory(const char *path)
{
    char *copy = text_format("%s", path);
    char *directory = text_format("%s", dirname(copy));
    free(copy);
    return directory;
}

void allow_many_open_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

bool folder_exists(const struct folder *folder)
{
    return access(folder->path, F_OK) == 0;
}

static bool starts_with(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static DIR *open_folder(const struct folder *folder)
{
    DIR *directory = opendir(folder->path);
    if (!directory)
        fail("cannot read the folder %s: %s", folder->path, strerror(errno));
    return directory;
}

static void delete_files(const struct folder *folder, const char *prefix)
{
    DIR *directory = open_folder(folder);
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (starts_with(entry->d_name, prefix))
            unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
}

void path_make_directories(const char *output, const char *path)
{
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return;
    if (errno == ENOENT) {
        char *parent = path_directory(path);
        if (strcmp(parent, path) != 0)
            path_make_directories(output, parent);
        free(parent);
        if (mkdir(path, 0777) == 0 || errno == EEXIST)
            return;
    }
    fail("cannot write %s: cannot create the folder %s: %s", output, path, strerror(errno));
}

/* False if a writer that was finishing removed the lock file meanwhile. */
static bool try_lock(struct folder *folder, const char *lock_path)
{
    path_make_directories(folder->output, folder->path);
    int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0 && errno == ENOENT)
        return false;
    if (lock < 0)
        fail("cannot write %s: cannot create %s: %s", folder->output, lock_path, strerror(errno));
    if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno == EWOULDBLOCK)
            fail("another process is writing %s and holds its lock; wait for it, or choose another "
                 "output with -o",
                 folder->output);
        fprintf(stderr, "ising: warning: %s cannot be locked (%s), so start no second run of %s\n",
                lock_path, strerror(errno), folder->output);
    }
    struct stat held, named;
    if (fstat(lock, &held) != 0 || stat(lock_path, &named) != 0 || held.st_ino != named.st_ino) {
        close(lock);
        return false;
    }
    folder->lock = lock;
    return true;
}

void folder_lock(struct folder *folder)
{
    enum { MOST_TRIES = 10 };
    /* A rename would replace it all the same. */
    if (access(folder->output, W_OK) != 0 && errno == EACCES)
        fail("cannot write %s: %s", folder->output, strerror(errno));
    char *lock_path = text_format("%s/lock", folder->path);
    for (int tries = 1; !try_lock(folder, lock_path); tries++)
        if (tries == MOST_TRIES)
            fail("cannot write %s: cannot create %s: %s", folder->output, lock_path,
                 strerror(ENOENT));
    free(lock_path);
    char *directory = path_directory(folder->output);
    if (access(directory, W_OK) != 0 || access(folder->path, W_OK) != 0)
        fail("cannot write %s: %s", folder->output, strerror(errno));
    free(directory);
    delete_files(folder, TEMPORARY_PREFIX);
}

/* These two free the path. */
static void set_mark(char *path)
{
    int mark = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (mark < 0 || close(mark) != 0)
        fail("cannot write %s: %s", path, strerror(errno));
    free(path);
}

static bool has_mark(char *path)
{
    bool is_marked = access(path, F_OK) == 0;
    free(path);
    return is_marked;
}

static char *mark_path(const struct folder *folder, uint64_t id)
{
    return text_format("%s/" MARK_PREFIX "%016" PRIx64, folder->path, id);
}

void folder_mark_replaced(const struct folder *folder, uint64_t id, bool is_replaced)
{
    if (is_replaced)
        set_mark(mark_path(folder, id));
    else
        delete_files(folder, MARK_PREFIX);
}

bool folder_is_marked_replaced(const struct folder *folder, uint64_t id)
{
    return has_mark(mark_path(folder, id));
}

void folder_mark_kept(const struct folder *folder, bool is_kept)
{
    if (is_kept)
        set_mark(text_format("%s/" KEPT_MARK, folder->path));
    else
        delete_files(folder, KEPT_MARK);
}

bool folder_is_marked_kept(const struct folder *folder)
{
    return has_mark(text_format("%s/" KEPT_MARK, folder->path));
}

char *folder_aside_path(const struct folder *folder, uint64_t run_id)
{
    return text_format("%s/" ASIDE_PREFIX "%016" PRIx64 ".h5", folder->path, run_id);
}

char *folder_part_path(const struct folder *folder, uint64_t run_id, uint64_t number)
{
    return text_format("%s/" PART_PREFIX "%016" PRIx64 "-%06" PRIu64 ".h5", folder->path, run_id,
                       number);
}

char *folder_temporary_path(const struct folder *folder, const char *name)
{
    return text_format("%s/" TEMPORARY_PREFIX "%s.tmp", folder->path, name);
}

static struct folder_entry *list_files(const struct folder *folder, const char *prefix)
{
    size_t count = 0;
    struct folder_entry *found = allocate(1, sizeof *found);
    DIR *directory = open_folder(folder);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (!starts_with(entry->d_name, prefix))
            continue;
        char *end;
        found[count].run_id = strtoull(entry->d_name + strlen(prefix), &end, 16);
        found[count].number = *end == '-' ? strtoull(end + 1, NULL, 10) : 0;
        count += found[count].run_id != 0;
        found = reallocate(found, count + 1, sizeof *found);
    }
    closedir(directory);
    found[count].run_id = 0;
    return found;
}

struct folder_entry *folder_list_parts(const struct folder *folder)
{
    return list_files(folder, PART_PREFIX);
}

struct folder_entry *folder_list_aside(const struct folder *folder)
{
    return list_files(folder, ASIDE_PREFIX);
}

bool folder_has_other_parts(const struct folder *folder, uint64_t run_id)
{
    struct folder_entry *parts = folder_list_parts(folder), *part = parts;
    while (part->run_id && part->run_id == run_id)
        part++;
    bool has_other = part->run_id != 0;
    free(parts);
    return has_other;
}

static void sync_directory(const char *path)
{
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return; /* one may be allowed to write where one cannot list */
    if (fsync(directory) != 0 && errno != EINVAL) /* EINVAL: the file system has no such thing */
        fail("cannot write the folder %s: %s", path, strerror(errno));
    close(directory);
}

void folder_sync(const struct folder *folder)
{
    sync_directory(folder->path);
}

void folder_sync_output(const struct folder *folder)
{
    char *directory = path_directory(folder->output);
    sync_directory(directory);
    free(directory);
}

void folder_remove(struct folder *folder, uint64_t run_id)
{
    bool is_kept = folder_is_marked_kept(folder);
    char *own_parts = text_format(PART_PREFIX "%016" PRIx64, run_id);
    delete_files(folder, is_kept ? own_parts : PART_PREFIX);
    free(own_parts);
    if (!is_kept)
        delete_files(folder, ASIDE_PREFIX);
    /* After the parts, since parts without a checkpoint are taken for work to be rescued. */
    unlink(folder->checkpoint_copy);
    unlink(folder->checkpoint);
    delete_files(folder, MARK_PREFIX);
    char *lock_path = text_format("%s/lock", folder->path);
    unlink(lock_path);
    free(lock_path);
    close(folder->lock); /* NFS keeps an open file, and so its folder, under another name */
    folder->lock = -1;
    rmdir(folder->path);
}
