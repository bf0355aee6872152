#ifndef ISING_ENERGY_H
#define ISING_ENERGY_H

#include <math.h>

#include "ising.h"
#include "portable.h"

/* H, from the totals of a measurement: -sum J s s', sum s and sum sign(h_i) s. Being linear, it
 * serves their differences too. Fused operations give the same bits on every machine. */
INLINE double total_energy(const struct ising_chain *chain, double bond_energy,
                           double magnetization, double field_alignment)
{
    if (chain->h == 0 && chain->random_field == 0)
        return bond_energy;
    return fma(-chain->random_field, field_alignment, fma(-chain->h, magnetization, bond_energy));
}

#endif
