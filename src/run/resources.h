/* The memory and the disk that a job needs, worked out before any of it is taken. */
#ifndef ISING_RUN_RESOURCES_H
#define ISING_RUN_RESOURCES_H

#include "store/layout.h"

#define MEMORY_LIMIT_VARIABLE "ISING_MEMORY_LIMIT"
#define MOST_BUFFERS 32

struct memory_plan {
    enum ising_backend backend;
    size_t wave_chains; /* the most in one batch: whole groups and whole bands */
    size_t max_measurements;
    int n_columns, n_snapshots; /* buffers that may be waiting to be written */
    int n_workers;
    uint64_t host, device;           /* bytes needed */
    uint64_t host_free, device_free; /* bytes at hand */
};

/* The largest waves that fit or, if none does, the smallest that there can be. */
struct memory_plan memory_plan_of(const struct run_info *info, enum ising_backend backend);
/* Fails, with the bytes needed and free, unless the plan fits. */
void memory_plan_check(const struct memory_plan *plan, const struct job *job);

/* For the job's chains from `first` on, with the keys that `info` has for them. */
struct ising_spec wave_spec(const struct run_info *info, const struct memory_plan *plan,
                            size_t first, size_t count);

struct disk_plan {
    double output; /* bytes of the finished file */
    double peak;   /* further bytes at the end of the merge, when parts and file are both there */
};

/* `stored` is the bytes that earlier commands have saved. */
struct disk_plan disk_plan_of(const struct job *job, double stored);
/* Bytes free where that file is, or would be; INFINITY if the file system does not say. */
double disk_free_bytes(const char *path);

#endif
