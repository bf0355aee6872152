#include "stats/analysis.h"

#include "cli/cli.h"
#include "fail.h"
#include "number.h"

#include <getopt.h>
#include <gsl/gsl_errno.h>
#include <stdio.h>
#include <stdlib.h>

const char *analysis_exclusion(const struct row *row)
{
    if (row->status != STATUS_OK)
        return status_kinds[row->status].name;
    if (point_has_disorder(&row->point) && row->point.n_samples == 1)
        return "only one disorder sample";
    return row->of[OBS_C].value > 0 ? NULL : "infinite temperature";
}

size_t analysis_point_rows(const struct table *table, const struct row *first)
{
    const struct row *end = first;
    while (end < table->rows + table->n_rows && !point_compare(&end->point, &first->point))
        end++;
    return (size_t)(end - first);
}

static void refuse_mixed_models(const struct pool *pool)
{
    for (size_t p = 1; p < pool->n_points; p++) {
        const struct point *a = &pool->points[0], *b = &pool->points[p];
        if (a->h != b->h || a->random_field != b->random_field ||
            a->negative_bonds != b->negative_bonds)
            fail("these runs mix models: (%s) and (%s) differ in h, random_field or "
                 "negative_bonds; analyze one model at a time",
                 point_name(a).text, point_name(b).text);
    }
}

static struct analysis analyze(struct pool_request request)
{
    struct pool *pool = pool_open(request);
    refuse_mixed_models(pool);
    struct analysis analysis = {.table = table_compute(pool, true)};
    const struct table *table = &analysis.table;
    if (!pool->is_quench) {
        bool *is_used = allocate(table->n_rows, sizeof *is_used);
        for (size_t r = 0; r < table->n_rows; r++) {
            const char *why = analysis_exclusion(&table->rows[r]);
            is_used[r] = !why;
            if (why)
                fprintf(stderr, "ising: leaving out %s: %s\n",
                        point_name(&table->rows[r].point).text, why);
        }
        analysis.curves = curves_build(pool, table, is_used);
        analysis.critical = critical_estimate(&analysis.curves);
        free(is_used);
    }
    pool_close(pool);
    return analysis;
}

int command_analyze(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'}, {"discard", required_argument, NULL, 'd'}, {0}};
    struct pool_request request = {.names_shards = true};
    bool is_json = false;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'j') {
            is_json = true;
        } else if (option == 'd') {
            request.discard = option_whole("--discard", optarg, 0, ISING_MAX_SWEEPS);
        } else {
            fail("see ising analyze --help");
        }
    }
    if (optind == argc)
        fail("analyze needs the files of two or more sizes: ising analyze [--json] FILE...");
    request.paths = (const char *const *)argv + optind;
    request.n_paths = (size_t)(argc - optind);

    gsl_set_error_handler_off(); /* it would abort where a solver meets an undefined value */
    struct analysis analysis = analyze(request);
    if (is_json)
        analysis_print_json(&analysis);
    else
        analysis_print_text(&analysis);
    if (analysis.critical.refusal)
        fail("no critical point: %s", analysis.critical.refusal);
    critical_free(&analysis.critical);
    curves_free(&analysis.curves);
    table_free(&analysis.table);
    return EXIT_DONE;
}
