#include "stats/analysis.h"
#include "stats/sheet.h"

#include <math.h>
#include <stdio.h>

static void print_ranges(const struct curves *curves)
{
    struct sheet sheet = {0};
    sheet_header(&sheet, "L temperatures beta_from beta_to");
    for (const struct curve *curve = curves->of; curve < curves->of + curves->count; curve++) {
        sheet_cell(&sheet, "%d", curve->side);
        sheet_cell(&sheet, "%zu", curve->n_rows);
        sheet_cell(&sheet, "%.6f", curve->beta_low);
        sheet_cell(&sheet, "%.6f", curve->beta_high);
    }
    puts(curves->of->reweighting ? "Reweighted where the energy histograms overlap"
                                 : "Interpolated between the disorder averages");
    sheet_finish(&sheet);
}

static void print_landmarks(const char *title, const struct landmarks *list)
{
    if (!list->count)
        return;
    struct sheet sheet = {0};
    sheet_header(&sheet, "of L beta T value");
    for (const struct landmark *mark = list->of; mark < list->of + list->count; mark++) {
        sheet_cell(&sheet, "%s", observable_names[mark->observable]);
        sheet_cell(&sheet, mark->larger_side ? "%d and %d" : "%d", mark->side, mark->larger_side);
        sheet_estimate(&sheet, mark->beta);
        sheet_estimate(&sheet, estimate_reciprocal(mark->beta));
        sheet_estimate(&sheet, mark->value);
    }
    printf("\n%s\n", title);
    sheet_finish(&sheet);
}

static void print_drift(const struct critical *critical)
{
    struct sheet sheet = {0};
    sheet_header(&sheet, "L beta nu gamma_over_nu beta_over_nu");
    for (size_t i = 0; i < critical->n_drift_steps; i++) {
        const struct drift_step *step = &critical->drift[i];
        sheet_cell(&sheet, "%d and %d", step->side, step->larger_side);
        for (int id = 0; id < CRITICAL_COUNT; id++)
            sheet_estimate(&sheet, step->fit.of[id].estimate);
    }
    printf("\nDrift of the effective exponents, from two sizes where their %s crosses\n",
           observable_names[critical->transition.crossing]);
    sheet_finish(&sheet);
}

static void print_fits(const struct critical *critical)
{
    const char *kind = critical->crossover ? "effective " : "";
    if (critical->crossover)
        printf("\nEffective values of the sizes L =");
    else
        printf("\nFits with corrections to scaling (omega = %g) over L =",
               critical->transition.omega);
    const struct size_note *end = critical->sizes + critical->n_sizes;
    for (const struct size_note *size = critical->sizes; size < end; size++)
        if (!size->why_left_out)
            printf(" %d", size->side);
    putchar('\n');
    for (const struct size_note *size = critical->sizes; size < end; size++)
        if (size->why_left_out)
            printf("L = %d is left out: %s\n", size->side, size->why_left_out);

    struct sheet sheet = {0};
    sheet_header(&sheet, "of estimate statistical corrections chi2/dof p");
    for (int id = 0; id < CRITICAL_COUNT; id++) {
        const struct critical_number *number = &critical->fit.of[id];
        sheet_cell(&sheet, "%s%s", kind, critical_names[id]);
        sheet_estimate(&sheet, number->estimate);
        sheet_number(&sheet, number->statistical, 2);
        sheet_number(&sheet, number->correction, 2);
        sheet_cell(&sheet, number->freedom ? "%.2f/%zu" : "-", number->chi2, number->freedom);
        sheet_number(&sheet, number->chance, 2);
    }
    sheet_finish(&sheet);
    struct estimate beta = critical->fit.of[CRITICAL_BETA].estimate;
    printf("\n%sbeta_c = %s, T_c = %s, where %s %s %s\n", kind, estimate_text(beta).text,
           estimate_text(estimate_reciprocal(beta)).text,
           observable_names[critical->transition.crossing],
           critical->crossover ? "is about" : "tends to",
           estimate_text(critical->fit.crossing_value).text);
    if (critical->crossover)
        printf("Infinite L may lie far outside these errors, since %s.\n", critical->crossover);
}

static void print_quenches(const struct table *table)
{
    struct sheet sheet = {0};
    sheet_header(&sheet, "point chains last_sweep domain_length growth_exponent");
    for (const struct row *row = table->rows; row < table->rows + table->n_rows; row++) {
        row += analysis_point_rows(table, row) - 1;
        sheet_cell(&sheet, "%s", point_name(&row->point).text);
        sheet_cell(&sheet, "%zu", row->point.n_chains);
        sheet_cell(&sheet, "%llu", (unsigned long long)row->sweep);
        sheet_estimate(&sheet, row->of[OBS_DOMAIN_LENGTH]);
        sheet_estimate(&sheet, row->growth);
    }
    puts("Domain growth, length ~ t^exponent, fitted from t = 10 for lengths from 3 to L/8");
    sheet_finish(&sheet);
}

void analysis_print_text(const struct analysis *analysis)
{
    if (analysis->table.is_quench)
        print_quenches(&analysis->table);
    if (!analysis->curves.count)
        return;
    print_ranges(&analysis->curves);
    print_landmarks("Peaks", &analysis->critical.peaks);
    print_landmarks("Crossings", &analysis->critical.crossings);
    if (analysis->critical.crossover)
        print_drift(&analysis->critical);
    if (!analysis->critical.refusal)
        print_fits(&analysis->critical);
}
