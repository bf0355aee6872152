#include "stats/critical_fit.h"

#include "fail.h"
#include "stats/scaling_fit.h"

#include <math.h>
#include <stdlib.h>

/* The priors on corrections to scaling, relative to the quantity that they correct. The pure
 * model's Binder cumulant has a leading amplitude of 0.17 on this scale. */
#define CROSSING_A_WIDTH 0.3
#define POWER_LAW_A_WIDTH 0.5
#define B_WIDTH 1.0

#define POOR_FIT_P 0.05
#define MAX_STEPS 50

static const struct critical_number undefined = {{NAN, NAN}, NAN, NAN, NAN, NAN, 0};

/* A size in the fits. */
struct size {
    const struct curve *curve;
    struct expansion *near; /* about beta_c */
    struct size_note *note; /* may be NULL */
    double beta_gain;       /* the derivative of beta_c by its value of the crossing observable */
};

struct sizes {
    struct transition transition;
    bool has_corrections;
    size_t count;
    struct size *of;
    struct scaling_datum *data;
};

static struct corrections corrections_for(const struct sizes *sizes, double a_width, double unit)
{
    double scale = sizes->has_corrections ? unit : 0;
    return (struct corrections){sizes->transition.omega, a_width * scale, B_WIDTH * scale};
}

static void drop_size(struct sizes *sizes, size_t index, const char *why)
{
    if (sizes->of[index].note)
        sizes->of[index].note->why_left_out = why;
    free(sizes->of[index].near);
    sizes->count--;
    for (size_t i = index; i < sizes->count; i++)
        sizes->of[i] = sizes->of[i + 1];
}

/* Linearises the crossing observable of each size about beta: R(beta) = R(beta_c) - R' shift. */
static void expand_sizes(struct sizes *sizes, double beta, enum observable_id id)
{
    for (size_t i = 0; i < sizes->count;) {
        struct size *size = &sizes->of[i];
        free(size->near);
        size->near = curve_expand(size->curve, beta);
        struct estimate ratio = curve_point_estimate(&size->near->at, id);
        double slope = size->near->slope.value.of[id];
        if (!curve_covers(size->curve, beta))
            drop_size(sizes, i, "its temperatures do not reach beta_c");
        else if (!(ratio.error > 0 && slope > 0))
            drop_size(sizes, i, "its curve does not rise at beta_c");
        else
            sizes->data[i++] =
                (struct scaling_datum){size->curve->side, -slope, ratio.value, ratio.error, 0};
    }
}

/* A poor fit means that some error is larger than stated. */
static struct critical_number number_from(const struct scaling_fit *fit, double value,
                                          double statistical, double correction)
{
    if (fit->p_value < POOR_FIT_P) {
        statistical *= sqrt(fit->chi2 / (double)fit->freedom);
        correction *= sqrt(fit->chi2 / (double)fit->freedom);
    }
    return (struct critical_number){{value, hypot(statistical, correction)},
                                    statistical,
                                    correction,
                                    fit->chi2,
                                    fit->p_value,
                                    fit->freedom};
}

/* Gauss-Newton, from a crossing. The steps are damped because an interpolated curve has kinks. */
static bool fit_beta(struct critical_fit *critical, struct sizes *sizes,
                     const struct landmark *start)
{
    double beta = start->beta.value, ratio = start->value.value;
    struct corrections corrections = corrections_for(sizes, CROSSING_A_WIDTH, ratio);
    for (int step = 0; step < MAX_STEPS; step++) {
        expand_sizes(sizes, beta, sizes->transition.crossing);
        if (sizes->count < 2)
            return false;
        struct scaling_fit fit = scaling_fit(sizes->data, sizes->count, corrections);
        if (!(fabs(fit.slope.value) < 0.01 * fit.slope.error)) {
            beta += fit.slope.value / (1 + step / 4.0);
            continue;
        }
        if (fit.p_value < FAILED_FIT_P && sizes->count > 3) {
            drop_size(sizes, 0, "it is too small for the scaling form");
            step = 0;
            continue;
        }
        double variance = 0;
        for (size_t i = 0; i < sizes->count; i++) {
            sizes->of[i].beta_gain = sizes->data[i].gain;
            variance += pow(sizes->data[i].gain * sizes->data[i].error, 2);
        }
        critical->of[CRITICAL_BETA] =
            number_from(&fit, beta, sqrt(variance), fit.slope_prior_error);
        critical->crossing_value = fit.intercept;
        critical->crossing_value.error *=
            critical->of[CRITICAL_BETA].estimate.error / fit.slope.error;
        return true;
    }
    return false;
}

/* Fits y ~ L^p at beta_c, where y is an observable or its slope. A jackknife deviation moves p both
 * through y and through beta_c, and the two largely cancel. */
