/* Clusters, found the plain way. */
#ifndef ISING_TESTS_FLOOD_FILL_H
#define ISING_TESTS_FLOOD_FILL_H

#include <stdint.h>

enum { GHOST_BOND = 1 << 3, TIED_TO_GHOST = -1 };

/* `bonds` has a byte for each site, in the order (z, y, x): 1 << axis for an active bond back along
 * that axis, and GHOST_BOND. Returns, for free(), the lowest site of each site's cluster in the
 * order of docs/method.md, or TIED_TO_GHOST. */
int32_t *flood_fill(int side, const uint8_t *bonds);

#endif
