/* |sum s_i exp(i k.r_i)|^2 / N at |k| = 2 pi / L, as the mean of k along y and along z. */
#ifndef ISING_STRUCTURE_FACTOR_H
#define ISING_STRUCTURE_FACTOR_H

#include "observables/observed.h"

enum { Y_COSINE, Y_SINE, Z_COSINE, Z_SINE, MODES };

KERNEL_INLINE void add_modes(const struct observed_cell *cell, const uint32_t *lines,
                             int64_t amplitude[MODES])
{
    int32_t at_y[CELL_LINES] = {0}, at_z[LAYERS] = {0};
    UNROLLED_FOR(i, CELL_LINE_COUNT) {
        int32_t sum = sum_signs(lines[i], cell->sites[i]);
        at_y[i % CELL_LINES] += sum;
        at_z[i / CELL_LINES] += sum;
    }
    UNROLLED_FOR(y, CELL_LINES) {
        struct phase phase = cell->wave[cell_line(cell->place, y).y];
        amplitude[Y_COSINE] += (int64_t)at_y[y] * phase.cosine;
        amplitude[Y_SINE] += (int64_t)at_y[y] * phase.sine;
    }
    UNROLLED_FOR(z, LAYERS) {
        struct phase phase = cell->wave[cell_line(cell->place, z * CELL_LINES).z];
        amplitude[Z_COSINE] += (int64_t)at_z[z] * phase.cosine;
        amplitude[Z_SINE] += (int64_t)at_z[z] * phase.sine;
    }
}

KERNEL_INLINE void add_spin_modes(const struct observed_cell *cell, int64_t *sums)
{
    add_modes(cell, cell->spins, sums);
}

KERNEL_INLINE void add_overlap_modes(const struct observed_cell *cell, int64_t *sums)
{
    add_modes(cell, cell->overlaps, sums);
}

static inline double structure_factor_of(const union ising_value *amplitudes, double sites)
{
    double power = 0;
    for (int mode = 0; mode < MODES; mode++) {
        double amplitude = (double)amplitudes[mode].total / PHASE_UNIT;
        power += amplitude * amplitude;
    }
    return power / (2 * sites);
}

#endif
