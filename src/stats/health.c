#include "stats/health.h"

#include "fail.h"
#include "stats/autocorrelation.h"

#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>

#define TAUS_NEEDED 100        /* in every chain */
#define SIGN_TAUS_NEEDED 10    /* of m alone, where samples give the errors and the bias is added */
#define LATE_TAUS_NEEDED 20    /* in its second half, to serve as the standard for the first */
#define CHANGES_NEEDED 20      /* of the energy, in all chains together */
#define DRIFT_P 1e-5           /* of a false alarm, for each quantity and stretch */
#define DISAGREE_P 1e-4        /* likewise, for each quantity */
#define DISAGREE_ALLOWANCE 1.3 /* for the bias of tau, which many replicas would resolve */
#define MAX_STRETCHES 13       /* the first measurement, and the first 1, 2, 4, ... bins */

/* Under half of what destroys the ferromagnet, and the minority spins that this may add. */
#define WEAK_RANDOM_FIELD 1.0
#define WEAK_NEGATIVE_BONDS 0.1
#define DISORDER_MINORITY 0.1

/* The chains of a point that have the same length, and so the same statistics. */
struct cohort {
    struct cohort *next;
    const struct pool_file *file; /* one that holds some of them */
    size_t n_chains, n_cycling;
    uint64_t changes;
    double settling_sweeps; /* the fewest from a cold or hot start to a kept measurement */
    struct evidence {
        struct autocovariance whole, late;
        double early[MAX_STRETCHES]; /* the stretch's mean less the late mean, summed over chains */
        double reach;                /* the furthest that a late measurement lay from that mean */
    } of[FLUCTUATING_COUNT];
};

/* The series, as a set, that a quantity needs beside those that every run has. */
static unsigned series_needed(enum quantity quantity)
{
    if (quantity >= QUANTITY_APPENDED)
        return SERIES_BIT(FIRST_APPENDED + quantity - QUANTITY_APPENDED);
    return quantity == QUANTITY_Q2 ? SERIES_BIT(SERIES_OVERLAP) : 0;
}

static bool is_watched(const struct point *point, enum quantity quantity)
{
    if (quantity == QUANTITY_M)
        return chain_has_field(&point->chain);
    return !(series_needed(quantity) & ~(point->series & quantity_series()));
}

static struct cohort *cohort_for(struct health *health, const struct pool_file *file)
{
    struct cohort **link = &health->cohorts;
    for (; *link; link = &(*link)->next)
        if ((*link)->file->count == file->count)
            return *link;
    *link = allocate(1, sizeof **link);
    (*link)->file = file;
    (*link)->settling_sweeps = INFINITY;
    return *link;
}

/* Adds the bins from `from` on, which have that sum of squares, and returns their mean. */
static double add_bins(struct autocovariance *sums, const struct trace *trace, size_t from,
                       enum quantity quantity, double squares)
{
    double means[MAX_BINS], sum = 0, per_bin = 1 / (double)trace->bin_width;
    size_t n_bins = trace->n_bins - from;
    for (size_t b = 0; b < n_bins; b++)
        sum += means[b] = trace_bin_sum(trace, from + b, quantity) * per_bin;
    double mean = sum / (double)n_bins, mean_square = squares * per_bin / (double)n_bins;
    double variance = mean_square - mean * mean;
    bool is_rounding = variance < 1e-12 * mean_square; /* a constant away from the origin */
    autocovariance_add(sums, means, n_bins, (double)trace->bin_width, is_rounding ? 0 : variance);
    return mean;
}

static void add_evidence(struct evidence *evidence, const struct trace *trace,
                         enum quantity quantity)
{
    double squares = trace->late_squares[quantity];
    add_bins(&evidence->whole, trace, 0, quantity, trace->early_squares[quantity] + squares);
    double late = add_bins(&evidence->late, trace, trace->late_from, quantity, squares);
    evidence->reach = fmax(evidence->reach, fmax(trace->late_highest[quantity] - late,
                                                 late - trace->late_lowest[quantity]));
    evidence->early[0] -= late; /* the first measurement is the origin */
    double sum = 0;
    for (size_t stretch = 1, end = 1, b = 0; end <= trace->late_from; stretch++, end *= 2) {
        for (; b < end; b++)
            sum += trace_bin_sum(trace, b, quantity);
        evidence->early[stretch] += sum / (double)(end * trace->bin_width) - late;
    }
}

