#include "stats/sheet.h"

#include "fail.h"
#include "number.h"
#include "text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cell estimate_text(struct estimate estimate)
{
    struct cell cell = {"-"};
    if (!isfinite(estimate.value))
        return cell;
    if (!(estimate.error > 1e-16 && estimate.error < 1e16 && fabs(estimate.value) < 1e16)) {
        snprintf(cell.text, sizeof cell.text, "%.6g", estimate.value);
        return cell;
    }
    int decimals = (int)fmax(0, 1 - floor(log10(estimate.error / 0.995)));
    double digits = estimate.error * pow(10, decimals);
    if (decimals == 1) /* 12.3(1.4) reads more easily than 12.3(14) */
        snprintf(cell.text, sizeof cell.text, "%.1f(%.1f)", estimate.value, estimate.error);
    else
        snprintf(cell.text, sizeof cell.text, "%.*f(%.0f)", decimals, estimate.value, digits);
    return cell;
}

void sheet_cell(struct sheet *sheet, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (sheet->is_csv) {
        printf("%s%s", sheet->n_cells++ ? "," : "", text);
        return;
    }
    if (!(sheet->n_cells & (sheet->n_cells - 1))) /* full at each power of two */
        sheet->cells = reallocate(sheet->cells, 2 * sheet->n_cells + 1, sizeof *sheet->cells);
    sheet->cells[sheet->n_cells++] = text_format("%s", text);
}

void sheet_number(struct sheet *sheet, double value, int digits)
{
    if (isnan(value))
        sheet_cell(sheet, sheet->is_csv ? "nan" : "-");
    else if (sheet->is_csv && isfinite(value))
        sheet_cell(sheet, "%s", number_format(value).text);
    else if (fabs(value) >= pow(10, digits - 1) && fabs(value) < 1e15)
        sheet_cell(sheet, "%.0f", value);
    else
        sheet_cell(sheet, "%.*g", digits, value);
}

void sheet_estimate(struct sheet *sheet, struct estimate estimate)
{
    if (sheet->is_csv) {
        sheet_number(sheet, estimate.value, 0);
        sheet_number(sheet, estimate.error, 0);
    } else {
        sheet_cell(sheet, "%s", estimate_text(estimate).text);
    }
}

void sheet_estimate_header(struct sheet *sheet, const char *name)
{
    sheet_cell(sheet, "%s", name);
    if (sheet->is_csv)
        sheet_cell(sheet, "%s_err", name);
}

void sheet_header(struct sheet *sheet, const char *names)
{
    for (; *names; names += strspn(names, " ")) {
        int length = (int)strcspn(names, " ");
        sheet_cell(sheet, "%.*s", length, names);
        names += length;
    }
    sheet_end_line(sheet);
}

void sheet_end_line(struct sheet *sheet)
{
    if (sheet->is_csv) {
        putchar('\n');
        sheet->n_cells = 0;
    } else if (!sheet->n_columns) {
        sheet->n_columns = sheet->n_cells;
    }
}

void sheet_finish(struct sheet *sheet)
{
    size_t n_columns = sheet->n_columns;
    if (!n_columns)
        return;
    int *widths = allocate(n_columns, sizeof *widths);
    for (size_t i = 0; i < sheet->n_cells; i++)
        if ((int)strlen(sheet->cells[i]) > widths[i % n_columns])
            widths[i % n_columns] = (int)strlen(sheet->cells[i]);
    for (size_t i = 0; i < sheet->n_cells; i++) {
        printf("%*s%s", widths[i % n_columns], sheet->cells[i], (i + 1) % n_columns ? "  " : "\n");
        free(sheet->cells[i]);
    }
    free(widths);
    free(sheet->cells);
}
