/* Limits that the host sets on this process, beside the memory and the cores that it has. */
#ifndef ISING_HOST_LIMITS_H
#define ISING_HOST_LIMITS_H

#include <stdint.h>

/* Bytes left under `ulimit -v`, `ulimit -d` and the control group (as of a Slurm job or a
 * container), once that many more threads have their stacks. UINT64_MAX if none is set. */
uint64_t host_limits_free_bytes(uint64_t threads);

/* How many threads can run at once: the cores that we may use, within the control group's quota. */
int host_limits_cores(void);

/* OpenMP's default, which takes every core whatever the quota, kept within that unless it was set.
 */
int host_limits_threads(void);

/* The quota in cores, rounded up, or UINT64_MAX. /proc and /sys lie under `root`: "" but in tests.
 */
uint64_t host_limits_cpu_quota(const char *root);

#endif
