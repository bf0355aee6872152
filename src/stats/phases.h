/* What is known of the phase diagram before any run. A verdict that rests on it cannot be swayed by
 * the noise of the run that it judges. */
#ifndef ISING_STATS_PHASES_H
#define ISING_STATS_PHASES_H

#include "stats/pool.h"

#include <math.h>

#define PURE_CRITICAL_T 4.512
#define ROUGHENING_T 2.5  /* below it, a wall between domains lies still */
#define GLASS_MELTS_T 1.5 /* it freezes at 1.1, and is slow well above that */

/* Turning every other spin swaps the signs of all bonds, so only the rarer sign counts. */
static inline double point_frustration(const struct point *point)
{
    return point->chain.negative_bonds < 0.5 ? point->chain.negative_bonds
                                             : 1 - point->chain.negative_bonds;
}

static inline bool point_is_glass(const struct point *point)
{
    const double end_of_ferromagnet = 0.232;
    return point_frustration(point) > end_of_ferromagnet;
}

/* Its order does not show in m, and a uniform field does not choose between its ordered states. */
static inline bool point_is_antiferromagnet(const struct point *point)
{
    return point->chain.negative_bonds > 0.5 && !point_is_glass(point);
}

/* A bound on T_c from above. Negative bonds lower it at least as they lower the mean coupling, and
 * a field of 6 outweighs all bonds of an antiferromagnet. */
static inline double point_ordering_T(const struct point *point)
{
    double T = PURE_CRITICAL_T * (1 - 2 * point_frustration(point));
    if (point_is_antiferromagnet(point))
        T *= cbrt(1 - point->chain.h * point->chain.h / 36);
    return T - point->chain.random_field * point->chain.random_field / 4;
}

/* From here up, a lattice forgets by itself where it has been. */
static inline double point_melting_T(const struct point *point)
{
    return fmax(point_ordering_T(point), GLASS_MELTS_T);
}

/* Where steps shorten the tau of a large lattice threefold or more, which is what they cost. With
 * disorder, clusters span the lattice well above T_c, and turning them gains little. */
static inline bool point_suits_clusters(const struct point *point)
{
    double t = point->chain.T / PURE_CRITICAL_T - 1;
    return !chain_has_disorder(&point->chain) && fabs(point->chain.h) <= 0.001 && t > -0.005 &&
           t < 0.011;
}

/* Where the pure model's Binder cumulant lies between 0.4 and 0.52: m then has a broad
 * distribution with short tails. */
static inline bool point_is_critical(const struct point *point)
{
    const double nu = 0.63;
    return !chain_has_disorder(&point->chain) && point->chain.h == 0 &&
           fabs(point->chain.T / PURE_CRITICAL_T - 1) * pow(point->side, 1 / nu) < 0.4;
}

#endif
