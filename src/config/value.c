#include "config/value.h"

#include "config/ini.h"
#include "fail.h"
#include "number.h"
#include "observables/table.h"
#include "text.h"

#include <gsl/gsl_sort_double.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define BLANKS " \t"
#define RANGE_DIGITS 12

void *config_keep(struct config *config, void *memory)
{
    config->kept = (void **)reallocate((void *)config->kept, config->n_kept + 1, sizeof memory);
    return config->kept[config->n_kept++] = memory;
}

int key_word(const struct key *key, const char *text)
{
    for (int i = 0; i < MAX_WORDS; i++)
        if (key->words[i] && strcasecmp(text, key->words[i]) == 0)
            return i;
    return -1;
}

static unsigned series_asked_by(const char *word)
{
    unsigned set = 0;
    for (int series = 0; series < SERIES_COUNT; series++)
        if (observables[series].option && strcasecmp(word, observables[series].option) == 0)
            set |= SERIES_BIT(series);
    return set;
}

char *options_text(unsigned series, const char *separator)
{
    char *text = NULL;
    for (int i = 0; i < SERIES_COUNT; i++) {
        const char *option = observables[i].option;
        if (series & SERIES_BIT(i) && option) {
            text_append(&text, "%s%s", text ? separator : "", option);
            series &= ~series_asked_by(option);
        }
    }
    return text ? text : text_format("none");
}

static bool refuse_word(const struct key *key, const char *text, struct error *error)
{
    char *choices = NULL, *options = options_text(~0U, ", ");
    for (size_t i = 0; i < MAX_WORDS; i++)
        if (key->words[i])
            text_append(&choices, "%s%s", choices ? ", " : "", key->words[i]);
    if (key->takes_options)
        text_append(&choices, ", %s", options);
    error_set(error, "\"%.60s\" is not one of: %s", text, choices);
    free(options);
    free(choices);
    return false;
}

static bool parse_options(const struct key *key, char *text, unsigned *set, struct error *error)
{
    *set = 0;
    size_t n_words = 0;
    bool has_none = false;
    for (char *word; (word = strtok_r(text, BLANKS ",", &text)); n_words++) {
        if (strcasecmp(word, "none") == 0)
            has_none = true;
        else if (!series_asked_by(word))
            return refuse_word(key, word, error);
        if (*set & series_asked_by(word))
            return error_set(error, "%s is repeated in the list", word);
        *set |= series_asked_by(word);
    }
    return (has_none ? n_words == 1 : n_words > 0) ||
           error_set(error, "give either none or a list of the others");
}

static bool parse_number(const struct key *key, const char *text, double *number,
                         struct error *error)
{
    if (key->max_whole) {
        uint64_t whole = 0;
        bool accepted = number_parse_whole(text, key->min_whole, key->max_whole, &whole, error);
        *number = (double)whole;
        return accepted;
    }
    if (!number_parse_real(text, number, error))
        return false;
    if (*number < key->min_real || *number > key->max_real)
        return error_set(error, "%.60s is out of range; it must be from %g to %g", text,
                         key->min_real, key->max_real);
    return true;
}

static bool list_reserve(struct values *list, uint64_t more, struct error *error)
{
    if (more > MAX_LIST_VALUES - list->count)
        return error_set(error, "a list holds at most %d values", MAX_LIST_VALUES);
    list->of = reallocate(list->of, list->count + more, sizeof *list->of);
    return true;
}

/* Rounded, so that 4.4:4.6:3 gives the very 4.5 that a typed list would. */
static double range_point(double first, double last, uint64_t i, uint64_t count)
{
    if (i == 0 || i == count - 1)
        return i ? last : first;
    long double exact = first + ((long double)last - first) * i / (count - 1);
    double scale = fmax(fabs(first), fabs(last));
    if (first * last < 0 && fabsl(exact) < scale * pow(10, -RANGE_DIGITS))
        return 0;
    struct number_text rounded;
    snprintf(rounded.text, sizeof rounded.text, "%.*Lg", RANGE_DIGITS, exact);
    return strtod(rounded.text, NULL);
}

static bool append_range(const struct key *key, char *text, struct values *list,
                         struct error *error)
{
    const char *first_text = strsep(&text, ":"), *last_text = strsep(&text, ":");
    if (!text || strchr(text, ':'))
        return error_set(error, "a range is first:last:count, with a point for decimals");
    double first = 0, last = 0;
    uint64_t count = 0;
    if (!parse_number(key, first_text, &first, error) ||
        !parse_number(key, last_text, &last, error))
        return false;
    if (!number_parse_whole(text, first == last ? 1 : 2, MAX_LIST_VALUES, &count, error))
        return error_prefix(error, "a range is first:last:count, and its count of ");
    if (!list_reserve(list, count, error))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        double point = range_point(first, last, i, count);
        if (key->max_whole && point != floor(point))
            return error_set(error, "the range first:last:count gives %g, not a whole number",
                             point);
        if (fpclassify(point) == FP_SUBNORMAL)
            return error_set(error, "the range gives %g, too small for double precision", point);
        list->of[list->count++] = point;
    }
    return true;
}

static bool append_item(const struct key *key, char *item, struct values *list, struct error *error)
{
    if (strchr(item, ':'))
        return append_range(key, item, list, error);
    return list_reserve(list, 1, error) && parse_number(key, item, &list->of[list->count++], error);
}

