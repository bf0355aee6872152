#include "run/host_limits.h"

#include "integers.h"
#include "text.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define UNLIMITED UINT64_MAX

/* The number after `label` at the start of a line, or `otherwise`. */
static uint64_t read_number(const char *directory, const char *name, const char *label,
                            uint64_t otherwise)
{
    char *path = text_format("%s/%s", directory, name), line[256];
    FILE *file = fopen(path, "r");
    free(path);
    if (!file)
        return otherwise;
    uint64_t number = otherwise;
    while (number == otherwise && fgets(line, sizeof line, file)) {
        if (strncmp(line, label, strlen(label)) != 0)
            continue;
        char *digits = line + strlen(label), *end;
        uint64_t found = strtoull(digits, &end, 10);
        if (end != digits)
            number = found;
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
                   1024 * read_number("/proc/self", "status", usage_label, 0) + stacks);
}

/* Both versions of control groups. Cached files do not count as used: they give way. */
static const struct controller {
    const char *listed_as, *root, *limit, *usage_label;
} controllers[] = {
    {"0::", "/sys/fs/cgroup", "memory.max", "anon "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "},
};

/* Every group above ours limits us too. */
static uint64_t left_in_group(const struct controller *controller, const char *group)
{
    char *directory = text_format("%s%s/", controller->root, group);
    uint64_t left = UNLIMITED;
    for (char *slash; (slash = strrchr(directory + strlen(controller->root), '/'));) {
        *slash = '\0';
        const uint64_t beyond_any_host = UINT64_C(1) << 60; /* version 1 has no word for "none" */
        uint64_t limit = read_number(directory, controller->limit, "", UNLIMITED);
        if (limit < beyond_any_host)
            left = least(left, left_of(limit, read_number(directory, "memory.stat",
                                                          controller->usage_label, 0)));
    }
    free(directory);
    return left;
}

static uint64_t left_in_groups(void)
{
    FILE *file = fopen("/proc/self/cgroup", "r");
    if (!file)
        return UNLIMITED;
    uint64_t left = UNLIMITED;
    for (char line[4096]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        for (size_t i = 0; i < sizeof controllers / sizeof *controllers; i++) {
            const char *listed = strstr(line, controllers[i].listed_as);
            if (listed)
                left = least(left, left_in_group(&controllers[i],
                                                 listed + strlen(controllers[i].listed_as)));
        }
    }
    fclose(file);
    return left;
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
                 left_in_groups());
}
