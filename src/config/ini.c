/* iniparser reads the sections and keys, but no value: it fails on a line over 1022 bytes, ends a
 * value at a doubled quote, drops what follows that, and reads a backslash by its version. Nor does
 * it keep line numbers or repeated keys. So it is given each `key = value` as `<TAG>line key =
 * offset`, where the value lies at that offset in the text. */
#include "config/ini.h"

#include "fail.h"
#include "text.h"

#include <ctype.h>
#include <errno.h>
#include <iniparser.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define BLANKS " \t"
#define COMMENT_MARKS "#;"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_STATEMENTS 20000 /* iniparser's time grows with the square of their number */
#define MAX_NAME_BYTES 200
#define TAG '\x01' /* never in a name, which holds no control characters */

/* A copy, for free(), with lines that end in '\n', less what editors and web pages add unseen. */
static char *normalised(const char *text)
{
    static const char *const swaps[][2] = {
        {"\r\n", "\n"},        {"\r", "\n"},
        {BYTE_ORDER_MARK, ""}, {"\xe2\x80\x8b", ""}, /* zero-width space */
        {"\xc2\xa0", " "},                           /* no-break space */
        {"\f", " "},
    };
    char *copy = allocate(strlen(text) + 1, 1);
    for (char *out = copy; *text;) {
        size_t i = 0, n_swaps = sizeof swaps / sizeof swaps[0];
        while (i < n_swaps && strncmp(text, swaps[i][0], strlen(swaps[i][0])) != 0)
            i++;
        if (i < n_swaps) {
            out = stpcpy(out, swaps[i][1]);
            text += strlen(swaps[i][0]);
        } else {
            *out++ = *text++;
        }
    }
    return copy;
}

static bool check_printable(const char *text, struct error *error)
{
    for (; *text; text++)
        if (iscntrl((unsigned char)*text) && *text != '\t')
            return error_set(error, "found the control character 0x%02x; remove it", *text);
    return true;
}

/* Cuts the next line off *rest. A final backslash continues a value, but never a comment, and never
 * into a line that is a heading or a key itself. */
static char *next_line(char **rest, int *lines_read)
{
    char *line = *rest;
    for (char *piece = line;;) {
        char *end = piece + strcspn(piece, "\n");
        char *last = end;
        while (last > piece && strchr(BLANKS, last[-1]))
            last--;
        ++*lines_read;
        if (!*end || last == piece || last[-1] != '\\' ||
            piece + strcspn(piece, COMMENT_MARKS "\n") != end ||
            strspn(end + 1 + strcspn(end + 1, "=[\n" COMMENT_MARKS), "=[")) {
            *rest = *end ? end + 1 : NULL;
            *end = '\0';
            return text_trim(line);
        }
        last[-1] = *end = ' ';
        piece = end + 1;
    }
}

static bool feed_line(FILE *feed, const char *text, char *line, int number, struct error *error)
{
    if (*line == '[') {
        line[strcspn(line, COMMENT_MARKS)] = '\0'; /* iniparser allows none after a heading */
        size_t length = strlen(text_trim(line));
        if (length < 3 || length > MAX_NAME_BYTES || strchr(line, ']') != line + length - 1)
            return error_set(
                error, "\"%.60s\" is not a heading; write [section] on a line of its own", line);
        fprintf(feed, "%s\n", line);
    } else {
        char *sign = line + strcspn(line, "=" COMMENT_MARKS);
        if (*sign != '=' || sign - line > MAX_NAME_BYTES)
            return error_set(
                error, "cannot read \"%.60s\"; write key = value, or ; before a comment", line);
        *sign = '\0';
        fprintf(feed, "%c%d %s = %td\n", TAG, number, line, text_trim(sign + 1) - text);
    }
    return check_printable(text_trim(line), error);
}

static bool feed_lines(FILE *feed, char *text, const char *name, struct error *error)
{
    int lines_read = 0, statements = 0;
    for (char *rest = text; rest;) {
        int number = lines_read + 1;
        char *line = next_line(&rest, &lines_read);
        if (!*line || strchr(COMMENT_MARKS, *line))
            continue;
        if (++statements > MAX_STATEMENTS)
            return error_set(error, "%s: a config holds at most %d keys and headings", name,
                             MAX_STATEMENTS);
        if (!feed_line(feed, text, line, number, error))
            return error_prefix(error, "%s:%d: ", name, number);
    }
    return true;
}

