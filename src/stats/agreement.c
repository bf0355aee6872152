#include "stats/agreement.h"

#include "cli/cli.h"
#include "fail.h"
#include "stats/sheet.h"
#include "stats/table.h"

#include <gsl/gsl_cdf.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define FALSE_ALARM_RATE 0.01 /* for the whole table */
#define FEWEST_BLOCKS 4
/* Blocks of chi, c and the cumulant have heavy tails, so their scatter is known less well than that
 * of so many Gaussian values. */
#define FREEDOM_SHARE 0.5

/* One point, or one time of a quench, in both runs, and its most suspicious observable. */
struct match {
    const struct row *row;   /* either of the two */
    const struct row *a, *b; /* one is NULL where a run lacks it */
    const char *obstacle;    /* why it cannot be judged, or NULL */
    size_t n_tests;
    enum observable_id worst;
    double sigmas, chance;
};

static int row_compare(const struct row *a, const struct row *b)
{
    int order = point_compare(&a->point, &b->point);
    return order ? order : (a->sweep > b->sweep) - (a->sweep < b->sweep);
}

static const char *obstacle_of(const struct row *a, const struct row *b)
{
    for (int side = 0; side < 2; side++) {
        const struct row *row = side ? b : a;
        if (row->status != STATUS_OK && row->status != STATUS_QUENCH)
            return status_kinds[row->status].name;
        if (row->n_blocks < FEWEST_BLOCKS)
            return row->point.n_samples > 1 ? "too few samples" : "too few replicas";
    }
    bool has_lone_sample = a->point.n_samples == 1 || b->point.n_samples == 1;
    if (has_lone_sample && a->point.samples_hash != b->point.samples_hash)
        return "other disorder";
    return NULL;
}

/* The error of a - b. `freedom` is that of its Student distribution. */
static double difference_error(const struct row *a, const struct row *b, enum observable_id id,
                               double *freedom)
{
    double error_a = a->of[id].error, error_b = b->of[id].error;
    if (a->point.n_samples == 1 || a->point.samples_hash != b->point.samples_hash) {
        double variance = error_a * error_a + error_b * error_b;
        *freedom = variance * variance /
                   (pow(error_a, 4) / (double)(a->n_blocks - 1) +
                    pow(error_b, 4) / (double)(b->n_blocks - 1));
        return sqrt(variance);
    }
    /* The same samples in both runs: the disorder's noise cancels, block by block. What the errors
     * hold beyond the jackknife is a bias, which cancels as far as it is equal. */
    double variance = 0, rest_a = error_a * error_a, rest_b = error_b * error_b;
    for (size_t j = 0; j < a->n_blocks; j++) {
        double in_a = a->deviations[j].of[id], in_b = b->deviations[j].of[id];
        variance += (in_a - in_b) * (in_a - in_b);
        rest_a -= in_a * in_a;
        rest_b -= in_b * in_b;
    }
    *freedom = (double)(a->n_blocks - 1);
    return hypot(sqrt(variance), sqrt(fmax(0, rest_a)) - sqrt(fmax(0, rest_b)));
}

static void judge(struct match *match)
{
    const struct row *a = match->a, *b = match->b;
    unsigned tested = a->observables & b->observables;
    if (!point_has_field(&a->point))
        tested &= ~SIGNED_OBSERVABLES;
    bool is_ground_state = a->point.T == 0 && a->of[OBS_ABS_M].value == 1 &&
                           b->of[OBS_ABS_M].value == 1 && a->of[OBS_E].value == b->of[OBS_E].value;
    match->obstacle = is_ground_state ? NULL : obstacle_of(a, b);
    for (int id = 0; id < OBS_COUNT && !match->obstacle; id++) {
        if (!(tested & OBS_BIT(id)) || isnan(a->of[id].error) || isnan(b->of[id].error)) {
            if (id == OBS_E && a->of[id].value != b->of[id].value)
                match->obstacle = "no error bar";
            continue;
        }
        double freedom, error = difference_error(a, b, id, &freedom);
        double difference = a->of[id].value - b->of[id].value;
        double sigmas = difference == 0 ? 0 : difference / error;
        double chance = isinf(sigmas)
                            ? 0
                            : 2 * gsl_cdf_tdist_Q(fabs(sigmas), fmax(FREEDOM_SHARE * freedom,
                                                                     fmin(freedom, FEWEST_BLOCKS)));
        if (!match->n_tests++ || chance < match->chance) {
            match->worst = id;
            match->sigmas = sigmas;
            match->chance = chance;
        }
    }
}

