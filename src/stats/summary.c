#include "stats/summary.h"

#include "cli/cli.h"
#include "fail.h"
#include "number.h"
#include "stats/sheet.h"
#include "stats/table.h"

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* The columns that some row has a use for. */
struct columns {
    bool h, random_field, negative_bonds, samples, ladder, quench;
    unsigned observables;
};

static struct columns choose_columns(const struct table *table, bool is_csv)
{
    struct columns columns = {is_csv, is_csv, is_csv, .quench = table->is_quench,
                              .observables = BASIC_OBSERVABLES};
    bool has_field = false;
    for (const struct row *row = table->rows; row < table->rows + table->n_rows; row++) {
        has_field |= point_has_field(&row->point);
        columns.h |= row->point.h != 0;
        columns.random_field |= row->point.random_field != 0;
        columns.negative_bonds |= row->point.negative_bonds != 0;
        columns.samples |= point_has_disorder(&row->point);
        columns.ladder |= !isnan(row->round_trips);
        columns.observables |= row->observables;
    }
    if (!is_csv && !columns.h)
        columns.observables &= ~OBS_BIT(OBS_M);
    if (!is_csv && !has_field) /* like m, they describe only the branch that was visited */
        columns.observables &= ~(OBS_BIT(OBS_CHI_CONNECTED) | OBS_BIT(OBS_CHI_DISCONNECTED));
    if (!is_csv)
        columns.observables &= ~(OBS_BIT(OBS_Q) | OBS_BIT(OBS_ABS_Q));
    if (!is_csv && columns.quench)
        columns.observables &= ~(OBS_BIT(OBS_CHI) | OBS_BIT(OBS_C) | OBS_BIT(OBS_BINDER));
    return columns;
}

/* A line of the sheet: a row's, or the header. */
struct line {
    struct sheet *sheet;
    const struct row *row;
    bool is_header;
};

static void put_number(struct line line, const char *name, double value, int digits)
{
    if (line.is_header)
        sheet_cell(line.sheet, "%s", name);
    else
        sheet_number(line.sheet, value, digits);
}

static void put_count(struct line line, const char *name, uint64_t count)
{
    if (line.is_header)
        sheet_cell(line.sheet, "%s", name);
    else
        sheet_cell(line.sheet, "%" PRIu64, count);
}

static void put_estimate(struct line line, const char *name, struct estimate estimate)
{
    if (line.is_header)
        sheet_estimate_header(line.sheet, name);
    else
        sheet_estimate(line.sheet, estimate);
}

static void put_point(struct line line, const struct columns *columns)
{
    const struct point *point = &line.row->point;
    put_count(line, "L", (uint64_t)point->side);
    put_number(line, "T", point->T, 8);
    if (columns->h)
        put_number(line, "h", point->h, 8);
    if (columns->random_field)
        put_number(line, "random_field", point->random_field, 8);
    if (columns->negative_bonds)
        put_number(line, "negative_bonds", point->negative_bonds, 8);
    put_count(line, "chains", point->n_chains);
}

static void put_verdict(struct line line, const struct columns *columns)
{
    if (line.sheet->is_csv || !columns->quench) {
        put_number(line, "tau", line.row->tau_sweeps, 2);
        sheet_cell(line.sheet, "%s",
                   line.is_header ? "status" : status_kinds[line.row->status].name);
    }
}

static void put_observables(struct line line, const struct columns *columns)
{
    for (int id = 0; id < OBS_COUNT; id++) {
        struct estimate estimate = line.row->of[id];
        if (id == OBS_M && !line.sheet->is_csv && line.row->point.h == 0)
            estimate.value = NAN;
        if (columns->observables & OBS_BIT(id))
            put_estimate(line, observable_names[id], estimate);
    }
}

