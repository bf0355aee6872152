/* Curves through disorder averages, by a cubic spline in beta. Reweighting would have to be done
 * sample by sample, with a bias from each short series that no number of samples removes. */
#ifndef ISING_STATS_INTERPOLATION_H
#define ISING_STATS_INTERPOLATION_H

#include "stats/curve.h"

/* Completes a curve that has its rows and side. False unless it has three or more distinct
 * betas: two say nothing of how it bends. */
bool interpolation_attach(struct curve *curve);

/* `deviations` may be NULL. The last of them stands for the error of interpolating. */
struct observables interpolation_evaluate(const struct curve *curve, double beta,
                                          struct observables *deviations);

#endif
