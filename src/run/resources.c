#include "run/resources.h"

#include "cli/cli.h"
#include "cpu/host_limits.h"
#include "fail.h"
#include "integers.h"
#include "number.h"
#include "run/progress.h"
#include "store/folder.h"
#include "store/workers.h"
#include "system/packed.h"
#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

enum {
    /* Values of one series in a stretch: what a GPU measures in a tenth of a second. */
    GPU_STRETCH_VALUES = 1 << 21,
    CPU_STRETCH_VALUES = 1 << 18,
    MOST_STRETCH_MEASUREMENTS = 1 << 16,
    /* Room for what waits to be written while a checkpoint waits for the disk. */
    COLUMNS_BYTES = 128 << 20,
    SNAPSHOTS_BYTES = 64 << 20,
    MOST_SNAPSHOTS = 4,
    WORKER_BYTES = 2 << 20, /* its stack and its compressor */
};

struct ising_spec wave_spec(const struct run_info *info, const struct memory_plan *plan,
                            size_t first, size_t count)
{
    struct ising_spec spec = job_spec(&info->job, info->chains + first, count);
    spec.backend = plan->backend;
    spec.max_measurements = plan->max_measurements;
    return spec;
}

static uint64_t free_bytes(enum ising_backend backend)
{
    struct ising_hardware hardware;
    char error[ISING_ERROR_SIZE];
    if (!ising_hardware(backend, &hardware, error))
        fail("%s", error);
    return hardware.free_bytes;
}

static uint64_t simulating_threads(const struct job *job, enum ising_backend backend)
{
    if (backend != ISING_CPU)
        return 1;
    return job->config->threads ? job->config->threads : (uint64_t)omp_get_max_threads();
}

static uint64_t usable_bytes(uint64_t bytes)
{
    bytes -= bytes / 16; /* for libraries, and for the allocator's rounding */
    const char *limit = getenv(MEMORY_LIMIT_VARIABLE);
    if (limit && *limit)
        bytes = least(bytes, option_whole(MEMORY_LIMIT_VARIABLE, limit, 1, UINT64_MAX));
    return bytes;
}

struct sizing {
    const struct run_info *info;
    struct layout layout;
    struct memory_plan plan;
};

static int choose_workers(const struct job *job, enum ising_backend backend)
{
    uint64_t count = (uint64_t)workers_suited(job->size->side);
    if (backend == ISING_CPU) /* then they take their time from the simulation */
        count = least(count, divide_up(simulating_threads(job, backend), 2));
    return (int)count;
}

/* A lean plan has only the buffers without which the run could not go on. */
static bool try_waves(struct sizing *sizing, size_t count, bool is_lean)
{
    const struct job *job = &sizing->info->job;
    struct memory_plan *plan = &sizing->plan;
    int side = job->size->side;
    size_t band = sizing->layout.band, bands = divide_up(count, band);
    uint64_t values = plan->backend == ISING_CUDA ? GPU_STRETCH_VALUES : CPU_STRETCH_VALUES;
    uint64_t most = sizing->info->is_quench ? 1 : job->measurements.count;
    plan->wave_chains = count;
    plan->max_measurements =
        clamped(values / greatest(count, 1), 1, least(most, MOST_STRETCH_MEASUREMENTS));

    struct ising_spec spec = wave_spec(sizing->info, plan, 0, count);
    struct ising_bytes batch = ising_bytes(&spec);
    uint64_t column = 0, correlation = 0;
    for (int s = 0; s < SERIES_COUNT; s++)
        if (job->series & SERIES_BIT(s))
            *(observables[s].axis ? &correlation : &column) +=
                bands * shape_chunk_bytes(&sizing->layout.of[s]);
    uint64_t columns = job->measurements.count / sizing->layout.width + 1;
    plan->n_columns = plan->n_snapshots = plan->n_workers = 1;
    if (!is_lean) {
        plan->n_columns =
            (int)least(clamped(COLUMNS_BYTES / greatest(column, 1), 2, MOST_BUFFERS), columns);
        plan->n_snapshots =
            (int)least(clamped(SNAPSHOTS_BYTES / greatest(batch.snapshot, 1), 2, MOST_SNAPSHOTS),
                       job->snapshots.count + 1);
        plan->n_workers = choose_workers(job, plan->backend);
    }
    /* A wave is loaded before it has anything to record. Staging counts one packed lattice. */
    uint64_t loading = batch.staging + (band - 1) * packed_bytes(side);
    uint64_t recording = (uint64_t)plan->n_snapshots * batch.snapshot +
                         (uint64_t)plan->n_columns * column + correlation +
                         (uint64_t)plan->n_workers * band * packed_bytes(side);
    plan->device = batch.device;
    plan->host = batch.host + greatest(loading, recording) +
                 (uint64_t)plan->n_workers * WORKER_BYTES +
                 job->n_chains * sizeof(struct ising_chain);
    return plan->host <= plan->host_free && plan->device <= plan->device_free;
}

