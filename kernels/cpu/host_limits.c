#include "cpu/host_limits.h"

#include "integers.h"

#include <limits.h>
#include <omp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define UNLIMITED UINT64_MAX

/* Number `which`, from 0, of those after `label` at the start of a line; or `otherwise`. */
static uint64_t read_number(const char *directory, const char *name, const char *label, int which,
                            uint64_t otherwise)
{
    char path[2 * PATH_MAX], line[256];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "r");
    if (!file)
        return otherwise;
    uint64_t number = otherwise;
    while (number == otherwise && fgets(line, sizeof line, file)) {
        if (strncmp(line, label, strlen(label)) != 0)
            continue;
        char *end = line + strlen(label);
        for (int i = 0; i <= which; i++) {
            char *digits = end;
            uint64_t found = strtoull(digits, &end, 10);
            number = end != digits ? found : otherwise;
        }
    }
    fclose(file);
    return number;
}

static uint64_t left_of(uint64_t limit, uint64_t used)
{
    return limit == UNLIMITED ? UNLIMITED : limit - least(limit, used);
}

static uint64_t left_under_ulimit(int resource, const char *usage_label, uint64_t stacks)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return UNLIMITED;
    return left_of(limit.rlim_cur,
                   1024 * read_number("/proc/self", "status", usage_label, 0, 0) + stacks);
}

/* Cached files do not count as used: they give way. */
static uint64_t memory_left(const char *group, bool is_version_1)
{
    const uint64_t beyond_any_host = UINT64_C(1) << 60; /* version 1 has no word for "none" */
    uint64_t limit =
        read_number(group, is_version_1 ? "memory.limit_in_bytes" : "memory.max", "", 0, UNLIMITED);
    if (limit >= beyond_any_host)
        return UNLIMITED;
    return left_of(limit,
                   read_number(group, "memory.stat", is_version_1 ? "total_rss " : "anon ", 0, 0));
}

/* No quota is -1 in version 1, which reads as UNLIMITED, and "max" in version 2. */
static uint64_t cores_allowed(const char *group, bool is_version_1)
{
    uint64_t quota =
        read_number(group, is_version_1 ? "cpu.cfs_quota_us" : "cpu.max", "", 0, UNLIMITED);
    uint64_t period = is_version_1 ? read_number(group, "cpu.cfs_period_us", "", 0, 0)
                                   : read_number(group, "cpu.max", "", 1, 0);
    return quota == UNLIMITED || period == 0 ? UNLIMITED : divide_up(quota, period);
}

static bool lists(char *names, const char *name)
{
    for (const char *listed; (listed = strsep(&names, ","));)
        if (strcmp(listed, name) == 0)
            return true;
    return false;
}

/* Every control group above ours limits us too. Lines read NUMBER:CONTROLLERS:GROUP; version 2
 * names no controller, and version 1 has a tree for each. */
static uint64_t least_in_groups(const char *root, const char *controller,
                                uint64_t (*limit_of)(const char *group, bool is_version_1))
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/self/cgroup", root);
    FILE *file = fopen(path, "r");
    if (!file)
        return UNLIMITED;
    uint64_t limit = UNLIMITED;
    for (char line[PATH_MAX / 2]; fgets(line, sizeof line, file);) {
        char *group = line;
        line[strcspn(line, "\n")] = '\0';
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        bool is_version_1 = group && *controllers;
        if (!group || (is_version_1 && !lists(controllers, controller)))
            continue;
        snprintf(path, sizeof path, "%s/sys/fs/cgroup/%s%s/", root, is_version_1 ? controller : "",
                 group);
        char *below_tree = path + strlen(path) - strlen(group) - 1;
        for (char *slash; (slash = strrchr(below_tree, '/'));) {
            *slash = '\0';
            limit = least(limit, limit_of(path, is_version_1));
        }
    }
    fclose(file);
    return limit;
}

uint64_t host_limits_cpu_quota(const char *root)
{
    return least_in_groups(root, "cpu", cores_allowed);
}

int host_limits_cores(void)
{
    return (int)clamped(host_limits_cpu_quota(""), 1, (uint64_t)omp_get_num_procs());
}

int host_limits_threads(void)
{
    int threads = omp_get_max_threads();
    return getenv("OMP_NUM_THREADS") ? threads : (int)least(threads, host_limits_cores());
}

uint64_t host_limits_free_bytes(uint64_t threads)
{
    pthread_attr_t defaults;
    size_t stack = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(&defaults, &stack);
    pthread_attr_destroy(&defaults);
    return least(least(left_under_ulimit(RLIMIT_AS, "VmSize:", threads * stack),
                       left_under_ulimit(RLIMIT_DATA, "VmData:", threads * stack)),
                 least_in_groups("", "memory", memory_left));
}