/* In CSV the columns that every run has come first; people read the verdict last. */
static void put_line(struct line line, const struct columns *columns)
{
    put_point(line, columns);
    if (line.sheet->is_csv) {
        put_verdict(line, columns);
        put_observables(line, columns);
    }
    if (columns->samples)
        put_count(line, "samples", line.row->point.n_samples);
    if (columns->quench)
        put_count(line, "sweep", line.row->sweep);
    if (!line.sheet->is_csv)
        put_observables(line, columns);
    if (columns->ladder) {
        put_number(line, "swap_rate", line.row->swap_rate, 2);
        put_number(line, "round_trips", line.row->round_trips, 3);
    }
    if (!line.sheet->is_csv)
        put_verdict(line, columns);
    sheet_end_line(line.sheet);
}

static void put_correlation(struct line line, const struct columns *columns, int distance)
{
    put_point(line, columns);
    put_count(line, "sweep", line.row->sweep);
    put_count(line, "r", (uint64_t)distance);
    put_estimate(line, "correlation",
                 line.is_header ? (struct estimate){0} : line.row->correlation[distance]);
    sheet_end_line(line.sheet);
}

static void print_notes(const struct table *table)
{
    bool seen[STATUS_COUNT] = {0}, has_lone_sample = false;
    for (const struct row *row = table->rows; row < table->rows + table->n_rows; row++) {
        seen[row->status] = true;
        has_lone_sample |= point_has_disorder(&row->point) && row->point.n_samples == 1;
    }
    fflush(stdout);
    for (int status = STATUS_OK + 1; status < STATUS_QUENCH; status++)
        if (seen[status])
            fprintf(stderr, "%s: %s\n", status_kinds[status].name, status_kinds[status].advice);
    for (const struct row *row = table->rows, *named = NULL; row < table->rows + table->n_rows;
         row++) {
        if (!row->spoilt_by || (named && named->spoilt_by == row->spoilt_by))
            continue;
        named = row;
        fprintf(stderr,
                "%s: other files are ok there; leave out %s, and any that was run like it\n",
                point_name(&row->point).text, row->spoilt_by);
    }
    if (has_lone_sample)
        fputs("With one disorder sample, the errors describe that sample alone; raise "
              "model.samples to average over the disorder.\n",
              stderr);
}

static void print_summary(struct pool_request request, bool is_csv, bool wants_correlation)
{
    struct pool *pool = pool_open(request);
    if (wants_correlation && !pool->is_quench)
        fail("--correlation needs a quench, and %s is none; set run.log_times", request.paths[0]);
    struct table table = table_compute(pool, false);
    struct columns columns = choose_columns(&table, is_csv);
    struct sheet sheet = {.is_csv = is_csv};
    static const struct row no_row;
    struct line header = {&sheet, &no_row, true};
    if (wants_correlation)
        put_correlation(header, &columns, 0);
    else
        put_line(header, &columns);
    for (const struct row *row = table.rows; row < table.rows + table.n_rows; row++) {
        struct line line = {&sheet, row, false};
        if (!wants_correlation)
            put_line(line, &columns);
        for (int r = 0; wants_correlation && row->correlation && r <= row->point.side / 2; r++)
            put_correlation(line, &columns, r);
    }
    sheet_finish(&sheet);
    if (!is_csv)
        print_notes(&table);
    table_free(&table);
    pool_close(pool);
}

void summary_print_closing(const char *const *paths, size_t n_paths)
{
    print_summary((struct pool_request){paths, n_paths, 0, false}, false, false);
}

int command_summary(int argc, char **argv)
{
    static const struct option options[] = {{"csv", no_argument, NULL, 'c'},
                                            {"discard", required_argument, NULL, 'd'},
                                            {"correlation", no_argument, NULL, 'r'},
                                            {0}};
    struct pool_request request = {.names_shards = true};
    bool is_csv = false, wants_correlation = false;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'c') {
            is_csv = true;
        } else if (option == 'r') {
            wants_correlation = true;
        } else if (option == 'd') {
            request.discard = option_whole("--discard", optarg, 0, ISING_MAX_SWEEPS);
        } else {
            fail("see ising summary --help");
        }
    }
    if (optind == argc)
        fail("summary needs a file: ising summary [--csv] FILE...");
    request.paths = (const char *const *)argv + optind;
    request.n_paths = (size_t)(argc - optind);
    print_summary(request, is_csv, wants_correlation);
    return EXIT_DONE;
}