/* iniparser 4.1 reads only from a path, so it is given that of a file in memory. */
static dictionary *parse(char *text, const char *name, struct error *error)
{
    int descriptor = memfd_create("config", MFD_CLOEXEC);
    FILE *feed = fdopen(descriptor, "w");
    char *path = text_format("/proc/self/fd/%d", descriptor);
    dictionary *entries = NULL;
    if (!feed || feed_lines(feed, text, name, error)) {
        entries = feed && fflush(feed) == 0 && !ferror(feed) ? iniparser_load(path) : NULL;
        if (!entries)
            error_set(error, "cannot pass %s to iniparser through %s: %s", name, path,
                      strerror(errno));
    }
    if (feed)
        fclose(feed);
    free(path);
    return entries;
}

bool ini_read(const char *text, const char *name, ini_visitor *visit, void *context,
              struct error *error)
{
    char *lines = normalised(text);
    dictionary *entries = parse(lines, name, error);
    bool accepted = entries != NULL;
    /* Entries are named "section:key", and stand in the order in which they were read. */
    for (size_t i = 0; accepted && i < (size_t)entries->n; i++) {
        char *tag = strchr(entries->key[i], TAG), *key = NULL;
        if (!tag)
            continue;
        tag[-1] = '\0';
        int line = (int)strtol(tag + 1, &key, 10);
        const char *written = lines + strtoul(entries->val[i], NULL, 10);
        accepted = visit(&(struct ini_entry){entries->key[i], text_trim(key), written, line},
                         context, error);
    }
    iniparser_freedict(entries);
    free(lines);
    return accepted;
}

/* The '=' that ends the name: the first, unless that is the one in "L=64.T=4.5". */
static char *assignment_sign(char *text)
{
    char *first = strchr(text, '=');
    if (!first || memchr(text, '.', (size_t)(first - text)))
        return first;
    char *second = strchr(first + 1, '=');
    return second && memchr(first, '.', (size_t)(second - first)) ? second : first;
}

bool ini_read_assignment(const char *argument, ini_visitor *visit, void *context,
                         struct error *error)
{
    char *text = normalised(argument), *sign = assignment_sign(text);
    /* $(seq ...) and $(cat ...) give a list with a value per line. */
    for (char *at = strchr(text, '\n'); at; at = strchr(at, '\n'))
        *at = ' ';
    bool accepted = false;
    if (sign) {
        *sign = '\0';
        char *dot = strrchr(text, '.');
        if (dot)
            *dot = '\0';
        struct ini_entry entry = {dot ? text_trim(text) : "", text_trim(dot ? dot + 1 : text),
                                  text_trim(sign + 1), 0};
        accepted = visit(&entry, context, error);
    } else {
        error_set(error, "--set %.60s: write it as section.key=value", text);
    }
    free(text);
    return accepted;
}

bool ini_unquote(const char *written, char *value, const char **comment, struct error *error)
{
    char quote = *written, *out = value;
    if (quote != '"' && quote != '\'') {
        memcpy(value, written, strcspn(written, COMMENT_MARKS));
        *comment = written + strlen(text_trim(value));
        return check_printable(value, error);
    }
    const char *at = written + 1;
    for (; *at != quote || at[1] == quote; at += *at == quote ? 2 : 1) {
        if (!*at)
            return error_set(error, "the closing quote is missing");
        *out++ = *at;
    }
    at += 1 + strspn(at + 1, BLANKS);
    if (*at && !strchr(COMMENT_MARKS, *at))
        return error_set(error, "\"%.40s\" follows the closing quote; quote the whole value", at);
    *comment = "";
    return check_printable(value, error);
}

char *ini_quote(const char *value)
{
    char *quoted = allocate(2 * strlen(value) + 3, 1);
    char *out = quoted;
    *out++ = '"';
    for (; *value; value++) {
        if (*value == '"')
            *out++ = '"';
        *out++ = iscntrl((unsigned char)*value) && *value != '\t' ? (char)'?' : *value;
    }
    *out = '"';
    return quoted;
}

static bool check_is_text(const char *text, size_t length, struct error *error)
{
    if (strncmp(text, "\x89HDF", 4) == 0)
        return error_set(error,
                         "this is an HDF5 file, not a config; `ising summary` reads outputs");
    if (strlen(text) < length)
        return error_set(error, "this is not UTF-8 text (UTF-16, perhaps); save it as UTF-8");
    if (length > MAX_CONFIG_BYTES)
        return error_set(error, "a config holds at most %d bytes", MAX_CONFIG_BYTES);
    return true;
}

char *ini_load_text(const char *path, struct error *error)
{
    char *text = allocate(MAX_CONFIG_BYTES + 2, 1);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, MAX_CONFIG_BYTES + 1, file) : 0;
    bool usable = file && !ferror(file)
                      ? check_is_text(text, length, error)
                      : error_set(error, "cannot read the config: %s", strerror(errno));
    if (file)
        fclose(file);
    if (usable)
        return text;
    free(text);
    error_prefix(error, "%s: ", path);
    return NULL;
}