void health_add_chain(struct health *health, const struct trace *trace, const struct point *point,
                      const struct pool_file *file)
{
    struct cohort *cohort = cohort_for(health, file);
    cohort->n_chains++;
    health->chains_apart += run_chain_start(file->info, &point->chain) != ISING_COLD;
    if (file->info->start != ISING_GIVEN)
        cohort->settling_sweeps =
            fmin(cohort->settling_sweeps,
                 (double)schedule_sweep(&file->info->measurements, file->first));
    cohort->changes += trace->changes;
    /* Where no spin feels a local field, every flip is certain and the energy stays at zero. */
    cohort->n_cycling += file->info->update == ISING_METROPOLIS && trace->bond_energy == 0 &&
                         !trace->changes && trace->length >= CHANGES_NEEDED;
    for (int i = 0; i < FLUCTUATING_COUNT; i++)
        if (is_watched(point, i) || (i == QUANTITY_M && chain_has_disorder(&point->chain)))
            add_evidence(&cohort->of[i], trace, i);
}

/* Compares ever longer first stretches with the second half, by that half's own noise: a transient
 * would inflate the noise of the whole series until it hid itself. */
static bool is_drifting(const struct evidence *evidence, double independent_chains)
{
    const struct autocovariance *sums = &evidence->late;
    struct correlation_time late = autocovariance_time(sums);
    double late_length = (double)sums->n_bins * sums->bin_width;
    if (!(late_length >= LATE_TAUS_NEEDED * late.tau))
        return false;
    double late_values = independent_chains * late_length / (2 * late.tau);
    double sigmas = gsl_cdf_tdist_Qinv(DRIFT_P / 2, fmin(late_values / 2, 1e4));
    for (int stretch = 0; stretch < MAX_STRETCHES; stretch++) {
        double length = stretch ? ldexp(sums->bin_width, stretch - 1) : 1;
        double values = independent_chains * fmax(1, length / (2 * late.tau));
        /* Few values are far from Gaussian, so any one of them may be as extreme as a late one. */
        double limit = sigmas * sqrt(late.variance * (1 / values + 1 / late_values)) +
                       evidence->reach / values;
        if (fabs(evidence->early[stretch]) / (double)sums->n_chains > limit)
            return true;
    }
    return false;
}

/* Within 2 tau of a cold or hot start, a chain is out of equilibrium whether or not it shows. Half
 * a measurement of tau is only the coarseness of the series. */
static bool remembers_start(const struct cohort *cohort, double tau)
{
    return cohort->settling_sweeps <
           2 * (tau - 0.5) * (double)cohort->file->info->measurements.every;
}

static bool replicas_disagree(const struct health *health, const struct row *row)
{
    const struct point *point = &row->point;
    double freedom = (double)(point->n_chains - point->n_samples);
    if (freedom == 0)
        return false;
    double noise_freedom = (double)point->n_measurements / (8 * row->tau_measurements);
    /* The F distribution's tail; past some hundred degrees of freedom, the allowance dominates. */
    for (int i = 0; i < FLUCTUATING_COUNT; i++) {
        if (!is_watched(point, i) || !(health->noise[i] > 0))
            continue;
        double ratio = health->scatter[i] / freedom / health->noise[i] / DISAGREE_ALLOWANCE;
        if (gsl_cdf_fdist_Q(ratio, fmin(freedom, 500), fmin(noise_freedom, 1e4)) < DISAGREE_P)
            return true;
    }
    return false;
}

static bool has_strong_disorder(const struct point *point)
{
    return point->chain.random_field / WEAK_RANDOM_FIELD +
               point->chain.negative_bonds / WEAK_NEGATIVE_BONDS >
           1;
}

/* In equilibrium a ferromagnet's share of minority spins is at most 1.5 times its share of broken
 * bonds (at T_c, 1/2 against 1/3). Slabs break that rule, and can look perfectly stationary. Weak
 * disorder blurs it; under strong disorder, domains may be the equilibrium. */
