/* The CPU baseline: checkerboard Metropolis with a byte per spin, a table of acceptance
 * thresholds and one xorshift draw per site, on one core, at L = 128 and T_c.
 * GCC makes its acceptance a branch, which is often mispredicted; -DBRANCH_FREE avoids that.
 * Usage: textbook_cpu SWEEPS. Prints flips/ns, then the last magnetisation per site. */
#include "clock.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 128, WRAP = SIDE - 1, SITES = SIDE * SIDE * SIDE };
static const double critical_beta = 0.221654626;

static int8_t spins[SITES];

static int8_t *row_at(long y, long z)
{
    return &spins[((z & WRAP) * SIDE + (y & WRAP)) * SIDE];
}

static uint64_t xorshift(uint64_t state)
{
    state ^= state << 13;
    state ^= state >> 7;
    return state ^ state << 17;
}

/* A spin with n neighbours on its side flips if its draw is at most threshold[n]. Returns the
 * generator's new state. */
__attribute__((noinline)) static uint64_t update_row(long y, long z, long colour,
                                                     const uint64_t threshold[7], uint64_t draw)
{
    int8_t *row = row_at(y, z);
    const int8_t *south = row_at(y - 1, z), *north = row_at(y + 1, z);
    const int8_t *below = row_at(y, z - 1), *above = row_at(y, z + 1);
    for (long x = (y + z + colour) & 1; x < SIDE; x += 2) {
        int neighbours =
            row[(x - 1) & WRAP] + row[(x + 1) & WRAP] + south[x] + north[x] + below[x] + above[x];
        int aligned = row[x] * neighbours / 2 + 3;
        draw = xorshift(draw);
#ifdef BRANCH_FREE
        row[x] -= 2 * row[x] * (draw <= threshold[aligned]);
#else
        row[x] *= 1 - 2 * (draw <= threshold[aligned]);
#endif
    }
    return draw;
}

int main(int argc, char **argv)
{
    long sweeps = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (sweeps < 1) {
        fputs("usage: textbook_cpu SWEEPS\n", stderr);
        return 2;
    }
    uint64_t threshold[7], draw = 0x9E3779B97F4A7C15;
    for (int aligned = 0; aligned <= 6; aligned++) {
        int cost = 4 * aligned - 12;
        threshold[aligned] =
            cost <= 0 ? UINT64_MAX : (uint64_t)ldexp(exp(-critical_beta * cost), 64);
    }
    memset(spins, 1, sizeof spins);

    double begun = clock_seconds();
    for (long pass = 0; pass < 2 * sweeps; pass++)
        for (long z = 0; z < SIDE; z++)
            for (long y = 0; y < SIDE; y++)
                draw = update_row(y, z, pass & 1, threshold, draw);
    double seconds = clock_seconds() - begun;

    long magnetisation = 0;
    for (long i = 0; i < SITES; i++)
        magnetisation += spins[i];
    printf("%g %g\n", 1e-9 * SITES * (double)sweeps / seconds, (double)magnetisation / SITES);
    return 0;
}
