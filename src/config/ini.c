#include "config/ini.h"

#include "config/config.h"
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
#define MAX_VALUE_BYTES 700 /* with a name, within iniparser's longest line */
#define TAG '\x01'          /* never in a config, which holds no control characters */

/* One `key = value` line, cut up in place. iniparser sees its number in front of its key, so that
 * a repeated key survives and each entry can be traced to its line. */
struct statement {
    int line;
    char *key;
    char *written; /* the value with its quotes */
    char *comment; /* for free() */
    bool withheld; /* from iniparser, which cannot carry this value */
};

struct reading {
    FILE *feed;
    size_t count;
    struct statement *statements;
};

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/* A copy, for free(), in which lines end in '\n' and what editors and web pages add unseen is gone.
 */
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

/* The end of the quoted text that opens at `text`, in which a doubled quote stands for itself. */
static char *past_quotes(char *text)
{
    for (char *at = strchr(text + 1, *text); at; at = strchr(at + 2, *text))
        if (at[1] != *text)
            return at + 1;
    return NULL;
}

static char *unquoted(char *value)
{
    char quote = *value;
    if (!is_quote(quote))
        return value;
    char *out = value;
    for (const char *at = value + 1; at[1]; at++) {
        *out++ = *at;
        at += *at == quote;
    }
    *out = '\0';
    return value;
}

/* Takes what follows the '=' apart into value and comment. */
static bool cut_value(char *text, struct statement *statement, struct error *error)
{
    text = text_trim(text);
    statement->written = text;
    char *end = text + strcspn(text, COMMENT_MARKS);
    if (is_quote(*text)) {
        end = past_quotes(text);
        if (!end)
            return error_set(error, "%s: the closing quote is missing", statement->key);
        const char *rest = end + strspn(end, BLANKS);
        if (*rest && !strchr(COMMENT_MARKS, *rest))
            return error_set(error,
                             "%s: \"%.40s\" follows the closing quote; quote the whole value",
                             statement->key, rest);
    } else if (*end) {
        while (end > text && strchr(BLANKS, end[-1]))
            end--;
        statement->comment = text_format("%s", end);
    }
    *end = '\0';
    return check_printable(statement->written, error);
}

/* iniparser cuts long lines, knows no doubled quotes, and treats backslashes by its version. */
static bool iniparser_carries(const char *written)
{
    size_t length = strlen(written);
    return length <= MAX_VALUE_BYTES && !strchr(written, '\\') &&
           (!is_quote(*written) || strchr(written + 1, *written) == written + length - 1);
}

static bool feed_heading(char *line, struct reading *reading, struct error *error)
{
    line[strcspn(line, COMMENT_MARKS)] = '\0';
    line = text_trim(line);
    size_t length = strlen(line);
    if (length < 3 || length > MAX_NAME_BYTES || strchr(line, ']') != line + length - 1)
        return error_set(error, "\"%.60s\" is not a heading; write [section] on a line of its own",
                         line);
    fprintf(reading->feed, "%s\n", line);
    return check_printable(line, error);
}

