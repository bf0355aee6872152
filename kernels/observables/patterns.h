/* Observables that need to know where a spin is: Fourier modes, overlaps and correlations. */
#ifndef ISING_PATTERNS_H
#define ISING_PATTERNS_H

#include "backend.h"

/* One chain's share of REGION_SPINS. */
struct spins {
    const struct problem *problem;
    const uint32_t *words;
};

KERNEL_INLINE uint32_t spins_word(struct spins spins, uint32_t parity, uint32_t tid, uint32_t layer)
{
    CHECK_INDEX(parity, 2);
    CHECK_INDEX(tid, spins.problem->model.layout.cells);
    return spins.words[word_index(spins.problem->storage, parity, tid, layer)];
}

KERNEL_INLINE uint32_t real_sites_at(const struct layout *layout, struct place place,
                                     uint32_t parity, uint32_t layer)
{
    struct pass pass = pass_reading(true, layout->odd, parity);
    struct edges edges = edges_at(layout, place.along);
    return real_sites(layout, &pass, &edges, parity, layer);
}

/* The sum of +1 for each set bit and -1 for each clear one, over `sites`. */
KERNEL_INLINE int32_t sum_signs(uint32_t bits, uint32_t sites)
{
    return 2 * (int32_t)count_bits(bits & sites) - (int32_t)count_bits(sites);
}

KERNEL_INLINE struct phase phase_at(struct spins spins, const struct phase *wave,
                                    uint32_t coordinate)
{
    CHECK_INDEX(coordinate, spins.problem->region_bytes[REGION_WAVE] / sizeof *wave);
    return wave[coordinate];
}

struct pattern {
    int64_t sum, mode[MODES];
};

/* Adds a cell's part to the sum and the modes of s_i, or of s_i s'_i if there is a `partner`. */
KERNEL_INLINE void add_cell_pattern(struct spins spins, const uint32_t *partner,
                                    const struct phase *wave, struct place place,
                                    struct pattern *pattern)
{
    const struct layout *layout = &spins.problem->model.layout;
    struct spins partner_spins = {spins.problem, partner};
    uint32_t tid = place_tid(layout, place);
    int32_t line_sum[CELL_LINES] = {0, 0};
    UNROLLED_FOR(layer, LAYERS) {
        uint32_t bits[2], real[2];
        UNROLLED_FOR(parity, 2) {
            bits[parity] = spins_word(spins, parity, tid, layer);
            if (partner)
                bits[parity] ^= ~spins_word(partner_spins, parity, tid, layer);
            real[parity] = real_sites_at(layout, place, parity, layer);
        }
        int32_t layer_sum = 0;
        UNROLLED_FOR(line, CELL_LINES) {
            uint32_t even_sites = upper_line_bits(1 - line, layer);
            int32_t sum = sum_signs(select_bits(even_sites, bits[0], bits[1]),
                                    select_bits(even_sites, real[0], real[1]));
            line_sum[line] += sum;
            layer_sum += sum;
        }
        struct phase phase = phase_at(spins, wave, LAYERS * place.along[Z] + layer);
        pattern->mode[Z_COSINE] += (int64_t)layer_sum * phase.cosine;
        pattern->mode[Z_SINE] += (int64_t)layer_sum * phase.sine;
    }
    UNROLLED_FOR(line, CELL_LINES) {
        struct phase phase = phase_at(spins, wave, CELL_LINES * place.along[Y] + line);
        pattern->mode[Y_COSINE] += (int64_t)line_sum[line] * phase.cosine;
        pattern->mode[Y_SINE] += (int64_t)line_sum[line] * phase.sine;
        pattern->sum += line_sum[line];
    }
}

INLINE uint32_t correlation_distances(const struct layout *layout)
{
    return layout->axis[Z].sites / 2 + 1;
}

/* A cell's part of the sum of s(x, y, z) s(x, y, z + distance). */
KERNEL_INLINE int32_t cell_correlation(struct spins spins, struct place place, uint32_t distance)
{
    const struct layout *layout = &spins.problem->model.layout;
    int32_t sum = 0;
    UNROLLED_FOR(layer, LAYERS) {
        uint32_t z = LAYERS * place.along[Z] + layer, far_z = z + distance;
        if (far_z >= layout->axis[Z].sites)
            far_z -= layout->axis[Z].sites;
        struct place far = {{place.along[X], place.along[Y], far_z / LAYERS}};
        UNROLLED_FOR(parity, 2) {
            uint32_t here = spins_word(spins, parity, place_tid(layout, place), layer);
            uint32_t there =
                spins_word(spins, (parity + z + far_z) % 2, place_tid(layout, far), far_z % LAYERS);
            sum += sum_signs(~(here ^ there), real_sites_at(layout, place, parity, layer));
        }
    }
    return sum;
}

#endif
