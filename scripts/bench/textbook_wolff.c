/* The CPU's baseline for cluster updates: Wolff's single cluster, with a byte per spin, a queue,
 * one xorshift draw for two bonds, and no branch on a draw. On one core, at T_c. Usage:
 * textbook_wolff L SPINS SECONDS. L is a power of two, and SPINS a file of L^3 bytes of +1 or -1
 * from equilibrium. Prints nanoseconds per flipped spin. */
#include "clock.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static const double critical_beta = 0.221654626;

static uint64_t xorshift(uint64_t state)
{
    state ^= state << 13;
    state ^= state >> 7;
    return state ^ state << 17;
}

/* Returns the size of the cluster. */
static size_t flip_cluster(int8_t *spins, uint32_t *queue, uint32_t side, uint64_t *generator)
{
    const uint32_t threshold = (uint32_t)ldexp(1 - exp(-2 * critical_beta), 32);
    uint64_t draw = xorshift(*generator);
    queue[0] = (uint32_t)(draw >> 32) & (side * side * side - 1);
    const int sign = spins[queue[0]] > 0 ? 1 : -1;
    spins[queue[0]] = (int8_t)-sign;
    size_t size = 1;
    for (size_t next = 0; next < size; next++) {
        const uint32_t site = queue[next];
#pragma GCC unroll 3
        for (uint32_t axis = 0, step = 1; axis < 3; axis++, step *= side) {
            const uint32_t along = (side - 1) * step;
            draw = xorshift(draw);
#pragma GCC unroll 2
            for (int way = 0; way < 2; way++) {
                uint32_t neighbour = (site & ~along) | ((way ? site + step : site - step) & along);
                int joins = (spins[neighbour] == sign) & ((uint32_t)(draw >> 32 * way) < threshold);
                spins[neighbour] = (int8_t)(spins[neighbour] - 2 * sign * joins);
                queue[size] = neighbour;
                size += (size_t)joins;
            }
        }
    }
    *generator = draw;
    return size;
}

int main(int argc, char **argv)
{
    const uint32_t side = argc == 4 ? (uint32_t)strtoul(argv[1], NULL, 10) : 0;
    const size_t sites = (size_t)side * side * side;
    int8_t *spins = malloc(sites + 1);
    uint32_t *queue = calloc(sites + 1, sizeof *queue);
    FILE *start = side > 0 && (side & (side - 1)) == 0 ? fopen(argv[2], "rb") : NULL;
    int is_ready = spins && queue && start && fread(spins, 1, sites, start) == sites;
    if (is_ready) {
        uint64_t generator = 0x9E3779B97F4A7C15, flipped = 0;
        const double begun = clock_seconds();
        do
            flipped += flip_cluster(spins, queue, side, &generator);
        while (clock_seconds() - begun < strtod(argv[3], NULL));
        printf("%g\n", 1e9 * (clock_seconds() - begun) / (double)flipped);
    } else {
        fputs("usage: textbook_wolff L SPINS SECONDS\n", stderr);
    }
    if (start)
        fclose(start);
    free(queue);
    free(spins);
    return is_ready ? 0 : 2;
}
