/* The CPU back end: its memory, and its choice of instructions. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cpu/engine.h"
#include "fail.h"

/* The widest that the processor has, or the one that ISING_SIMD names. */
static const struct instruction_set *instruction_set(void)
{
    const struct instruction_set *usable[] = {
#ifdef __x86_64__
        __builtin_cpu_supports("avx512f") ? &vector_pass_avx512 : NULL,
        __builtin_cpu_supports("avx2") ? &vector_pass_avx2 : NULL,
#endif
        &vector_pass_portable,
    };
    const char *wanted = getenv("ISING_SIMD");
    for (size_t i = 0; i < sizeof usable / sizeof usable[0]; i++)
        if (usable[i] && (!wanted || !*wanted || strcmp(wanted, usable[i]->name) == 0))
            return usable[i];
    fail("ISING_SIMD = %s: it must be avx512, avx2 or portable, and one that this processor has",
         wanted);
}

static const char *unusable(void)
{
    return NULL;
}

/* The rest of the first line in a file of /proc that begins with `label` and a colon. */
static bool read_labelled(const char *path, const char *label, char value[static 128])
{
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    bool found = false;
    for (char line[256]; !found && fgets(line, sizeof line, file);)
        found = strncmp(line, label, strlen(label)) == 0 &&
                sscanf(line + strlen(label), " : %127[^\n]", value) == 1;
    fclose(file);
    return found;
}

static const char *hardware(void)
{
    static char description[160];
    char name[128];
    if (!description[0])
        snprintf(description, sizeof description, "%s (%s)",
                 read_labelled("/proc/cpuinfo", "model name", name) ? name : "CPU",
                 instruction_set()->name);
    return description;
}

static uint64_t free_bytes(void)
{
    char kibibytes[128];
    if (read_labelled("/proc/meminfo", "MemAvailable", kibibytes))
        return strtoull(kibibytes, NULL, 10) * 1024;
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

static size_t scratch_bytes(const struct problem *problem)
{
    (void)problem;
    return 0;
}

static void *buffer_create(size_t bytes)
{
    return allocate(1, bytes);
}

/* Mapped memory is zero, aligned for any vector, and placed near the thread that first writes it.
 */
static struct engine *create(const struct problem *problem)
{
    struct engine *engine = allocate(1, sizeof *engine);
    engine->problem = *problem;
    engine->vectors = instruction_set();
    engine->threads = problem->threads > 0 ? problem->threads : omp_get_max_threads();
    for (int r = 0; r < REGION_COUNT; r++) {
        size_t bytes = problem->region_bytes[r];
        engine->region[r] =
            mmap(NULL, bytes + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (engine->region[r] == MAP_FAILED)
            fail("out of memory: %zu more bytes were needed", bytes);
    }
    engine->totals = (struct totals){engine->region[REGION_TOTALS],
                                     problem->region_bytes[REGION_TOTALS] / sizeof(int64_t)};
    return engine;
}

static void destroy(struct engine *engine)
{
    for (int r = 0; r < REGION_COUNT; r++)
        munmap(engine->region[r], engine->problem.region_bytes[r] + 1);
    free(engine);
}

static char *region_at(struct engine *engine, enum region region, size_t offset, size_t bytes)
{
    CHECK_INDEX(offset + bytes, engine->problem.region_bytes[region] + 1);
    return (char *)engine->region[region] + offset;
}

static void write_region(struct engine *engine, enum region region, size_t offset, const void *from,
                         size_t bytes)
{
    memcpy(region_at(engine, region, offset, bytes), from, bytes);
}

static void read_region(struct engine *engine, enum region region, size_t offset, void *to,
                        size_t bytes)
{
    memcpy(to, region_at(engine, region, offset, bytes), bytes);
}

static void fill_region(struct engine *engine, enum region region, size_t offset, uint8_t value,
                        size_t bytes)
{
    memset(region_at(engine, region, offset, bytes), value, bytes);
}

const struct backend_operations *cpu_operations(void)
{
    static const struct backend_operations operations = {
        .unusable = unusable,
        .hardware = hardware,
        .free_bytes = free_bytes,
        .storage_by_layer = true,
        .scratch_bytes = scratch_bytes,
        .buffer_create = buffer_create,
        .buffer_free = free,
        .create = create,
        .destroy = destroy,
        .write = write_region,
        .read = read_region,
        .fill = fill_region,
        .sweep = cpu_sweep,
        .observe = cpu_observe,
        .exchange = cpu_exchange,
        .correlate = cpu_correlate,
    };
    return &operations;
}
