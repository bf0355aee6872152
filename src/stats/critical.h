/* The critical point and the exponents, from the curves of several sizes by finite-size scaling.
 * docs/critical-point.md gives the formulas. */
#ifndef ISING_STATS_CRITICAL_H
#define ISING_STATS_CRITICAL_H

#include "stats/landmarks.h"

enum critical_id {
    CRITICAL_BETA,
    CRITICAL_NU,
    CRITICAL_GAMMA_OVER_NU,
    CRITICAL_BETA_OVER_NU,
    CRITICAL_COUNT
};
extern const char *const critical_names[CRITICAL_COUNT];

struct critical_number {
    struct estimate estimate;       /* with the whole error, which has these two parts: */
    double statistical, correction; /* by the jackknife, and from corrections to scaling */
    double chi2, chance;
    size_t freedom;
};

/* The observables that show a model's transition. */
struct transition {
    enum observable_id crossing; /* the same at every size, at the critical point */
    enum observable_id order, susceptibility;
    double omega; /* the exponent of the leading correction to scaling */
};

struct size_note {
    int side;
    const char *why_left_out; /* NULL for a size that is in the fits */
};

struct critical {
    const char *refusal; /* why there is no estimate, as a sentence; else NULL */
    struct transition transition;
    struct landmarks crossings, peaks;
    struct critical_number of[CRITICAL_COUNT];
    struct estimate crossing_value; /* at the critical point, for infinite L */
    size_t n_sizes;
    struct size_note *sizes;
};

struct critical critical_estimate(const struct curves *curves);
void critical_free(struct critical *critical);

#endif
