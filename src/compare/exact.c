#include "compare/exact.h"

#include "fail.h"
#include "integers.h"
#include "number.h"
#include "packed.h"
#include "store/layout.h"
#include "text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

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

static const char *differing_label(const struct chain_label *a, const struct chain_label *b)
{
    if (a->T != b->T)
        return "T";
    if (a->beta != b->beta)
        return "beta";
    if (a->h != b->h)
        return "h";
    if (a->sample != b->sample)
        return "sample";
    if (a->replica != b->replica)
        return "replica";
    if (a->index != b->index)
        return "chain";
    return a->key != b->key ? "key" : NULL;
}

static void compare_labels(struct findings *findings)
{
    const struct run_info *a = findings->a, *b = findings->b;
    if (a->n_chains != b->n_chains)
        report(findings, "chains: %zu against %zu", a->n_chains, b->n_chains);
    size_t common = least(a->n_chains, b->n_chains), differing = 0, first = 0;
    for (size_t c = 0; c < common; c++)
        if (differing_label(&a->chains[c], &b->chains[c]) && !differing++)
            first = c;
    if (differing)
        report(findings, "%s: %zu of %zu chains are not the same chain, first chain %zu",
               differing_label(&a->chains[first], &b->chains[first]), differing, common, first);
}

/* Returns whether the events that both have fall on the same sweeps. */
static bool compare_schedules(struct findings *findings, const char *name, const struct schedule *a,
                              const struct schedule *b)
{
    if (a->count != b->count)
        report(findings, "%s: %" PRIu64 " values against %" PRIu64 "; %s is shorter", name,
               a->count, b->count, (a->count < b->count ? findings->a : findings->b)->path);
    uint64_t common = least(a->count, b->count);
    uint64_t telling = a->listed || b->listed ? common : least(common, 2); /* two fix a line */
    for (uint64_t k = 0; k < telling; k++) {
        if (schedule_sweep(a, k) != schedule_sweep(b, k)) {
            report(findings, "%s: value %" PRIu64 " is %" PRIu64 " against %" PRIu64, name, k,
                   schedule_sweep(a, k), schedule_sweep(b, k));
            return false;
        }
    }
    return true;
}

static char *describe_place(const struct run_info *info, enum array array, struct discrepancy at)
{
    char *place = NULL;
    if (array >= CHAIN_ARRAYS) {
        text_append(&place, "sample %" PRIu32, info->samples[at.row]);
    } else {
        const struct chain_label *chain = &info->chains[at.row];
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
    if (array == ARRAY_CORRELATION)
        text_append(&place, ", distance %" PRIu64, at.within);
    else if (array > ARRAY_CORRELATION)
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

static bool is_in_both(struct findings *findings, enum array array)
{
    bool in_a = findings->layout_a.of[array].is_present;
    bool in_b = findings->layout_b.of[array].is_present;
    if (in_a != in_b)
        report(findings, "%s: missing from %s", findings->layout_a.of[array].name,
               (in_a ? findings->b : findings->a)->path);
    return in_a && in_b;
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

    if (compare_schedules(findings, "snapshot_sweep", &a->snapshots, &b->snapshots))
        take_tally(findings, ARRAY_SPINS, tally_snapshots(pair));
    if (a->sweeps_done != b->sweeps_done)
        report(findings, "final_spins: after sweep %" PRIu64 " against %" PRIu64, a->sweeps_done,
               b->sweeps_done);
    else
        take_tally(findings, ARRAY_FINAL_SPINS, tally_final_spins(pair));

    bool aligned = compare_schedules(findings, "sweep", &a->measurements, &b->measurements);
    for (enum series series = 0; series < SERIES_COUNT; series++)
        if (is_in_both(findings, (enum array)series) && aligned)
            take_tally(findings, (enum array)series, tally_series(pair, series));
    if (is_in_both(findings, ARRAY_CORRELATION) && aligned)
        take_tally(findings, ARRAY_CORRELATION, tally_correlation(pair));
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
        compare_labels(&findings);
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
