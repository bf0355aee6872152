#include "multispin/rule.h"

struct acceptance acceptance_of(bool heatbath, double beta, double random_field, double h)
{
    struct acceptance acceptance;
    uint32_t negatives = 0;
    for (int along = 0; along < MAX_CLASSES; along++) {
        double force = (2 * along - NEIGHBOURS) + (random_field + h);
        /* Fields typed in decimals, such as 2.3 and 0.3, cancel only to within rounding. */
        bool free = fabs(force) <= 0x1p-51 * fmax(fabs(random_field), fabs(h));
        double boltzmann = free ? 1 : fmin(portable_decay(2 * beta * fabs(force)), 1 - 0x1p-53);
        acceptance.against[along] =
            probability_of(heatbath ? boltzmann / (1 + boltzmann) : boltzmann);
        negatives += !free && force < 0;
    }
    acceptance.positive.ones = -(negatives & 1);
    acceptance.positive.twos = -(negatives >> 1 & 1);
    acceptance.positive.fours = -(negatives >> 2);
    acceptance.is_heatbath = heatbath ? ALL_SITES : 0;
    return acceptance;
}

struct cluster_rule cluster_rule_of(double beta, double random_field, double h)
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
