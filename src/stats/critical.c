#include "stats/critical.h"

#include "fail.h"
#include "stats/scaling_fit.h"

#include <math.h>
#include <stdlib.h>

/* The priors on corrections to scaling, relative to the quantity that they correct. The pure
 * model's Binder cumulant has a leading amplitude of 0.17 on this scale. */
#define CROSSING_A_WIDTH 0.3
#define POWER_LAW_A_WIDTH 0.5
#define B_WIDTH 1.0

#define GLASSY_FROM 0.232 /* the share of negative bonds at which the ferromagnet ends */
#define POOR_FIT_CHANCE 0.05
#define FAILED_FIT_CHANCE 0.001
#define MAX_STEPS 50

const char *const critical_names[CRITICAL_COUNT] = {"beta_c", "nu", "gamma_over_nu",
                                                    "beta_over_nu"};

/* A size in the fits. */
struct size {
    const struct curve *curve;
    struct expansion *near; /* about beta_c */
    struct size_note *note;
    double beta_gain; /* the derivative of beta_c by its value of the crossing observable */
};

struct sizes {
    size_t count;
    struct size *of;
    struct scaling_datum *data;
};

static bool all_have(const struct curves *curves, enum observable_id id)
{
    for (const struct curve *curve = curves->of; curve < curves->of + curves->count; curve++)
        for (size_t r = 0; r < curve->n_rows; r++)
            if (!(curve->rows[r]->observables & OBS_BIT(id)))
                return false;
    return true;
}

static bool is_glass(const struct point *model)
{
    return model->negative_bonds > GLASSY_FROM && model->negative_bonds < 1 - GLASSY_FROM;
}

/* omega is known well for the pure model and roughly for the glass. A small one is the cautious
 * choice for the others, since it lets corrections linger. */
static struct transition transition_of(const struct curves *curves)
{
    const struct point *model = &curves->of->rows[0]->point;
    if (is_glass(model))
        return (struct transition){OBS_XI_SG, OBS_ABS_Q, OBS_Q2, 1.0};
    if (!point_has_disorder(model))
        return (struct transition){OBS_BINDER, OBS_ABS_M, OBS_M2, 0.83};
    return (struct transition){all_have(curves, OBS_XI) ? OBS_XI : OBS_BINDER, OBS_ABS_M,
                               model->random_field != 0 ? OBS_CHI_CONNECTED : OBS_M2, 0.5};
}

static void drop_size(struct sizes *sizes, size_t index, const char *why)
{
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
    if (fit->chance < POOR_FIT_CHANCE) {
        statistical *= sqrt(fit->chi2 / (double)fit->freedom);
        correction *= sqrt(fit->chi2 / (double)fit->freedom);
    }
    return (struct critical_number){{value, hypot(statistical, correction)},
                                    statistical,
                                    correction,
                                    fit->chi2,
                                    fit->chance,
                                    fit->freedom};
}

