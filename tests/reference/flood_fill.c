#include "reference/flood_fill.h"

#include <stdlib.h>

enum { UNSEEN = -2 };

static void fill_from(int side, const uint8_t *bonds, int32_t start, int32_t label, int32_t *labels,
                      int32_t *stack)
{
    int depth = labels[start] == UNSEEN;
    if (depth)
        labels[stack[0] = start] = label;
    while (depth > 0) {
        int32_t site = stack[--depth];
        for (int axis = 0, stride = 1; axis < 3; axis++, stride *= side) {
            int at = site / stride % side;
            int32_t next = site + ((at + 1) % side - at) * stride;
            int32_t previous = site + ((at + side - 1) % side - at) * stride;
            if (bonds[next] >> axis & 1 && labels[next] == UNSEEN)
                labels[stack[depth++] = next] = label;
            if (bonds[site] >> axis & 1 && labels[previous] == UNSEEN)
                labels[stack[depth++] = previous] = label;
        }
    }
}

int32_t *flood_fill(int side, const uint8_t *bonds)
{
    int32_t sites = side * side * side;
    int32_t *labels = calloc((size_t)sites, sizeof *labels),
            *stack = calloc((size_t)sites, sizeof *stack);
    for (int32_t site = 0; site < sites; site++)
        labels[site] = UNSEEN;
    for (int32_t site = 0; site < sites; site++)
        if (bonds[site] & GHOST_BOND)
            fill_from(side, bonds, site, TIED_TO_GHOST, labels, stack);
    for (int z0 = 0; z0 < side; z0 += 16)
        for (int y0 = 0; y0 < side; y0 += 16)
            for (int x0 = 0; x0 < side; x0 += 32)
                for (int i = 0; i < 32 * 16 * 16; i++) {
                    int x = x0 + i % 32, y = y0 + i / 32 % 16, z = z0 + i / 512;
                    int32_t site = (z * side + y) * side + x;
                    if (x < side && y < side && z < side)
                        fill_from(side, bonds, site, site, labels, stack);
                }
    free(stack);
    return labels;
}
