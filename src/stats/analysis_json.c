/* Every string that is printed here is the program's own, and needs no escaping. */
#include "fail.h"
#include "number.h"
#include "stats/analysis.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define FEWEST_CURVE_STEPS 40
#define MOST_CURVE_STEPS 1000

/* Whether the open object or array still has no member. */
struct json {
    bool is_empty;
    int depth;
};

/* Starts a member: of an object if it has a name, else of an array. */
static void begin(struct json *json, const char *name, const char *suffix)
{
    if (!json->is_empty)
        putchar(',');
    json->is_empty = false;
    if (name)
        printf("\n%*s\"%s%s\": ", 2 * json->depth, "", name, suffix);
}

static void open_with(struct json *json, const char *name, const char *suffix, char bracket)
{
    begin(json, name, suffix);
    putchar(bracket);
    *json = (struct json){true, json->depth + 1};
}

static void close_with(struct json *json, char bracket)
{
    *json = (struct json){false, json->depth - 1};
    if (bracket == '}')
        printf("\n%*s", 2 * json->depth, "");
    putchar(bracket);
}

static void put_suffixed(struct json *json, const char *name, const char *suffix, double value)
{
    begin(json, name, suffix);
    fputs(isfinite(value) ? number_format(value).text : "null", stdout);
}

static void put_number(struct json *json, const char *name, double value)
{
    put_suffixed(json, name, "", value);
}

static void put_whole(struct json *json, const char *name, uint64_t value)
{
    begin(json, name, "");
    printf("%llu", (unsigned long long)value);
}

static void put_text(struct json *json, const char *name, const char *text)
{
    begin(json, name, "");
    if (text)
        printf("\"%s\"", text);
    else
        fputs("null", stdout);
}

static void put_estimate(struct json *json, const char *name, struct estimate estimate)
{
    put_number(json, name, estimate.value);
    put_suffixed(json, name, "_err", estimate.error);
}

/* An array of values and one of errors for each observable in the set. */
static void put_columns(struct json *json, const struct row *rows, size_t n, unsigned set)
{
    for (int id = 0; id < OBS_COUNT; id++) {
        for (int is_error = 0; is_error < 2 && (set & OBS_BIT(id)); is_error++) {
            open_with(json, observable_names[id], is_error ? "_err" : "", '[');
            for (size_t i = 0; i < n; i++)
                put_number(json, NULL, is_error ? rows[i].of[id].error : rows[i].of[id].value);
            close_with(json, ']');
        }
    }
}

static void put_curve(struct json *json, const struct curve *curve)
{
    double range = curve->beta_high - curve->beta_low;
    size_t steps = (size_t)fmin(FEWEST_CURVE_STEPS + 4 * range / curve->scale, MOST_CURVE_STEPS);
    struct row *rows = allocate(steps + 1, sizeof *rows);
    struct curve_point *point = allocate(1, sizeof *point);
    unsigned defined = 0;
    open_with(json, NULL, "", '{');
    put_whole(json, "L", (uint64_t)curve->side);
    open_with(json, "beta", "", '[');
    for (size_t i = 0; i <= steps; i++) {
        double beta = curve->beta_low + range * (double)i / (double)steps;
        put_number(json, NULL, beta);
        curve_evaluate(curve, beta, point);
        for (int id = 0; id < OBS_COUNT; id++) {
            rows[i].of[id] = curve_point_estimate(point, id);
            defined |= isnan(rows[i].of[id].value) ? 0 : OBS_BIT(id);
        }
    }
    close_with(json, ']');
    put_columns(json, rows, steps + 1, defined & curve->rows[0]->observables);
    close_with(json, '}');
    free(point);
    free(rows);
}

static void put_landmarks(struct json *json, const char *name, const struct landmarks *list)
{
    open_with(json, name, "", '[');
    for (const struct landmark *mark = list->of; mark && mark < list->of + list->count; mark++) {
        open_with(json, NULL, "", '{');
        put_text(json, "observable", observable_names[mark->observable]);
        put_whole(json, mark->larger_side ? "L_small" : "L", (uint64_t)mark->side);
        if (mark->larger_side)
            put_whole(json, "L_large", (uint64_t)mark->larger_side);
        put_estimate(json, "beta", mark->beta);
        put_estimate(json, "value", mark->value);
        close_with(json, '}');
    }
    close_with(json, ']');
}

static void put_fits(struct json *json, const struct critical *critical)
{
    open_with(json, "sizes", "", '[');
    for (size_t i = 0; i < critical->n_sizes; i++)
        if (!critical->sizes[i].why_left_out)
            put_whole(json, NULL, (uint64_t)critical->sizes[i].side);
    close_with(json, ']');
    open_with(json, "fits", "", '{');
    for (int id = 0; id < CRITICAL_COUNT; id++) {
        const struct critical_number *number = &critical->fit.of[id];
        open_with(json, critical_names[id], "", '{');
        put_number(json, "statistical_err", number->statistical);
        put_number(json, "corrections_err", number->correction);
        put_number(json, "chi2", number->freedom ? number->chi2 : NAN);
        put_whole(json, "dof", number->freedom);
        put_number(json, "p", number->chance);
        close_with(json, '}');
    }
    close_with(json, '}');
}