/* Both tables are sorted. Returns the number of matches. */
static size_t match_rows(const struct table *a, const struct table *b, struct match *matches)
{
    size_t n = 0;
    for (size_t i = 0, k = 0; i < a->n_rows || k < b->n_rows; n++) {
        int order = i == a->n_rows ? 1 : -1;
        if (i < a->n_rows && k < b->n_rows)
            order = row_compare(&a->rows[i], &b->rows[k]);
        const struct row *row = order <= 0 ? &a->rows[i] : &b->rows[k];
        matches[n] = (struct match){.row = row,
                                    .a = order <= 0 ? &a->rows[i++] : NULL,
                                    .b = order >= 0 ? &b->rows[k++] : NULL,
                                    .sigmas = NAN,
                                    .chance = NAN};
        if (order == 0)
            judge(&matches[n]);
    }
    return n;
}

static int put_match(struct sheet *sheet, const struct match *match, bool is_quench, double limit)
{
    const struct row *row = match->row;
    if (is_quench)
        sheet_cell(sheet, "%s, sweep %" PRIu64, point_name(&row->point).text, row->sweep);
    else
        sheet_cell(sheet, "%s", point_name(&row->point).text);
    struct estimate none = {NAN, NAN};
    sheet_cell(sheet, "%s", observable_names[match->worst]);
    sheet_estimate(sheet, match->a ? match->a->of[match->worst] : none);
    sheet_estimate(sheet, match->b ? match->b->of[match->worst] : none);
    sheet_number(sheet, match->sigmas, 2);
    sheet_number(sheet, match->chance, 2);
    if (!match->a || !match->b) {
        sheet_cell(sheet, "only in %s", match->a ? "A" : "B");
        return EXIT_DIFFERENT;
    }
    if (match->obstacle) {
        sheet_cell(sheet, "cannot judge: %s", match->obstacle);
        return EXIT_FAILED;
    }
    sheet_cell(sheet, match->chance < limit ? "DIFFERENT" : "agree");
    return match->chance < limit ? EXIT_DIFFERENT : EXIT_DONE;
}

static int report(const struct match *matches, size_t n_matches, bool is_quench)
{
    size_t n_tests = 0, counts[EXIT_FAILED + 1] = {0};
    for (size_t i = 0; i < n_matches; i++)
        n_tests += matches[i].n_tests;
    /* Bonferroni's bound holds however the observables and the points are correlated. */
    double limit = FALSE_ALARM_RATE / fmax(1, (double)n_tests);

    struct sheet sheet = {0};
    sheet_header(&sheet, "point worst A B sigmas p verdict");
    for (size_t i = 0; i < n_matches; i++)
        counts[put_match(&sheet, &matches[i], is_quench, limit)]++;
    sheet_finish(&sheet);

    printf(
        "%zu tests, each failing at p < %.2g: the false-alarm rate is %g%% for the whole table.\n",
        n_tests, limit, 100 * FALSE_ALARM_RATE);
    if (counts[EXIT_DIFFERENT]) {
        printf("The runs differ in %zu of %zu rows.\n", counts[EXIT_DIFFERENT], n_matches);
        return EXIT_DIFFERENT;
    }
    if (counts[EXIT_FAILED] || !n_matches) {
        fflush(stdout);
        fprintf(stderr,
                "ising: no verdict: %zu of %zu rows cannot be judged; see `ising summary`\n",
                counts[EXIT_FAILED], n_matches);
        return EXIT_FAILED;
    }
    puts("The runs agree within their errors.");
    return EXIT_DONE;
}

static struct table table_of(const char *path, uint64_t discard)
{
    struct pool *pool = pool_open((struct pool_request){&path, 1, discard, false});
    struct table table = table_compute(pool, true);
    pool_close(pool);
    return table;
}

int agreement_check(const char *path_a, const char *path_b, uint64_t discard)
{
    struct table a = table_of(path_a, discard), b = table_of(path_b, discard);
    int status = EXIT_DIFFERENT;
    if (a.is_quench == b.is_quench) {
        struct match *matches = allocate(a.n_rows + b.n_rows, sizeof *matches);
        printf("A is %s, B is %s\n", path_a, path_b);
        status = report(matches, match_rows(&a, &b, matches), a.is_quench);
        free(matches);
    } else {
        printf("The runs differ: only %s is a quench.\n", a.is_quench ? path_a : path_b);
    }
    table_free(&a);
    table_free(&b);
    return status;
}
