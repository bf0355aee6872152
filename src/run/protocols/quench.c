/* Coarsening from a hot start, measured at times that grow geometrically from sweep 0. */
#include "run/protocols/protocol.h"

static bool serves(const struct job *job)
{
    return job->config->log_times != 0;
}

/* The intervals differ, so each measurement ends a stretch. */
static struct ising_stretch next_stretch(const struct course *at)
{
    const struct schedule *times = &at->job->measurements;
    bool is_due = schedule_count_through(times, at->until) > at->measured;
    uint64_t to = is_due ? schedule_sweep(times, at->measured) : at->until;
    return (struct ising_stretch){at->sweep, to, to, 1, is_due};
}

const struct protocol quench_protocol = {"quench", serves, .series = SERIES_BIT(SERIES_CORRELATION),
                                         .most_measurements = 1, next_stretch};
