#include "run/progress.h"

#include "clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\033[K"

static const double terminal_seconds = 0.25, first_log_seconds = 10, most_log_seconds = 900;

struct phrase phrase_rate(double flips_per_ns)
{
    struct phrase phrase;
    int decimals = flips_per_ns < 1 ? 4 : 2;
    snprintf(phrase.text, sizeof phrase.text, "%.*f flips/ns", flips_per_ns < 100 ? decimals : 0,
             flips_per_ns);
    return phrase;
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

static struct phrase phrase_duration(double seconds)
{
    const double minute = 60, hour = 3600, day = 86400;
    struct phrase phrase;
    if (seconds < 2 * minute)
        snprintf(phrase.text, sizeof phrase.text, "%.0f s", ceil(seconds));
    else if (seconds < 2 * hour)
        snprintf(phrase.text, sizeof phrase.text, "%.0f min", seconds / minute);
    else if (seconds < 2 * day)
        snprintf(phrase.text, sizeof phrase.text, "%.1f h", seconds / hour);
    else
        snprintf(phrase.text, sizeof phrase.text, "%.1f days", seconds / day);
    return phrase;
}

struct progress progress_create(int side, double flips_before, double flips_in_all, bool is_quiet)
{
    return (struct progress){.side = side,
                             .is_quiet = is_quiet,
                             .is_terminal = isatty(STDERR_FILENO),
                             .flips_before = flips_before,
                             .flips_in_all = flips_in_all};
}

void progress_start(struct progress *progress)
{
    if (progress->started != 0)
        return;
    progress->started = clock_seconds();
    progress->next_report = progress->is_terminal ? terminal_seconds : first_log_seconds;
}

void progress_add(struct progress *progress, double flips)
{
    progress->flips += flips;
    double seconds = clock_seconds() - progress->started;
    if (progress->is_quiet || seconds < progress->next_report || progress->flips == 0)
        return;
    double done = progress->flips_before + progress->flips, rate = progress->flips / seconds;
    /* The cursor returns to the left, so that a message takes the line's place. */
    fprintf(stderr, "L = %d: %.1f%%, %s, %s left%s", progress->side,
            100 * done / progress->flips_in_all, phrase_rate(rate * 1e-9).text,
            phrase_duration(fmax(0, progress->flips_in_all - done) / rate).text,
            progress->is_terminal ? CLEAR_LINE "\r" : "\n");
    progress->next_report =
        seconds + (progress->is_terminal ? terminal_seconds : fmin(seconds, most_log_seconds));
}

void progress_end(const struct progress *progress)
{
    if (progress->is_terminal && !progress->is_quiet)
        fputs(CLEAR_LINE, stderr);
}
