#include "compare/exact.h"

#include "cli/cli.h"
#include "compare/datasets.h"
#include "fail.h"
#include "integers.h"
#include "number.h"
#include "store/source.h"
#include "system/packed.h"
#include "text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct findings {
    struct pair pair;
    const struct run_info *a, *b;
    struct layout layout_a, layout_b;
    bool differ;
    uint64_t numbers, sites; /* compared */
    char *first;             /* where the data first part, or NULL */
    uint64_t first_sweep;
};

__attribute__((format(printf, 2, 3))) static void report(struct findings *findings,
                                                         const char *format, ...)
{
    if (!findings->differ)
        printf("%s and %s differ\n", findings->a->path, findings->b->path);
    findings->differ = true;
    va_list arguments;
    va_start(arguments, format);
    fputs("  ", stdout);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

static void compare_settings(struct findings *findings)
{
    const struct run_info *a = findings->a, *b = findings->b;
    /* A start lattice enters the keys, which are compared below, so its file may have moved. */
    char *differences = job_differences(&a->job, &b->job, OVERLOOK_START_PATH);
    if (differences)
        report(findings, "config: %s", differences);
    else if (a->seed != b->seed)
        report(findings, "seed: %" PRIu64 " against %" PRIu64, a->seed, b->seed);
    free(differences);
}

static bool is_in_both(const struct findings *findings, enum array array)
{
    return findings->layout_a.of[array].is_present && findings->layout_b.of[array].is_present;
}

/* Labels, axes and anything that a user has added: all but the bulk data, which have a faster way.
 */
static void compare_other_datasets(struct findings *findings)
{
    const struct run_info *a = findings->a, *b = findings->b;
    if (a->n_chains != b->n_chains)
        report(findings, "chains: %zu against %zu", a->n_chains, b->n_chains);
    const char *bulk[ARRAY_COUNT + 1] = {0}, **next = bulk;
    for (int array = 0; array < ARRAY_SWEEP; array++)
        if (is_in_both(findings, array) &&
            (array != ARRAY_LADDER_STATE || a->sweeps_done != b->sweeps_done))
            *next++ = findings->layout_a.of[array].name;
    char *lines = datasets_differences(&findings->pair.a->files[0]->h5,
                                       &findings->pair.b->files[0]->h5, bulk);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n")) && *line;)
        report(findings, "%s", line);
    free(lines);
}

/* Whether the events that both have fall on the same sweeps. */
static bool are_aligned(const struct schedule *a, const struct schedule *b)
{
    uint64_t common = least(a->count, b->count);
    uint64_t telling = a->listed || b->listed ? common : least(common, 2); /* two fix a line */
    for (uint64_t k = 0; k < telling; k++)
        if (schedule_sweep(a, k) != schedule_sweep(b, k))
            return false;
    return true;
}

static char *describe_place(const struct run_info *info, enum array array, struct discrepancy at)
{
    char *place = NULL;
    if (array >= CHAIN_ARRAYS) {
        text_append(&place, "sample %" PRIu32, info->samples[at.row]);
    } else {
        const struct ising_chain *chain = &info->chains[at.row];
        text_append(&place, "chain %zu (T = %.12g", at.row, chain->T);
        if (chain->h != 0)
            text_append(&place, ", h = %.12g", chain->h);
        if (info->n_samples)
            text_append(&place, ", sample %" PRIu32, chain->sample);
        text_append(&place, ", replica %" PRIu32 "), sweep %" PRIu64, chain->replica, at.sweep);
    }
    uint64_t side = (uint64_t)info->side;
    if (array == ARRAY_BONDS)
        text_append(&place, ", axis %" PRIu64, at.within / site_count(info->side));
    if (array < ARRAY_SPINS && observables[array].axis)
        text_append(&place, ", %s %" PRIu64, observables[array].axis, at.within);
    else if (array >= ARRAY_SPINS)
        text_append(&place, ", site z=%" PRIu64 " y=%" PRIu64 " x=%" PRIu64,
                    at.within / side / side % side, at.within / side % side, at.within % side);
    return place;
}

static void take_tally(struct findings *findings, enum array array, struct tally tally)
{
    const struct array_shape *shape = &findings->layout_a.of[array];
    bool is_lattice = shape->element == ELEMENT_SIGN;
    *(is_lattice ? &findings->sites : &findings->numbers) += tally.compared;
    if (!tally.differing)
        return;
    struct discrepancy at = tally.first;
    char *place = describe_place(findings->a, array, at);
    char *values = shape->element == ELEMENT_REAL
                       ? text_format("%s against %s", number_format(at.a.real).text,
                                     number_format(at.b.real).text)
                       : text_format("%" PRId64 " against %" PRId64, at.a.total, at.b.total);
    report(findings, "%s: %" PRIu64 " of %" PRIu64 " %s differ, first at %s: %s", shape->name,
           tally.differing, tally.compared, is_lattice ? "sites" : "values", place, values);
    if (!findings->first || at.sweep < findings->first_sweep) {
        free(findings->first);
        findings->first = text_format("%s, %s", shape->name, place);
        findings->first_sweep = at.sweep;
    }
    free(place);
    free(values);
}

/* Causes come before their effects: disorder, then lattices, then what is measured on them. */
static void compare_data(struct findings *findings)
{
    const struct run_info *a = findings->a, *b = findings->b;
    struct pair pair = findings->pair;
    if (is_in_both(findings, ARRAY_FIELD_SIGNS))
        take_tally(findings, ARRAY_FIELD_SIGNS, tally_field_signs(pair));
    if (is_in_both(findings, ARRAY_BONDS))
        take_tally(findings, ARRAY_BONDS, tally_bonds(pair));

    if (are_aligned(&a->snapshots, &b->snapshots))
        take_tally(findings, ARRAY_SPINS, tally_snapshots(pair));
    if (a->sweeps_done != b->sweeps_done)
        report(findings, "final_spins: after sweep %" PRIu64 " against %" PRIu64, a->sweeps_done,
               b->sweeps_done);
    else
        take_tally(findings, ARRAY_FINAL_SPINS, tally_final_spins(pair));

    bool aligned = are_aligned(&a->measurements, &b->measurements);
    for (enum series series = 0; series < SERIES_COUNT; series++)
        if (is_in_both(findings, (enum array)series) && aligned)
            take_tally(findings, (enum array)series, tally_series(pair, series));
}

int exact_check(struct pair pair)
{
    const struct run_info *a = reader_info(pair.a), *b = reader_info(pair.b);
    struct findings findings = {
        .pair = pair, .a = a, .b = b, .layout_a = layout_of(a), .layout_b = layout_of(b)};
    compare_settings(&findings);
    if (a->flaw)
        report(&findings, "%s %s", a->path, a->flaw);
    if (b->flaw)
        report(&findings, "%s %s", b->path, b->flaw);
    if (!a->flaw && !b->flaw && a->side == b->side) {
        compare_other_datasets(&findings);
        compare_data(&findings);
    }

    if (!findings.differ) {
        printf("%s and %s are equal: %zu chain%s, %" PRIu64 " measured values, %" PRIu64
               " sites of lattices\n",
               a->path, b->path, a->n_chains, a->n_chains == 1 ? "" : "s", findings.numbers,
               findings.sites);
        return EXIT_DONE;
    }
    if (findings.first)
        printf("They first part in %s\n", findings.first);
    if (a->trajectory_version != b->trajectory_version)
        printf("Trajectory versions %d and %d are meant to give other bits; use --statistical with "
               "different seeds\n",
               a->trajectory_version, b->trajectory_version);
    free(findings.first);
    return EXIT_DIFFERENT;
}
