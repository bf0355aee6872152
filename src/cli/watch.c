#include "cli/cli.h"
#include "cli/run.h"
#include "clock.h"
#include "system/packed.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

#define CLEAR_LINE "\033[K"

static const double terminal_seconds = 0.25, first_log_seconds = 10, most_log_seconds = 900;

static struct watcher watcher;
static atomic_bool defers;
static bool shows_progress, is_terminal;
static double last_report; /* in seconds since the size began */
static double command_begun, command_flips;

static struct phrase phrase_rate(double flips_per_ns)
{
    struct phrase phrase;
    int decimals = flips_per_ns < 1 ? 4 : 2;
    snprintf(phrase.text, sizeof phrase.text, "%.*f flips/ns", flips_per_ns < 100 ? decimals : 0,
             flips_per_ns);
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

/* A line that rewrites itself on a terminal, and plain lines at growing intervals in a log. */
static void show_progress(const struct run_info *info, const struct progress *progress)
{
    double seconds = clock_seconds() - progress->started;
    double interval = is_terminal ? terminal_seconds
                                  : fmax(first_log_seconds, fmin(last_report, most_log_seconds));
    if (!shows_progress || seconds < last_report + interval || progress->chain_sweeps == 0)
        return;
    double done = progress->before + progress->chain_sweeps,
           rate = progress->chain_sweeps / seconds;
    double in_all = (double)run_total_sweeps(info) * (double)info->n_chains;
    /* The cursor returns to the left, so that a message takes the line's place. */
    fprintf(stderr, "L = %d: %.1f%%, %s, %s left%s", info->side, 100 * done / in_all,
            phrase_rate(rate * (double)site_count(info->side) * 1e-9).text,
            phrase_duration(fmax(0, in_all - done) / rate).text,
            is_terminal ? CLEAR_LINE "\r" : "\n");
    last_report = seconds;
}

static void show_rate(const struct run_info *info, const struct progress *progress)
{
    last_report = 0;
    if (shows_progress && is_terminal)
        fputs(CLEAR_LINE, stderr);
    if (!shows_progress || progress->chain_sweeps == 0)
        return;
    command_flips += progress->chain_sweeps * (double)site_count(info->side);
    double sweeps = progress->chain_sweeps / (double)info->n_chains;
    fprintf(stderr, "L = %d: %s of %s in %.3f s, %s\n", info->side,
            phrase_count((uint64_t)llround(sweeps), "sweep").text,
            phrase_count(info->n_chains, "chain").text, info->run_seconds,
            phrase_rate(info->flips_per_ns).text);
}

static void on_signal(int number)
{
    static const char message[] = "ising: stopped by a signal; " RESUME_ADVICE "\n";
    watcher.is_interrupted = true;
    if (defers)
        return;
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)number, (void)written;
    _exit(EXIT_STOPPED);
}

static void defer_signals(bool is_deferred)
{
    defers = is_deferred;
    if (!is_deferred && watcher.is_interrupted)
        on_signal(0);
}

struct watcher *watch_begin(bool is_quiet)
{
    command_begun = clock_seconds();
    shows_progress = !is_quiet;
    is_terminal = isatty(STDERR_FILENO);
    watcher = (struct watcher){
        .deadline = INFINITY, .on_stretch = show_progress, show_rate, defer_signals};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as by nohup */
        sigaction(SIGHUP, &action, NULL);
    return &watcher;
}

void watch_end(double gpu_start_seconds)
{
    if (!shows_progress || command_flips == 0)
        return;
    fflush(stdout);
    double seconds = clock_seconds() - command_begun - gpu_start_seconds;
    fprintf(stderr, "whole command: %.3f s, %s", seconds,
            phrase_rate(1e-9 * command_flips / seconds).text);
    if (gpu_start_seconds > 0)
        fprintf(stderr, ", and %.3f s for the GPU to start", gpu_start_seconds);
    fputc('\n', stderr);
}
