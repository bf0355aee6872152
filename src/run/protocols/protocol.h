/* A protocol is a kind of run: what it records, and how it leads the chains through their sweeps.
 * docs/architecture.md says how to add one. */
#ifndef ISING_RUN_PROTOCOL_H
#define ISING_RUN_PROTOCOL_H

#include "config/plan.h"

/* Where a batch stands. It has the results of its last stretch, and its T and h may be set. */
struct course {
    const struct job *job;
    struct ising_batch *batch;
    uint64_t sweep, measured;
    /* The next stretch goes no further than `until`, which is at most `halt`: the next sweep at
     * which the lattices are needed. */
    uint64_t until, halt;
    size_t most_measurements;
};

struct protocol {
    const char *name;
    bool (*serves)(const struct job *job); /* NULL for the last, which takes what is left */
    bool is_equilibrium;
    unsigned series;          /* that it records beside the job's */
    size_t most_measurements; /* in one stretch */
    struct ising_stretch (*next_stretch)(const struct course *course);
};

extern const struct protocol equilibrium_protocol, quench_protocol;

static inline const struct protocol *protocol_of(const struct job *job)
{
    static const struct protocol *const protocols[] = {&quench_protocol, &equilibrium_protocol};
    size_t i = 0;
    while (i + 1 < sizeof protocols / sizeof(void *) && !protocols[i]->serves(job))
        i++;
    return protocols[i];
}

#endif