struct memory_plan memory_plan_of(const struct run_info *info, enum ising_backend backend)
{
    const struct job *job = &info->job;
    uint64_t host_free =
        least(free_bytes(ISING_CPU), host_limits_free_bytes(simulating_threads(job, backend) - 1));
    struct sizing sizing = {
        .info = info,
        .layout = layout_of(info),
        .plan = {.backend = backend,
                 .host_free = usable_bytes(host_free),
                 .device_free = backend == ISING_CUDA ? usable_bytes(free_bytes(backend)) : 0},
    };
    if (job->n_chains == 0)
        return sizing.plan;
    size_t unit = greatest(sizing.layout.band, job->group_chains);
    if (unit > ISING_MAX_CHAINS)
        fail("L = %d: %zu chains have to run together, and a batch holds at most %d; use fewer "
             "temperatures or replicas",
             job->size->side, unit, ISING_MAX_CHAINS);
    size_t units = divide_up(job->n_chains, unit), most = least(units, ISING_MAX_CHAINS / unit);

    size_t fitting = 1;
    while (fitting < most) {
        size_t middle = (fitting + most + 1) / 2;
        if (try_waves(&sizing, least(middle * unit, job->n_chains), true))
            fitting = middle;
        else
            most = middle - 1;
    }
    size_t even = least(divide_up(units, divide_up(units, fitting)) * unit, job->n_chains);
    if (!try_waves(&sizing, even, false))
        try_waves(&sizing, even, true);
    return sizing.plan;
}

void memory_plan_check(const struct memory_plan *plan, const struct job *job)
{
    bool is_device = plan->device > plan->device_free;
    uint64_t needed = is_device ? plan->device : plan->host;
    uint64_t available = is_device ? plan->device_free : plan->host_free;
    if (needed > available)
        fail("L = %d does not fit in %s memory: even with %s at a time it needs %" PRIu64
             " bytes (%s), and %" PRIu64 " bytes (%s) are free. Use a smaller lattice, or a "
             "machine with more memory%s",
             job->size->side, is_device ? "GPU" : "host",
             phrase_count(plan->wave_chains, "chain").text, needed,
             phrase_bytes((double)needed).text, available, phrase_bytes((double)available).text,
             is_device ? "" : "; under `ulimit -v`, fewer run.threads also leave more");
}

struct disk_plan disk_plan_of(const struct job *job, double stored)
{
    struct run_info finished = run_info_outline(job);
    run_info_set_progress(&finished, job->n_chains, job->total_sweeps);
    struct layout layout = layout_of(&finished);
    double output = layout_disk_bytes(&layout);
    double spare_state = (double)job->n_chains * (double)packed_bytes(job->size->side);
    return (struct disk_plan){output, output + fmax(0, output + spare_state - stored)};
}

double disk_free_bytes(const char *path)
{
    char *directory = path_directory(path);
    struct statvfs status;
    double bytes = INFINITY;
    if (statvfs(directory, &status) == 0)
        bytes = status.f_blocks ? (double)status.f_bavail * (double)status.f_frsize : INFINITY;
    else if (errno == ENOENT && strcmp(directory, path) != 0)
        bytes = disk_free_bytes(directory);
    free(directory);
    return bytes;
}
