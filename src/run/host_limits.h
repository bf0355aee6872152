/* Limits that the host sets on this process's memory, beside the memory that it has. */
#ifndef ISING_RUN_HOST_LIMITS_H
#define ISING_RUN_HOST_LIMITS_H

#include <stdint.h>

/* Bytes left under `ulimit -v`, `ulimit -d` and the control group (as of a Slurm job or a
 * container), once that many more threads have their stacks. UINT64_MAX if none is set. */
uint64_t host_limits_free_bytes(uint64_t threads);

#endif