void health_add_sample(struct health *health, const struct averages *sample,
                       const struct point *point)
{
    if (has_strong_disorder(point))
        return;
    double broken =
        fmax(0, 3 + sample->mean[QUANTITY_E] + point->chain.h * sample->mean[QUANTITY_M]) / 6;
    double minority = (1 - sample->mean[QUANTITY_ABS_M]) / 2;
    health->has_slabs |=
        minority > 2 * broken + (chain_has_disorder(&point->chain) ? DISORDER_MINORITY : 0);
}

/* Unless a ladder melts them, only replicas that start apart can show that they stick. That is not
 * enough for one sample of frustrated bonds: its valleys may differ in nothing but the overlap, or
 * be too rare for dozens of replicas, and no scatter of samples covers what they miss. */
static bool could_hide(const struct health *health, const struct point *point)
{
    if (!has_strong_disorder(point) || point->chain.T >= PURE_CRITICAL_T ||
        point->file->hottest_T >= point_melting_T(point))
        return false;
    bool is_frustrated = point_frustration(point) > WEAK_NEGATIVE_BONDS ||
                         (point_is_antiferromagnet(point) && point->side % 2);
    bool is_frozen = is_frustrated && point->chain.T < fmin(point_melting_T(point), ROUGHENING_T);
    return (is_frozen && point->n_joint_samples == 1) ||
           health->chains_apart < 2 * point->n_samples;
}

void health_finish(struct health *health, struct row *row)
{
    const struct point *point = &row->point;
    bool found[STATUS_COUNT] = {[STATUS_UNCHECKED] = could_hide(health, point)};
    uint64_t changes = 0;
    while (health->cohorts) {
        struct cohort *cohort = health->cohorts;
        double tau = NAN, length_needed = TAUS_NEEDED * 0.5;
        for (int i = 0; i < FLUCTUATING_COUNT; i++) {
            struct correlation_time time = autocovariance_time(&cohort->of[i].whole);
            health->noise[i] = fmax(health->noise[i], 2 * time.tau * time.variance);
            if (!is_watched(point, i))
                continue;
            tau = fmax(tau, time.tau);
            bool is_sign = i == QUANTITY_M && point->n_samples > 1;
            length_needed =
                fmax(length_needed, (is_sign ? SIGN_TAUS_NEEDED : TAUS_NEEDED) * time.tau);
            double sharing = series_has_partner(series_needed(i)) ? 2 : 1; /* of it, by chains */
            if (i != QUANTITY_M2) /* |m| drifts with it, and has a lighter tail */
                found[STATUS_DRIFTING] |=
                    is_drifting(&cohort->of[i], (double)cohort->n_chains / sharing);
        }
        row->tau_measurements = fmax(row->tau_measurements, tau);
        row->tau_sweeps =
            fmax(row->tau_sweeps, tau * (double)cohort->file->info->measurements.every);
        if ((double)cohort->file->count < length_needed)
            found[STATUS_SHORT] = true;
        else
            found[STATUS_DRIFTING] |= remembers_start(cohort, tau);
        found[STATUS_CYCLING] |= cohort->n_cycling > 0;
        changes += cohort->changes;
        health->cohorts = cohort->next;
        free(cohort);
    }
    double steps = (double)(point->n_measurements - point->n_chains);
    found[STATUS_FROZEN] = point->chain.T == 0 || (changes < CHANGES_NEEDED && steps >= 49);
    found[STATUS_DISAGREE] = replicas_disagree(health, row);
    found[STATUS_TRAPPED] = health->has_slabs;
    /* The squares that make a variance lose their memory twice as fast as the values. */
    double spacing = point_is_critical(point) ? 1 : fmax(row->tau_measurements, 0.5) + 0.5;
    row->n_values = (double)point->n_measurements / spacing;
    found[STATUS_FEW] = point->n_joint_samples > 1 && point->n_joint_samples < SAMPLES_NEEDED;
    row->status = STATUS_OK;
    for (int status = STATUS_COUNT - 1; status > STATUS_OK; status--)
        if (found[status])
            row->status = status;
}
