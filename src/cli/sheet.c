#include "cli/sheet.h"

#include "fail.h"
#include "integers.h"
#include "number.h"
#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void insert(struct sheet *sheet, size_t place, char *text)
{
    if (!(sheet->n_texts & (sheet->n_texts - 1))) /* full at each power of two */
        sheet->texts = reallocate(sheet->texts, 2 * sheet->n_texts + 1, sizeof text);
    memmove(sheet->texts + place + 1, sheet->texts + place,
            (sheet->n_texts++ - place) * sizeof text);
    sheet->texts[place] = text;
}

static void put(struct sheet *sheet, const char *name, const char *suffix, const char *text)
{
    if (sheet->format == SHEET_JSON) {
        fputs(sheet->has_members ? "," : "", stdout);
        if (name)
            printf("\n%*s\"%s%s\": ", 2 * sheet->depth, "", name, suffix);
        fputs(text, stdout);
        sheet->has_members = true;
        return;
    }
    if (!sheet->has_lines)
        insert(sheet, sheet->n_columns++, text_format("%s%s", name, suffix));
    if (!sheet->is_blank)
        insert(sheet, sheet->n_texts, text_format("%s", text));
}

void sheet_text(struct sheet *sheet, const char *name, const char *text)
{
    bool has_quotes = text && sheet->format == SHEET_JSON;
    put(sheet, name, "", has_quotes ? "\"" : text ? text : "null");
    if (has_quotes)
        printf("%s\"", text);
}

void sheet_printf(struct sheet *sheet, const char *name, const char *format, ...)
{
    char text[2 * sizeof(struct point_name)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    put(sheet, name, "", text);
}

static struct number_text number_for(enum sheet_format format, double value, int digits)
{
    static const struct number_text undefined[] = {[SHEET_TEXT] = {"-"}, {"nan"}, {"null"}};
    if (isnan(value) || (format == SHEET_JSON && isinf(value)))
        return undefined[format];
    if (format != SHEET_TEXT && isfinite(value))
        return number_format(value);
    struct number_text number;
    bool is_whole = fabs(value) >= pow(10, digits - 1) && fabs(value) < 1e15;
    snprintf(number.text, sizeof number.text, is_whole ? "%.*f" : "%.*g", is_whole ? 0 : digits,
             value);
    return number;
}

void sheet_number(struct sheet *sheet, const char *name, double value, int digits)
{
    put(sheet, name, "", number_for(sheet->format, value, digits).text);
}

void sheet_estimate(struct sheet *sheet, const char *name, struct estimate estimate)
{
    if (sheet->format == SHEET_TEXT) {
        put(sheet, name, "", estimate_text(estimate).text);
    } else {
        sheet_number(sheet, name, estimate.value, 0);
        put(sheet, name, "_err", number_for(sheet->format, estimate.error, 0).text);
    }
}

void sheet_end_line(struct sheet *sheet)
{
    sheet->has_lines = true;
}

void sheet_append(struct sheet *sheet, struct sheet *lines)
{
    for (size_t i = 0; i < lines->n_texts; i++)
        insert(sheet, sheet->n_texts, lines->texts[i]);
    free(lines->texts);
    if (sheet->format == SHEET_CSV)
        sheet_finish(sheet); /* it need not wait for the widths */
}

void sheet_finish(struct sheet *sheet)
{
    size_t n = sheet->n_columns;
    SCOPED size_t *widths = allocate(n, sizeof *widths);
    for (size_t i = 0; sheet->format == SHEET_TEXT && i < sheet->n_texts; i++)
        widths[i % n] = greatest(widths[i % n], strlen(sheet->texts[i]));
    const char *separator = sheet->format == SHEET_TEXT ? "  " : ",";
    for (size_t i = 0; i < sheet->n_texts; i++) {
        printf("%*s%s", (int)widths[i % n], sheet->texts[i], (i + 1) % n ? separator : "\n");
        free(sheet->texts[i]);
    }
    free(sheet->texts);
    sheet->texts = NULL;
    sheet->n_texts = 0;
}

void sheet_open(struct sheet *sheet, const char *name, const char *suffix, char bracket)
{
    put(sheet, name, suffix, (char[]){bracket, 0});
    sheet->has_members = false;
    sheet->depth++;
}

void sheet_close(struct sheet *sheet, char bracket)
{
    sheet->has_members = true;
    sheet->depth--;
    if (bracket == '}')
        printf("\n%*s", 2 * sheet->depth, "");
    putchar(bracket);
}
