/* Do two runs with different seeds sample the same physics? */
#ifndef ISING_STATS_AGREEMENT_H
#define ISING_STATS_AGREEMENT_H

#include "stats/table.h"

#define FALSE_ALARM_RATE 0.01 /* for all matches together */

/* One point, or one time of a quench, in both runs, and its most suspicious observable. */
struct match {
    const struct row *a, *b; /* one is NULL where a run lacks it */
    const char *obstacle;    /* why it cannot be judged, or NULL */
    size_t n_tests;
    enum observable_id worst;
    double sigmas, p_value;
};

struct agreement {
    size_t n_matches, n_tests;
    struct match *matches; /* for free() */
    double limit;          /* a match differs if its p_value is below this */
};

/* The tables are of the same kind, and have their deviations. */
struct agreement agreement_of(const struct table *a, const struct table *b);

#endif
