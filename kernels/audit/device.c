/* Real GPU threads against the host, whose results the rest of the audit proves. */
#include <stdlib.h>

#include "audit/probe.h"
#include "audit/subject.h"

enum { CHAINS = 3, MULTIPROCESSORS = 5, REPORTING_WARPS = 48 };

static const char *first_difference(struct thread_report seen, struct thread_report wanted)
{
    if (seen.block[X] == 0)
        return "reports nothing";
    if (seen.block[X] != 32 || seen.block[Y] != 4 || seen.block[Z] != 4)
        return "is not in a block of 32 x 4 x 4";
    if (seen.tid != wanted.tid)
        return "has another tid";
    if (seen.addresses != wanted.addresses)
        return "reaches other addresses";
    if (seen.masks != wanted.masks)
        return "has other masks";
    if (seen.neighbours != wanted.neighbours)
        return "gathers other neighbours";
    return seen.draws != wanted.draws ? "draws other random numbers" : NULL;
}

static bool check_warp(const struct subject *subject, const struct probe *probe, uint32_t warp,
                       const struct thread_report *reports)
{
    for (uint32_t step = 0; step < probe->shape.pencil_cells; step++) {
        for (uint32_t lane = 0; lane < WARP_THREADS; lane++) {
            struct thread_report wanted = report_of(probe, warp, lane, step);
            const char *difference =
                first_difference(reports[report_index(probe, warp, lane, step)], wanted);
            if (difference)
                return FAULT(subject,
                             "the GPU differs from the host: in pass %u, the thread for tid %u "
                             "(warp %u, lane %u, pencils of %u) %s",
                             probe->pass, wanted.tid, warp, lane, probe->shape.pencil_cells,
                             difference);
        }
    }
    return true;
}

static struct probe probe_of(const struct subject *subject, uint32_t pass)
{
    const struct layout *layout = &subject->layout;
    /* Sizes and passes take turns with the pencils, and with the first and the last sweeps. */
    struct shape bulk = shape_of_pencils(layout, 1 + (subject->side / 2 + pass) % MAX_PENCIL);
    struct probe probe = {
        .layout = *layout,
        .shape = pass_numbered(true, layout->odd, pass).seam ? shape_of_seam(layout) : bulk,
        .chains = CHAINS,
        .blocks = launch_blocks(bulk, CHAINS, MULTIPROCESSORS),
        .pass = pass,
        .padded = layout_is_padded(layout),
        .key = 0x9E3779B97F4A7C15U * subject->side,
        .sweep = (subject->side / 2 + pass) % 2 ? ISING_MAX_SWEEPS - subject->side : subject->side,
    };
    probe.warp_stride = divide_up(probe_warps(&probe), REPORTING_WARPS);
    return probe;
}

bool audit_device(void (*look)(const struct probe *probe, struct thread_report *reports), int side,
                  char *verdict)
{
    const struct subject subject = subject_of(side, verdict);
    bool equal = true;
    for (uint32_t pass = 0; pass < passes_per_sweep(subject.layout.odd) && equal; pass++) {
        struct probe probe = probe_of(&subject, pass);
        struct thread_report *reports = calloc(probe_reports(&probe), sizeof *reports);
        if (!reports)
            return refuse(verdict, OUT_OF_MEMORY);
        look(&probe, reports);
        for (uint32_t warp = 0; warp < probe_warps(&probe) && equal; warp++)
            equal = !warp_reports(&probe, warp) || check_warp(&subject, &probe, warp, reports);
        free(reports);
    }
    return equal;
}