/* Whether a word with no blanks, such as "4,5", reads as one number as well as two. */
static bool has_decimal_comma(const char *word)
{
    const char *comma = word + (*word == '-' || *word == '+');
    comma += strspn(comma, DIGITS);
    if (*comma != ',' || !strspn(comma + 1, DIGITS))
        return false;
    const char *after = comma + 1 + strspn(comma + 1, DIGITS);
    bool leading_zero = comma[1] == '0' && after > comma + 2;
    const char *next_comma = strchr(after, ',');
    return leading_zero || (*after != '.' && !(next_comma && next_comma[1]));
}

/* Removes the brackets of "[4.4, 4.5]" and the blanks of "4.4 : 4.6 : 3". */
static char *tidy_list(char *text)
{
    size_t length = strlen(text);
    if (text[0] == '[' && text[length - 1] == ']') {
        text[length - 1] = '\0';
        text++;
    }
    char *out = text;
    for (const char *at = text; *at;) {
        size_t blanks = strspn(at, BLANKS);
        if (!blanks)
            *out++ = *at++;
        else if (at[blanks] != ':' && !(out > text && out[-1] == ':'))
            *out++ = ' ';
        at += blanks;
    }
    *out = '\0';
    return text;
}

static bool parse_list(const struct key *key, char *text, struct values *list, struct error *error)
{
    char *rest = NULL;
    bool after_comma = true;
    for (char *word = strtok_r(tidy_list(text), " ", &rest); word;
         word = strtok_r(NULL, " ", &rest)) {
        if (!key->max_whole && has_decimal_comma(word))
            return error_set(error,
                             "\"%.60s\" is ambiguous; write a point for a decimal comma, or a "
                             "space between the values of a list",
                             word);
        while (word) {
            char *item = strsep(&word, ",");
            if (*item && !append_item(key, item, list, error))
                return false;
            if (!*item && word && after_comma)
                return error_set(error, "a value is missing before a comma");
            after_comma = word || !*item;
        }
    }
    return true;
}

static bool check_list(struct values values, struct error *error)
{
    if (!values.of)
        return error_set(error, "the list is empty");
    double *sorted = allocate(values.count, sizeof *sorted);
    memcpy(sorted, values.of, values.count * sizeof *sorted);
    gsl_sort(sorted, 1, values.count);
    bool distinct = true;
    for (size_t i = 1; i < values.count && distinct; i++)
        if (sorted[i] == sorted[i - 1])
            distinct =
                error_set(error, "%s is repeated in the list", number_format(sorted[i]).text);
    free(sorted);
    return distinct;
}

static bool take_list(struct config *config, void *record, const struct key *key, char *text,
                      struct error *error)
{
    struct values list = {0};
    bool accepted = parse_list(key, text, &list, error) && check_list(list, error);
    FIELD(struct values, record, key->offset) = list;
    config_keep(config, list.of);
    if (!accepted || !key->reciprocal)
        return accepted;
    struct values others = {list.count, config_keep(config, allocate(list.count, sizeof(double)))};
    FIELD(struct values, record, key_labelled(key->reciprocal)->offset) = others;
    for (size_t i = 0; i < list.count; i++) {
        others.of[i] = list.of[i] ? 1 / list.of[i] : INFINITY;
        if (list.of[i] && others.of[i] > key->max_real)
            return error_set(error, "%g is too small; write 0", list.of[i]);
    }
    return check_list(others, error) ||
           error_prefix(error, "two values are so close that their reciprocal ");
}

/* No shell stands between a config and its paths, so "~/" would make a folder of that name. */
static char *expand_home(const char *path)
{
    const char *home = getenv("HOME");
    if (home && strncmp(path, "~/", 2) == 0)
        return text_format("%s%s", home, path + 1);
    return text_format("%s", path);
}

bool value_parse(struct config *config, void *record, const struct key *key, const char *text,
                 struct error *error)
{
    char *plain = text_trim(config_keep(config, text_format("%s", text)));
    void *field = (char *)record + key->offset;
    int word = key_word(key, plain);
    if (!*plain)
        return error_set(error, "the value is missing");
    if (key->path)
        FIELD(char *, record, key->path) = word < 0 ? config_keep(config, expand_home(text)) : NULL;
    switch (key->kind) {
    case KIND_WHOLE:
        *(uint64_t *)field = key->automatic;
        return word >= 0 || number_parse_whole(plain, key->min_whole, key->max_whole, field, error);
    case KIND_REAL:
        return parse_number(key, plain, field, error);
    case KIND_LIST:
        return take_list(config, record, key, plain, error);
    case KIND_WORD:
        if (key->takes_options)
            return parse_options(key, plain, field, error);
        *(int *)field = word;
        return word >= 0 || key->path || refuse_word(key, plain, error);
    default:
        return true;
    }
}

static char *list_text(struct values list)
{
    char *text = allocate(list.count, sizeof(struct number_text));
    char *out = text;
    for (size_t i = 0; i < list.count; i++)
        out = stpcpy(stpcpy(out, i ? " " : ""), number_format(list.of[i]).text);
    return text;
}

char *value_text(const void *record, const struct key *key)
{
    const void *field = (const char *)record + key->offset;
    if (key->path && FIELD(char *, record, key->path))
        return ini_quote(FIELD(char *, record, key->path));
    if (key->takes_options)
        return options_text(*(const unsigned *)field, " ");
    if (key->kind == KIND_LIST)
        return list_text(*(const struct values *)field);
    if (key->kind == KIND_REAL)
        return text_format("%s", number_format(*(const double *)field).text);
    if (key->kind == KIND_WORD)
        return text_format("%s", key->words[*(const unsigned *)field]);
    if (key->words[0] && *(const uint64_t *)field == key->automatic)
        return text_format("%s", key->words[0]);
    return text_format("%" PRIu64, *(const uint64_t *)field);
}
