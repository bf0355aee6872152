/* Results on their way to stdout: aligned columns for people, or CSV. */
#ifndef ISING_STATS_SHEET_H
#define ISING_STATS_SHEET_H

#include "stats/observables.h"

struct cell {
    char text[64];
};

/* "0.22165(12)": two digits of the error, in units of the last digits shown. Without an error, the
 * value alone; without a value, "-". */
struct cell estimate_text(struct estimate estimate);

/* Starts as zeros but for is_csv. The first line is the header. In CSV, cells hold no commas. */
struct sheet {
    bool is_csv;
    size_t n_columns, n_cells;
    char **cells;
};

__attribute__((format(printf, 2, 3))) void sheet_cell(struct sheet *sheet, const char *format, ...);
/* With `digits` significant digits, or in CSV with all of them. Undefined is "-", or "nan". */
void sheet_number(struct sheet *sheet, double value, int digits);
/* One cell, or two in CSV. */
void sheet_estimate(struct sheet *sheet, struct estimate estimate);
void sheet_estimate_header(struct sheet *sheet, const char *name);
/* The whole first line, from names with spaces between them. */
void sheet_header(struct sheet *sheet, const char *names);
void sheet_end_line(struct sheet *sheet);
/* Prints what is not yet printed, and frees it. */
void sheet_finish(struct sheet *sheet);

#endif
