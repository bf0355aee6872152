/* CPU quotas, in made-up copies of /proc and /sys. */
#include "unit.h"

#include "cpu/host_limits.h"
#include "text.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void write_file(const char *root, const char *name, const char *text)
{
    char *path = text_format("%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    free(path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

/* `files` holds names under /sys/fs/cgroup, each followed by its text. */
static uint64_t quota_with(const char *groups, const char *const *files)
{
    char root[] = "/tmp/ising-cgroup-XXXXXX";
    assert_non_null(mkdtemp(root));
    write_file(root, "proc/self/cgroup", groups);
    for (; *files; files += 2) {
        char *name = text_format("sys/fs/cgroup/%s", files[0]);
        write_file(root, name, files[1]);
        free(name);
    }
    uint64_t quota = host_limits_cpu_quota(root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return quota;
}

#define QUOTA(groups, ...) quota_with(groups, (const char *const[]){__VA_ARGS__, NULL})

static void the_tightest_group_of_version_2_counts(void **state)
{
    (void)state;
    assert_int_equal(QUOTA("0::/\n", "cpu.max", "400000 100000\n"), 4);
    assert_int_equal(QUOTA("0::/\n", "cpu.max", "75000 50000\n"), 2);
    assert_int_equal(QUOTA("0::/\n", "cpu.max", "1000 100000\n"), 1);
    assert_int_equal(QUOTA("0::/\n", "cpu.max", "max 100000\n"), UINT64_MAX);
    assert_int_equal(QUOTA("0::/a/b/c\n", "a/cpu.max", "800000 100000\n", "a/b/cpu.max",
                           "300000 100000\n", "a/b/c/cpu.max", "max 100000\n", "d/cpu.max",
                           "100000 100000\n"),
                     3);
}

static void version_1_is_found_by_any_of_its_names(void **state)
{
    (void)state;
    const char *const job[] = {"cpu/job/cpu.cfs_quota_us", "150000\n", "cpu/job/cpu.cfs_period_us",
                               "50000\n", NULL};
    assert_int_equal(quota_with("3:cpuset:/\n1:cpu:/job\n0::/\n", job), 3);
    assert_int_equal(quota_with("4:cpu,cpuacct:/job\n", job), 3);
    assert_int_equal(quota_with("10:cpuacct,cpu:/job\n", job), 3);
    assert_int_equal(quota_with("3:cpuset:/job\n2:cpuacct:/job\n1:cpu:/\n", job), UINT64_MAX);
    assert_int_equal(
        QUOTA("1:cpu:/\n", "cpu/cpu.cfs_quota_us", "-1\n", "cpu/cpu.cfs_period_us", "100000\n"),
        UINT64_MAX);
    /* A container sees its own group as the root, but lists it by the host's name. */
    assert_int_equal(QUOTA("1:cpu:/docker/abc\n", "cpu/cpu.cfs_quota_us", "200000\n",
                           "cpu/cpu.cfs_period_us", "100000\n"),
                     2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_group_of_version_2_counts),
        cmocka_unit_test(version_1_is_found_by_any_of_its_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
