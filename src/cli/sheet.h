/* Results on their way to stdout, as named values: aligned columns for people, CSV or JSON. All
 * names and texts are the program's own, and need no escaping. */
#ifndef ISING_CLI_SHEET_H
#define ISING_CLI_SHEET_H

#include "stats/observables.h"

/* Starts as zeros but for the first two fields. The names of the first line make the header. */
struct sheet {
    enum sheet_format { SHEET_TEXT, SHEET_CSV, SHEET_JSON } format;
    bool is_blank; /* the one line is only there for its names */
    bool has_lines;
    size_t n_columns, n_texts;
    char **texts;
    int depth;        /* of open brackets in JSON */
    bool has_members; /* within the innermost */
};

/* In JSON, a value without a name is an element of an array, and a text that is NULL is null. */
void sheet_text(struct sheet *sheet, const char *name, const char *text);
/* A number, or a text outside JSON. */
__attribute__((format(printf, 3, 4))) void sheet_printf(struct sheet *sheet, const char *name,
                                                        const char *format, ...);
#define sheet_count(sheet, name, count) \
    sheet_printf(sheet, name, "%llu", (unsigned long long)(count))
/* For people with `digits` significant digits, and else with all of them. */
void sheet_number(struct sheet *sheet, const char *name, double value, int digits);
/* For people one column, and else a second, NAME_err. */
void sheet_estimate(struct sheet *sheet, const char *name, struct estimate estimate);

/* For text and CSV. sheet_finish prints what is not yet printed, and frees it. */
void sheet_end_line(struct sheet *sheet);
void sheet_finish(struct sheet *sheet);
/* Takes over the lines of another, which began with has_lines. */
void sheet_append(struct sheet *sheet, struct sheet *lines);

/* For JSON: an object or array, whose name may have a suffix. */
void sheet_open(struct sheet *sheet, const char *name, const char *suffix, char bracket);
void sheet_close(struct sheet *sheet, char bracket);

#endif
