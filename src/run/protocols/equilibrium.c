/* Thermalisation, and then measurements at equal intervals. */
#include "integers.h"
#include "run/protocols/protocol.h"

/* Unless it reaches the halt, it ends on its last measurement. */
static struct ising_stretch next_stretch(const struct course *at)
{
    const struct schedule *times = &at->job->measurements;
    uint64_t due = schedule_count_through(times, at->until) - at->measured;
    struct ising_stretch stretch = {at->sweep, at->until, schedule_sweep(times, at->measured),
                                    times->every, least(due, at->most_measurements)};
    if (due > 0 && (stretch.measurements < due || at->until < at->halt))
        stretch.to = schedule_sweep(times, at->measured + stretch.measurements - 1);
    return stretch;
}

const struct protocol equilibrium_protocol = {"equilibrium", .is_equilibrium = true,
                                              .most_measurements = 1 << 16, next_stretch};
