#include "stats/autocorrelation.h"

#include <math.h>
#include <stdbool.h>

#define MAX_LAG 4
#define WINDOW_TAUS 5   /* the sum misses exp(-5) of an exponential decay */
#define TAIL_SIGMAS 5   /* to find a slow tail */
#define FOLLOW_SIGMAS 1 /* to follow it further */

/* A window takes the lags up to `lag`, of bins that were merged in pairs `level` times. */
struct window {
    int level, lag;
};

static struct window window_at(int index)
{
    return index < MAX_LAG ? (struct window){0, index + 1}
                           : (struct window){index / 2 - 1, 3 + index % 2};
}

/* The part of the chain that a window spans. Up to a half is of use. */
static double window_share(struct window window, size_t n_bins)
{
    return (2.0 * window.lag + 1) / (double)(n_bins >> window.level);
}

static void subtract_mean(double *bins, size_t n)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < n; i++)
        sum += bins[i];
    double mean = sum / (double)n;
#pragma omp simd
    for (size_t i = 0; i < n; i++)
        bins[i] -= mean;
}

static double covariance_at(const double *bins, size_t n, size_t lag)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = lag; i < n; i++)
        sum += bins[i] * bins[i - lag];
    return sum / (double)(n - lag);
}

void autocovariance_add(struct autocovariance *sums, double *bins, size_t n_bins, double bin_width,
                        double variance)
{
    sums->n_chains++;
    sums->n_bins = n_bins;
    sums->bin_width = bin_width;
    sums->variance += variance;

    subtract_mean(bins, n_bins);
    size_t n = n_bins;
    int level = 0, lag = 0;
    double summed = 0;
    for (int index = 0; index < MAX_WINDOWS; index++) {
        struct window window = window_at(index);
        if (window_share(window, n_bins) > 0.5)
            break;
        if (window.level > level) {
            n /= 2;
            for (size_t i = 0; i < n; i++)
                bins[i] = (bins[2 * i] + bins[2 * i + 1]) / 2;
            level++;
            lag = 0;
            summed = 0;
        }
        for (; lag <= window.lag; lag++)
            summed += (lag ? 2 : 1) * covariance_at(bins, n, (size_t)lag);
        sums->summed[index] += summed * (1 << level);
    }
}

/* Estimates of tau scatter like chi^2, whose cube root is close to Gaussian. */
static double sigmas_above(double ratio, double share, double n_chains)
{
    return share < 0.5 ? 3 * (cbrt(ratio) - 1) / sqrt(2 * share / (1 - share) / n_chains) : 0;
}

struct correlation_time autocovariance_time(const struct autocovariance *sums)
{
    double n_chains = (double)sums->n_chains, length = (double)sums->n_bins * sums->bin_width;
    struct correlation_time best = {NAN, sums->variance / n_chains};
    double best_share = 0, needed = TAIL_SIGMAS;
    bool closed = false;
    for (int index = 0; index < MAX_WINDOWS && sums->variance > 0; index++) {
        double share = window_share(window_at(index), sums->n_bins);
        if (share > 0.5)
            break;
        /* Subtracting the chain's own mean took the variance of that mean from every lag. */
        double summed = fmax(0, sums->summed[index]) * sums->bin_width / n_chains / (1 - share);
        double variance = sums->variance / n_chains + summed / length;
        double tau = fmax(0.5, summed / (2 * variance));
        /* Once the window has closed, only a slow tail that stands out of the noise reopens it. */
        if (closed && sigmas_above(tau / best.tau, share + best_share, n_chains) < needed)
            continue;
        if (closed)
            needed = FOLLOW_SIGMAS;
        /* The true sum only grows. In a short chain it falls again, and must not close the window.
         */
        if (!(tau < best.tau)) {
            best = (struct correlation_time){tau, variance};
            best_share = share;
        }
        closed = share * length / 2 >= WINDOW_TAUS * best.tau;
    }
    return best;
}
