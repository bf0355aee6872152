#include "text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 1, 0))) static char *formatted(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        fail("out of memory");
    return text;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = formatted(format, arguments);
    va_end(arguments);
    return text;
}

void text_append(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SCOPED char *tail = formatted(format, arguments);
    va_end(arguments);
    SCOPED char *head = *text;
    *text = text_format("%s%s", head ? head : "", tail);
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

const char *path_extension(const char *path)
{
    const char *name = basename(path);
    const char *dot = strrchr(name, '.');
    return dot && dot > name && isalpha((unsigned char)dot[1]) ? dot : name + strlen(name);
}

struct phrase phrase_bytes(double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1000;
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.3g %s", bytes, units[unit]);
    return phrase;
}

struct phrase phrase_count(uint64_t count, const char *noun)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 " %s%s", count, noun,
             count == 1 ? "" : "s");
    return phrase;
}
