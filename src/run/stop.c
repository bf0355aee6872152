#include "run/stop.h"

#include "cli/cli.h"
#include "clock.h"
#include "fail.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define ADVICE "everything is saved: run the same command again to go on\n"

static atomic_bool is_signalled, defers;
static double start, deadline = INFINITY;
static bool has_progressed;

static void exit_signalled(void)
{
    static const char message[] = "ising: stopped by a signal; " ADVICE;
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written;
    _exit(EXIT_STOPPED);
}

static void on_signal(int number)
{
    (void)number;
    is_signalled = true;
    if (!defers)
        exit_signalled();
}

void stop_install(void)
{
    start = clock_seconds();
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as by nohup */
        sigaction(SIGHUP, &action, NULL);
}

void stop_set_time_limit(double seconds)
{
    const double spare_share = 0.05, most_spare_seconds = 5;
    if (seconds > 0)
        deadline = start + seconds - fmin(spare_share * seconds, most_spare_seconds);
}

void stop_defer(bool is_deferred)
{
    defers = is_deferred;
    if (!is_deferred && is_signalled)
        exit_signalled();
}

void stop_note_progress(void)
{
    has_progressed = true;
}

bool stop_is_signalled(void)
{
    return is_signalled;
}

bool stop_is_due(double seconds_needed)
{
    return is_signalled || (has_progressed && clock_seconds() + seconds_needed >= deadline);
}

void stop_report(void)
{
    fprintf(stderr, "ising: stopped %s; " ADVICE,
            is_signalled ? "by a signal" : "before run.time_limit");
}
