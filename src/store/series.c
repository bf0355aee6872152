#include "store/series.h"

const struct series_kind series_kinds[SERIES_COUNT] = {
    [SERIES_BOND_ENERGY] = {"bond_energy", false, "-sum J_ij s_i s_j, each bond once"},
    [SERIES_MAGNETIZATION] = {"magnetization", false, "sum s_i"},
    [SERIES_FIELD_ALIGNMENT] = {"field_alignment", false, "sum sign(h_i) s_i"},
    [SERIES_STRUCTURE_FACTOR] = {"structure_factor", true,
                                 "|sum s_i exp(i k.r_i)|^2 / N at |k| = 2 pi / L"},
    [SERIES_OVERLAP] = {"overlap", false, "sum s_i s'_i with the next replica"},
    [SERIES_OVERLAP_STRUCTURE_FACTOR] = {"overlap_structure_factor", true,
                                         "structure factor of s_i s'_i"},
    [SERIES_SWAPS] = {"swaps", false, "swaps accepted so far with the next higher T"},
    [SERIES_ROUND_TRIPS] = {"round_trips", false, "round trips so far, counted at the lowest T"},
};