static void put_results(struct json *json, const struct critical_fit *fit)
{
    for (int id = 0; id < CRITICAL_COUNT; id++)
        put_estimate(json, critical_names[id], fit->of[id].estimate);
    put_estimate(json, "T_c", estimate_reciprocal(fit->of[CRITICAL_BETA].estimate));
    put_estimate(json, "critical_value", fit->crossing_value);
}

static void put_drift(struct json *json, const struct critical *critical)
{
    open_with(json, "drift", "", '[');
    for (size_t i = 0; i < critical->n_drift_steps; i++) {
        open_with(json, NULL, "", '{');
        put_whole(json, "L_small", (uint64_t)critical->drift[i].side);
        put_whole(json, "L_large", (uint64_t)critical->drift[i].larger_side);
        put_results(json, &critical->drift[i].fit);
        close_with(json, '}');
    }
    close_with(json, ']');
}

static void put_exclusion(struct json *json, int side, double T, const char *why)
{
    if (!why)
        return;
    open_with(json, NULL, "", '{');
    put_whole(json, "L", (uint64_t)side);
    put_number(json, "T", T);
    put_text(json, "why", why);
    close_with(json, '}');
}

static void put_critical(struct json *json, const struct analysis *analysis)
{
    const struct critical *critical = &analysis->critical;
    const struct table *table = &analysis->table;
    put_text(json, "refusal", critical->refusal);
    const char *kind = critical->crossover ? "effective" : "asymptotic";
    put_text(json, "exponents", critical->refusal ? NULL : kind);
    put_text(json, "crossover", critical->crossover);
    put_results(json, &critical->fit);
    put_text(json, "crossing_observable", observable_names[critical->transition.crossing]);
    put_text(json, "susceptibility_observable",
             observable_names[critical->transition.susceptibility]);
    put_number(json, "omega", critical->transition.omega);
    put_fits(json, critical);
    put_drift(json, critical);
    open_with(json, "left_out", "", '[');
    for (const struct row *row = table->rows; row < table->rows + table->n_rows; row++)
        put_exclusion(json, row->point.side, row->point.T, analysis_exclusion(row));
    for (size_t i = 0; i < critical->n_sizes; i++)
        put_exclusion(json, critical->sizes[i].side, NAN, critical->sizes[i].why_left_out);
    close_with(json, ']');
    put_landmarks(json, "crossings", &critical->crossings);
    put_landmarks(json, "peaks", &critical->peaks);
    open_with(json, "curves", "", '[');
    for (size_t c = 0; c < analysis->curves.count; c++)
        put_curve(json, &analysis->curves.of[c]);
    close_with(json, ']');
}

static void put_quench(struct json *json, const struct row *rows, size_t n_times)
{
    open_with(json, NULL, "", '{');
    put_whole(json, "L", (uint64_t)rows->point.side);
    put_number(json, "T", rows->point.T);
    put_number(json, "h", rows->point.h);
    put_whole(json, "chains", rows->point.n_chains);
    put_estimate(json, "growth_exponent", rows->growth);
    open_with(json, "sweep", "", '[');
    for (size_t t = 0; t < n_times; t++)
        put_whole(json, NULL, rows[t].sweep);
    close_with(json, ']');
    put_columns(json, rows, n_times,
                OBS_BIT(OBS_E) | OBS_BIT(OBS_M) | OBS_BIT(OBS_ABS_M) | OBS_BIT(OBS_DOMAIN_LENGTH));
    for (int is_error = 0; is_error < 2; is_error++) {
        open_with(json, "correlation", is_error ? "_err" : "", '[');
        for (size_t t = 0; t < n_times; t++) {
            open_with(json, NULL, "", '[');
            for (int r = 0; r <= rows->point.side / 2; r++)
                put_number(json, NULL,
                           is_error ? rows[t].correlation[r].error : rows[t].correlation[r].value);
            close_with(json, ']');
        }
        close_with(json, ']');
    }
    close_with(json, '}');
}

void analysis_print_json(const struct analysis *analysis)
{
    const struct table *table = &analysis->table;
    struct json json = {.is_empty = true};
    open_with(&json, NULL, "", '{');
    if (table->is_quench) {
        open_with(&json, "quenches", "", '[');
        for (size_t r = 0, n_times; r < table->n_rows; r += n_times) {
            n_times = analysis_point_rows(table, &table->rows[r]);
            if (table->rows[r].correlation)
                put_quench(&json, &table->rows[r], n_times);
        }
        close_with(&json, ']');
    } else {
        put_critical(&json, analysis);
    }
    close_with(&json, '}');
    putchar('\n');
}
