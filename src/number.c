#include "number.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* strtod alone would also take "nan", "inf", hexadecimal and leading blanks. */
static bool check_decimal(const char *text, struct error *error)
{
    char *end = NULL;
    (void)strtod(text, &end);
    if (end != text && !*end && !text[strspn(text, DIGITS "+-.eE")])
        return true;
    const char *advice = "";
    if (strchr(text, ','))
        advice = "; write a point for decimals, and no thousands separators";
    else if (end != text && *end)
        advice = "; write one number, with no unit or separators";
    return error_set(error, "\"%.60s\" is not a finite decimal number%s", text, advice);
}

/* Half of Europe reads "10.000" as ten thousand. */
static bool may_be_grouped(const char *digits)
{
    size_t lead = strspn(digits, DIGITS);
    return lead >= 1 && lead <= 3 && digits[0] != '0' && digits[lead] == '.' &&
           strspn(digits + lead + 1, DIGITS) == 3 && !digits[lead + 4];
}

enum wholeness { WHOLE, FRACTIONAL, TOO_LARGE };

/* Digit by digit, since a double holds only 53 of a seed's 64 bits. */
static enum wholeness read_whole(const char *digits, uint64_t *value)
{
    size_t length = strcspn(digits, "eE");
    double exponent = digits[length] ? strtod(digits + length + 1, NULL) : 0;
    double places = (double)strspn(digits, DIGITS) + exponent; /* still to come before the point */
    *value = 0;
    for (size_t i = 0; i < length || (places > 0 && *value); i++) {
        if (i < length && digits[i] == '.')
            continue;
        unsigned digit = i < length ? (unsigned)(digits[i] - '0') : 0;
        if (places <= 0 && digit)
            return FRACTIONAL;
        if (places > 0 && (__builtin_mul_overflow(*value, 10U, value) ||
                           __builtin_add_overflow(*value, digit, value)))
            return TOO_LARGE;
        places--;
    }
    return WHOLE;
}

bool number_parse_whole(const char *text, uint64_t min, uint64_t max, uint64_t *value,
                        struct error *error)
{
    if (!check_decimal(text, error))
        return false;
    bool negative = text[0] == '-';
    const char *digits = text + (negative || text[0] == '+');
    if (may_be_grouped(digits))
        return error_set(
            error, "%s is ambiguous: the point may separate thousands; write it without", text);
    enum wholeness found = read_whole(digits, value);
    if (found == FRACTIONAL)
        return error_set(error, "%.60s is not a whole number", text);
    if (found == TOO_LARGE || (negative && *value) || *value < min || *value > max)
        return error_set(error, "%.60s is out of range; it must be from %" PRIu64 " to %" PRIu64,
                         text, min, max);
    return true;
}

bool number_parse_real(const char *text, double *value, struct error *error)
{
    if (!check_decimal(text, error))
        return false;
    errno = 0;
    *value = strtod(text, NULL);
    if (errno == ERANGE)
        return error_set(error, "%.60s is out of range for double precision", text);
    if (*value == 0)
        *value = 0; /* drops the sign of -0, which would hash differently */
    return true;
}

struct number_text number_format(double value)
{
    struct number_text number;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(number.text, sizeof number.text, "%.*g", digits, value);
        if (strtod(number.text, NULL) == value)
            break;
    }
    return number;
}
