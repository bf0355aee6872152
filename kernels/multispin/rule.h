/* The physics of a batch and of each chain, in the form that the update reads.
 *
 * A spin feels the field F = sum J s + h + h_i. Sites fall into classes by how many of their six
 * neighbours pull them along h_i (or up, where there is no random field); F is fixed within one. */
#ifndef ISING_RULE_H
#define ISING_RULE_H

#include <math.h>

#include "random/bernoulli.h"

/* The one update is compiled three times, each with more of the model known to be absent. */
enum variant {
    VARIANT_PLAIN,     /* Metropolis with no field, no disorder and no padding */
    VARIANT_SYMMETRIC, /* Metropolis with no field */
    VARIANT_GENERAL,   /* the only one with whole-lattice flips */
};

struct model {
    struct layout layout;
    enum variant variant;
    bool padded, bonds, field, heatbath;
    uint32_t acceptances; /* 2 where h tells sites with h_i > 0 from those with h_i < 0 */
};

/* The same model, with all that a variant rules out spelled as constants for the compiler. */
INLINE struct model model_as(struct model model, enum variant variant)
{
    model.variant = variant;
    model.padded = variant != VARIANT_PLAIN;
    if (variant != VARIANT_GENERAL) {
        model.field = model.heatbath = false;
        model.acceptances = 1;
    }
    if (variant == VARIANT_PLAIN)
        model.bonds = model.layout.odd = false;
    return model;
}

/* With no field, a flip costs dE = 12 - 4n for n opposed neighbours, so only n < 3 needs a draw. */
enum { SYMMETRIC_CLASSES = 3 };

INLINE int model_classes(const struct model *model)
{
    return model->variant == VARIANT_GENERAL ? (int)MAX_CLASSES : (int)SYMMETRIC_CLASSES;
}

INLINE uint32_t model_disorder_arrays(const struct model *model)
{
    return model->bonds ? FIELD_ARRAYS + BOND_ARRAYS : model->field ? FIELD_ARRAYS : 0;
}

struct acceptance {
    /* That a spin ends up against F: exp(-2 beta |F|) for Metropolis, if it started along F;
     * 1 / (1 + exp(2 beta |F|)) for heat bath, however it started. */
    struct probability against[MAX_CLASSES];
    uint32_t positive[MAX_CLASSES + 1]; /* ALL_SITES where F >= 0; the last is only for alignment */
};

/* For Swendsen-Wang steps. Sites with h_i > 0 come first, or all where there is no random field. */
struct cluster_rule {
    struct probability bond, ghost[2];
    uint32_t points_down[2]; /* ALL_SITES where h + h_i does */
    bool has_field;
};

struct rule {
    uint64_t key;
    uint32_t sample; /* among those that the batch holds */
    struct acceptance acceptance[2];
    struct cluster_rule cluster;
};

/* exp(-x) for x >= 0, to a relative 1e-12, in operations that give the same bits on every machine;
 * the C library's exp() and CUDA's do not. */
INLINE double portable_decay(double x)
{
    if (!(x < 64))
        return 0;
    double small = x * -0x1p-8, sum = 1;
    for (int order = 14; order > 0; order--)
        sum = fma(sum, small / order, 1.0);
    for (int squarings = 0; squarings < 8; squarings++)
        sum *= sum;
    return sum;
}

/* `h` is the uniform field along the random one. */
static inline struct acceptance acceptance_of(bool heatbath, double beta, double random_field,
                                              double h)
{
    struct acceptance acceptance;
    for (int along = 0; along < MAX_CLASSES; along++) {
        double force = (2 * along - NEIGHBOURS) + (random_field + h);
        /* Fields typed in decimals, such as 2.3 and 0.3, cancel only to within rounding. */
        bool free = fabs(force) <= 0x1p-51 * fmax(fabs(random_field), fabs(h));
        double boltzmann = free ? 1 : fmin(portable_decay(2 * beta * fabs(force)), 1 - 0x1p-53);
        acceptance.against[along] =
            probability_of(heatbath ? boltzmann / (1 + boltzmann) : boltzmann);
        acceptance.positive[along] = free || force > 0 ? ALL_SITES : 0;
    }
    acceptance.positive[MAX_CLASSES] = 0;
    return acceptance;
}

static inline struct cluster_rule cluster_rule_of(double beta, double random_field, double h)
{
    struct cluster_rule rule;
    rule.bond = probability_of(1 - portable_decay(2 * beta));
    rule.has_field = h != 0 || random_field != 0;
    for (int which = 0; which < 2; which++) {
        double field = which ? h - random_field : h + random_field;
        rule.ghost[which] =
            probability_of(field == 0 ? 0 : 1 - portable_decay(2 * beta * fabs(field)));
        rule.points_down[which] = field < 0 ? ALL_SITES : 0;
    }
    return rule;
}

#endif