static bool feed_statement(char *line, int number, struct reading *reading, struct error *error)
{
    size_t key_length = strcspn(line, "=" COMMENT_MARKS);
    if (line[key_length] != '=' || key_length > MAX_NAME_BYTES)
        return error_set(error, "cannot read \"%.60s\"; write key = value, or ; before a comment",
                         line);
    line[key_length] = '\0';
    struct statement *statement = &reading->statements[reading->count++];
    *statement = (struct statement){.line = number, .key = text_trim(line)};
    if (!check_printable(statement->key, error) ||
        !cut_value(line + key_length + 1, statement, error))
        return false;
    statement->withheld = !iniparser_carries(statement->written);
    fprintf(reading->feed, "%c%zu %s = %s\n", TAG, reading->count - 1, statement->key,
            statement->withheld ? "" : statement->written);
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

static bool feed_lines(char *text, const char *name, struct reading *reading, struct error *error)
{
    size_t fed = 0;
    for (int lines_read = 0; text;) {
        int number = lines_read + 1;
        char *line = next_line(&text, &lines_read);
        if (!*line || strchr(COMMENT_MARKS, *line))
            continue;
        if (++fed > MAX_STATEMENTS)
            return error_set(error, "%s: a config holds at most %d keys and headings", name,
                             MAX_STATEMENTS);
        if (!(*line == '[' ? feed_heading(line, reading, error)
                           : feed_statement(line, number, reading, error)))
            return error_prefix(error, "%s:%d: ", name, number);
    }
    return true;
}

/* Entries are named "section:<TAG>number key", and stand in the order in which they were read. */
static bool visit_entries(const dictionary *entries, const struct reading *reading,
                          ini_visitor *visit, void *context, struct error *error)
{
    for (size_t i = 0; i < (size_t)entries->size; i++) {
        const char *tag = entries->key[i] ? strchr(entries->key[i], TAG) : NULL;
        if (!tag)
            continue;
        char *key = NULL;
        struct statement *statement = &reading->statements[strtoul(tag + 1, &key, 10)];
        char *section = text_format("%.*s", (int)(tag - 1 - entries->key[i]), entries->key[i]);
        struct ini_entry entry = {
            .section = section,
            .key = key + strspn(key, BLANKS),
            .value = statement->withheld ? unquoted(statement->written) : entries->val[i],
            .comment = statement->comment,
            .line = statement->line,
        };
        bool accepted = visit(&entry, context, error);
        free(section);
        if (!accepted)
            return false;
    }
    return true;
}

/* iniparser 4.1 reads only from a path, so it is given that of a file in memory. */
static dictionary *parse_feed(FILE *feed)
{
    char *path = text_format("/proc/self/fd/%d", fileno(feed));
    dictionary *entries = fflush(feed) == 0 && !ferror(feed) ? iniparser_load(path) : NULL;
    if (!entries)
        fail("cannot pass the config to iniparser through %s: %s", path, strerror(errno));
    free(path);
    return entries;
}

bool ini_read(const char *text, const char *name, ini_visitor *visit, void *context,
              struct error *error)
{
    struct reading reading = {.feed = fdopen(memfd_create("config", MFD_CLOEXEC), "w")};
    if (!reading.feed)
        fail("cannot make a file in memory for %s: %s", name, strerror(errno));
    size_t most_statements = strlen(text) < MAX_STATEMENTS ? strlen(text) : MAX_STATEMENTS;
    reading.statements = allocate(most_statements, sizeof *reading.statements);
    char *lines = normalised(text);

    bool accepted = feed_lines(lines, name, &reading, error);
    if (accepted) {
        dictionary *entries = parse_feed(reading.feed);
        accepted = visit_entries(entries, &reading, visit, context, error);
        iniparser_freedict(entries);
    }

    for (size_t i = 0; i < reading.count; i++)
        free(reading.statements[i].comment);
    free(reading.statements);
    free(lines);
    fclose(reading.feed);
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

static bool visit_assignment(char *text, ini_visitor *visit, void *context, struct error *error)
{
    char *sign = assignment_sign(text);
    if (!sign)
        return error_set(error, "--set %.60s: write it as section.key=value", text);
    *sign = '\0';
    char *value = sign + 1;
    /* $(seq ...) and $(cat ...) give a list with a value per line. */
    for (char *at = strchr(value, '\n'); at; at = strchr(at, '\n'))
        *at = ' ';

    struct statement statement = {.key = text_trim(text)};
    bool accepted = cut_value(value, &statement, error) || error_prefix(error, "--set: ");
    if (accepted) {
        char *dot = strrchr(statement.key, '.');
        if (dot)
            *dot = '\0';
        struct ini_entry entry = {
            .section = dot ? text_trim(statement.key) : "",
            .key = dot ? text_trim(dot + 1) : statement.key,
            .value = unquoted(statement.written),
            .comment = statement.comment,
        };
        accepted = visit(&entry, context, error);
    }
    free(statement.comment);
    return accepted;
}

bool ini_read_assignment(const char *argument, ini_visitor *visit, void *context,
                         struct error *error)
{
    char *text = normalised(argument);
    bool accepted = visit_assignment(text, visit, context, error);
    free(text);
    return accepted;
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