/* Gauss-Newton, from a crossing. The steps are damped because an interpolated curve has kinks. */
static bool fit_beta(struct critical *critical, struct sizes *sizes, const struct landmark *start)
{
    double beta = start->beta.value, ratio = start->value.value;
    struct corrections corrections = {critical->transition.omega, CROSSING_A_WIDTH * ratio,
                                      B_WIDTH * ratio};
    for (int step = 0; step < MAX_STEPS; step++) {
        expand_sizes(sizes, beta, critical->transition.crossing);
        if (sizes->count < 2)
            return false;
        struct scaling_fit fit = scaling_fit(sizes->data, sizes->count, corrections);
        if (!(fabs(fit.slope.value) < 0.01 * fit.slope.error)) {
            beta += fit.slope.value / (1 + step / 4.0);
            continue;
        }
        if (fit.chance < FAILED_FIT_CHANCE && sizes->count > 3) {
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
static struct critical_number fit_power(const struct critical *critical, const struct sizes *sizes,
                                        enum observable_id id, bool of_slope)
{
    for (size_t i = 0; i < sizes->count; i++) {
        const struct expansion *near = sizes->of[i].near;
        struct estimate y = curve_point_estimate(of_slope ? &near->slope : &near->at, id);
        int side = sizes->of[i].curve->side;
        if (!(y.value > 0 && y.error > 0))
            return (struct critical_number){{NAN, NAN}, NAN, NAN, NAN, NAN, 0};
        sizes->data[i] =
            (struct scaling_datum){side, log(side), log(y.value), y.error / y.value, 0};
    }
    struct corrections corrections = {critical->transition.omega, POWER_LAW_A_WIDTH, B_WIDTH};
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
                sizes->of[i].beta_gain * near->at.deviations[j].of[critical->transition.crossing];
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

static void fit_exponents(struct critical *critical, const struct sizes *sizes)
{
    const struct transition *transition = &critical->transition;
    struct critical_number power = fit_power(critical, sizes, transition->crossing, true);
    double p = power.estimate.value;
    critical->of[CRITICAL_NU] = transformed(power, 1 / p, 1 / (p * p));

    power = fit_power(critical, sizes, transition->susceptibility, false);
    double volume = transition->susceptibility == OBS_CHI_CONNECTED ? 0 : 3; /* N <m^2>, N <q^2> */
    critical->of[CRITICAL_GAMMA_OVER_NU] = transformed(power, power.estimate.value + volume, 1);

    power = fit_power(critical, sizes, transition->order, false);
    critical->of[CRITICAL_BETA_OVER_NU] = transformed(power, -power.estimate.value, 1);
}

static void fit_all(struct critical *critical, const struct curves *curves,
                    const struct landmark *start)
{
    struct sizes sizes = {0, allocate(critical->n_sizes, sizeof *sizes.of),
                          allocate(critical->n_sizes, sizeof *sizes.data)};
    struct size_note *note = critical->sizes;
    for (const struct curve *curve = curves->of; curve < curves->of + curves->count; curve++) {
        note += curve->side != note->side;
        if (note->why_left_out && curve_covers(curve, start->beta.value)) {
            note->why_left_out = NULL;
            sizes.of[sizes.count++] = (struct size){curve, NULL, note, 0};
        }
    }
    if (fit_beta(critical, &sizes, start))
        fit_exponents(critical, &sizes);
    else
        critical->refusal = "the crossings drift out of the temperatures that were simulated; "
                            "widen their range, or add larger sizes";
    for (size_t i = 0; i < sizes.count; i++)
        free(sizes.of[i].near);
    free(sizes.of);
    free(sizes.data);
}

/* A larger lattice reaches less far, so the crossing of the largest is covered by the most. */
static const struct landmark *last_crossing(const struct critical *critical)
{
    for (size_t i = critical->crossings.count; i-- > 0;)
        if (critical->crossings.of[i].observable == critical->transition.crossing)
            return &critical->crossings.of[i];
    return NULL;
}

static const char *refusal_for(const struct critical *critical, const struct curves *curves)
{
    if (critical->n_sizes < 2)
        return "it takes rows that are ok at two or more sizes";
    const struct point *model = &curves->of->rows[0]->point;
    if (model->h != 0 && !is_glass(model))
        return "a ferromagnet in a uniform field has none";
    if (!all_have(curves, critical->transition.crossing))
        return "a spin glass needs overlaps; set run.replicas to 2 or more";
    if (!last_crossing(critical) && point_has_disorder(model))
        return "no two sizes clearly cross; add temperatures on both sides of the transition, or "
               "raise model.samples";
    if (!last_crossing(critical))
        return "no two sizes clearly cross where both have data, and reweighting does not go where "
               "the energy histograms have no overlap; add temperatures near the transition, or "
               "raise run.sweeps";
    return NULL;
}

struct critical critical_estimate(const struct curves *curves)
{
    struct critical critical = {.transition = {OBS_BINDER, OBS_ABS_M, OBS_M2, NAN},
                                .crossing_value = {NAN, NAN},
                                .sizes = allocate(curves->count, sizeof *critical.sizes)};
    for (int id = 0; id < CRITICAL_COUNT; id++)
        critical.of[id] = (struct critical_number){{NAN, NAN}, NAN, NAN, NAN, NAN, 0};
    for (size_t c = 0; c < curves->count; c++)
        if (!c || curves->of[c].side != curves->of[c - 1].side)
            critical.sizes[critical.n_sizes++] = (struct size_note){
                curves->of[c].side, "none of its energy histograms has overlap with beta_c"};

    if (curves->count) {
        critical.transition = transition_of(curves);
        bool glassy = critical.transition.crossing == OBS_XI_SG;
        landmarks_add_crossings(&critical.crossings, curves, glassy ? OBS_Q_BINDER : OBS_BINDER);
        landmarks_add_crossings(&critical.crossings, curves, glassy ? OBS_XI_SG : OBS_XI);
        if (!glassy)
            landmarks_add_peaks(&critical.peaks, curves, OBS_CHI);
        landmarks_add_peaks(&critical.peaks, curves, OBS_C);
    }
    critical.refusal = refusal_for(&critical, curves);
    if (!critical.refusal)
        fit_all(&critical, curves, last_crossing(&critical));
    if (critical.refusal)
        critical.n_sizes = 0;
    return critical;
}

void critical_free(struct critical *critical)
{
    free(critical->crossings.of);
    free(critical->peaks.of);
    free(critical->sizes);
}
