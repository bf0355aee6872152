#include "stats/branches.h"

#include "system/packed.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

#define TURNS_NEEDED 20      /* of one chain, for its own errors to include them */
#define WITNESSES_NEEDED 1.5 /* such chains, or as many turns among others */
#define FEW_TURNS 3
#define MOST_SLOW_SHARE 0.25
#define BARRIER_SIGMAS 3.5 /* <|m|> over its spread is 1.3 in a paramagnet, and 2.1 at T_c */
#define OFFERS_NEEDED 5
/* Over samples, the m of a paramagnet is Gaussian, with a cumulant of 0; order gives 2/3. */
#define ORDERED_BINDER 0.4

/* With x = beta dE the cost of a flip, the other branch has the weight <exp(-x)> beside this one.
 * A Gaussian x puts that at exp(-mean + width^2 / 2), which errs high. Averaging with mirror images
 * counts it, but for the part that comes from further out in the tail than the series reached. A
 * flip only turns the sign of x, so under flips the Gaussian is that of |x|. */
static double missed_by_chain(const struct trace *trace, const struct point *point, double offers)
{
    double n = (double)trace->length;
    double mean = (offers >= OFFERS_NEEDED ? trace->flip_cost.absolute : trace->flip_cost.sum) / n;
    double width = sqrt(fmax(0, trace->flip_cost.squares / n - mean * mean));
    double log_weight = -mean + width * width / 2;
    if (offers >= OFFERS_NEEDED && width < 1)
        return 0;
    if (point_is_antiferromagnet(point) && point->chain.h != 0)
        return 0.5; /* its other branch is no mirror image, and may weigh anything */
    if (offers >= OFFERS_NEEDED)
        log_weight += log(gsl_cdf_ugaussian_P(width - gsl_cdf_ugaussian_Qinv(1 / (n + 1))));
    return 1 / (1 + exp(-log_weight));
}

/* Without mirror images: the least that the rarer branch weighs, by Jensen's inequality, less the
 * share of time spent in it. A dip of m below zero counts as a visit, and tells nothing. */
static double surely_missed(const struct trace *trace, double evenness)
{
    return 1 / (1 + exp(trace->flip_cost.absolute / (double)trace->length)) -
           (1 - sqrt(1 - evenness)) / 2;
}

void branches_add_chain(struct branches *branches, const struct trace *trace,
                        const struct averages *averages, const struct point *point,
                        const struct pool_file *file)
{
    if (!chain_has_field(&point->chain) || point->chain.T == 0)
        return;
    uint64_t every = run_chain_flips(file->info, &point->chain);
    double offers =
        every ? (double)(trace->length * file->info->measurements.every) / (double)every : 0;
    double flips = offers * averages->mean[QUANTITY_MIRROR_WEIGHT];
    double abs_m = averages->mean[QUANTITY_ABS_M];
    /* Swaps change a rung's sign even where no lattice ever turns. */
    bool trusts_signs = !point_is_antiferromagnet(point) &&
                        (!file->info->exchange_every ||
                         abs_m < BARRIER_SIGMAS * sqrt(averages->variance[QUANTITY_ABS_M]));
    double turns = fmax(flips, trusts_signs ? (double)trace->sign_changes : 0);
    double evenness = point_is_antiferromagnet(point)
                          ? 2 * averages->mean[QUANTITY_MIRROR_WEIGHT]
                          : 1 - pow(averages->mean[QUANTITY_M] / abs_m, 2);
    branches->n_chains++;
    branches->witnesses += fmin(1, turns / TURNS_NEEDED);
    double missed = turns < TURNS_NEEDED ? missed_by_chain(trace, point, offers) : 0;
    /* A few visits tell the share of the rarer branch as well as any few events do. */
    double unseen = every ? 0 : surely_missed(trace, evenness);
    branches->missed +=
        turns < FEW_TURNS ? missed : fmin(missed, fmax(unseen, evenness / 4 / sqrt(turns / 2)));
    branches->evenness += evenness;
    branches->slow_evenness += turns < FEW_TURNS ? evenness : 0;
}

bool branches_turn_freely(const struct branches *branches, const struct point *point,
                          const struct observables *values)
{
    /* In a glass, what is stuck is no matter of two branches, and shows between replicas. */
    if (point->chain.T > point_ordering_T(point) || point_is_glass(point))
        return true;
    /* A shift by one site swaps the branches of a pure antiferromagnet: only q tells them apart. */
    if (point->chain.negative_bonds == 1 && point->chain.random_field == 0 &&
        !(point->series & SERIES_BIT(SERIES_OVERLAP)))
        return true;
    if (point->n_samples > 1 && point->chain.negative_bonds < 0.5 &&
        values->of[OBS_BINDER] < ORDERED_BINDER)
        return true;
    /* The rates of turning to and fro add up to the least where the branches weigh the same. If
     * such chains turn often enough, one that never does is where it belongs. */
    return branches->witnesses >= fmin(WITNESSES_NEEDED, branches->n_chains) &&
           branches->slow_evenness <= MOST_SLOW_SHARE * branches->evenness;
}

/* In an ordered random-field magnet, chi_connected comes from the few samples whose branches weigh
 * the same, and there may be none among those at hand. One more such sample is a share of 1 / 4n,
 * unless the uniform field outweighs any sum of random ones. */
double branches_rare_sample_share(const struct point *point)
{
    if (point->n_samples == 1 || point->chain.random_field == 0)
        return 0;
    double sigmas =
        point->chain.h * sqrt((double)site_count(point->side)) / point->chain.random_field;
    return fmin(1 / (double)point->n_samples, 100 * exp(-sigmas * sigmas / 2)) / 4;
}

struct averages branches_mix_in(struct averages averages, const struct point *point, double share)
{
    if (share == 0)
        return averages;
    double m_share = point_is_antiferromagnet(point) ? 0 : share; /* its m follows the field */
    double turned = 4 * m_share * (1 - m_share) * averages.squared_mean[QUANTITY_M];
    averages.variance[QUANTITY_M] += turned;
    averages.squared_mean[QUANTITY_M] -= turned;
    averages.mean[QUANTITY_M] *= 1 - 2 * m_share;
    averages.mean[QUANTITY_Q] *= (1 - 2 * share) * (1 - 2 * share);
    /* A branch of that weight lies higher by about T ln(1 / share). */
    double rise = -point->chain.T * log(share) / (double)site_count(point->side);
    averages.mean[QUANTITY_E] += averages.count * share * rise;
    averages.variance[QUANTITY_E] += averages.count * share * rise * rise;
    return averages;
}