static struct critical_number fit_power(const struct critical_fit *critical,
                                        const struct sizes *sizes, enum observable_id id,
                                        bool of_slope)
{
    for (size_t i = 0; i < sizes->count; i++) {
        const struct expansion *near = sizes->of[i].near;
        struct estimate y = curve_point_estimate(of_slope ? &near->slope : &near->at, id);
        int side = sizes->of[i].curve->side;
        if (!(y.value > 0 && y.error > 0))
            return undefined;
        sizes->data[i] =
            (struct scaling_datum){side, log(side), log(y.value), y.error / y.value, 0};
    }
    struct corrections corrections = corrections_for(sizes, POWER_LAW_A_WIDTH, 1);
    struct scaling_fit fit = scaling_fit(sizes->data, sizes->count, corrections);

    double per_beta = 0, variance = 0;
    for (size_t i = 0; i < sizes->count; i++) {
        const struct expansion *near = sizes->of[i].near;
        double rise = of_slope ? near->curvature.of[id] : near->slope.value.of[id];
        per_beta += sizes->data[i].gain * rise / exp(sizes->data[i].y);
    }
    for (size_t i = 0; i < sizes->count; i++) {
        const struct expansion *near = sizes->of[i].near;
        const struct curve_point *y = of_slope ? &near->slope : &near->at;
        for (size_t j = 0; j < y->n_deviations; j++) {
            double beta_shift =
                sizes->of[i].beta_gain * near->at.deviations[j].of[sizes->transition.crossing];
            variance += pow(sizes->data[i].gain * y->deviations[j].of[id] / y->value.of[id] +
                                per_beta * beta_shift,
                            2);
        }
    }
    return number_from(
        &fit, fit.slope.value, sqrt(variance),
        hypot(fit.slope_prior_error, per_beta * critical->of[CRITICAL_BETA].correction));
}

static struct critical_number transformed(struct critical_number number, double value,
                                          double derivative)
{
    number.estimate = (struct estimate){value, number.estimate.error * fabs(derivative)};
    number.statistical *= fabs(derivative);
    number.correction *= fabs(derivative);
    return number;
}

static void fit_exponents(struct critical_fit *critical, const struct sizes *sizes)
{
    const struct transition *transition = &sizes->transition;
    struct critical_number power = fit_power(critical, sizes, transition->crossing, true);
    /* Errors of 1 / p are lopsided. Take the upper, which is the larger, up to twice the mean. */
    double p = power.estimate.value, lowest = fmax(p - power.estimate.error, p / 2);
    critical->of[CRITICAL_NU] = transformed(power, 1 / p, 1 / (p * lowest));

    power = fit_power(critical, sizes, transition->susceptibility, false);
    double volume = transition->susceptibility == OBS_CHI_CONNECTED ? 0 : 3; /* N <m^2>, N <q^2> */
    critical->of[CRITICAL_GAMMA_OVER_NU] = transformed(power, power.estimate.value + volume, 1);

    power = fit_power(critical, sizes, transition->order, false);
    critical->of[CRITICAL_BETA_OVER_NU] = transformed(power, -power.estimate.value, 1);
}

struct critical_fit critical_fit_blank(void)
{
    struct critical_fit fit = {.crossing_value = {NAN, NAN}};
    for (int id = 0; id < CRITICAL_COUNT; id++)
        fit.of[id] = undefined;
    return fit;
}

static struct critical_fit fit_sizes(struct sizes *sizes, const struct landmark *start)
{
    struct critical_fit fit = critical_fit_blank();
    sizes->data = allocate(sizes->count, sizeof *sizes->data);
    if (fit_beta(&fit, sizes, start))
        fit_exponents(&fit, sizes);
    for (size_t i = 0; i < sizes->count; i++)
        free(sizes->of[i].near);
    free(sizes->data);
    return fit;
}

struct critical_fit critical_fit_limit(const struct curves *curves, struct transition transition,
                                       const struct landmark *start, struct size_note *notes)
{
    SCOPED struct size *of = allocate(curves->count, sizeof *of);
    struct sizes sizes = {transition, true, .of = of};
    struct size_note *note = notes;
    for (const struct curve *curve = curves->of; curve < curves->of + curves->count; curve++) {
        while (note->side != curve->side)
            note++;
        if (note->why_left_out && curve_covers(curve, start->beta.value)) {
            note->why_left_out = NULL;
            sizes.of[sizes.count++] = (struct size){.curve = curve, .note = note};
        }
    }
    return fit_sizes(&sizes, start);
}

struct critical_fit critical_fit_pair(const struct landmark *crossing, struct transition transition)
{
    struct size pair[] = {{.curve = crossing->curve}, {.curve = crossing->larger_curve}};
    return fit_sizes(&(struct sizes){transition, false, 2, pair, NULL}, crossing);
}
