#include "reference/labels.h"

#include <stdlib.h>
#include <string.h>

#include "batch.h"
#include "fail.h"
#include "reference/flood_fill.h"
#include "system/hash.h"

enum { BACK_X = 1, BACK_Y = 2, BACK_Z = 4, ALL_BONDS = 7 };

/* Each gives a site's bonds, as flood_fill takes them. */
typedef int pattern(int side, int x, int y, int z);

static int at_random(int side, int x, int y, int z, double bond, double ghost)
{
    uint64_t bits = hash_word((uint64_t)side, ((uint64_t)z * ISING_MAX_L + y) * ISING_MAX_L + x);
    int bonds = 0;
    for (int kind = 0; kind < 4; kind++, bits >>= 16)
        bonds |= ((double)(bits & 0xFFFF) < 0x10000 * (kind < 3 ? bond : ghost)) << kind;
    return bonds;
}

#define PATTERN(name, bonds)                       \
    static int name(int side, int x, int y, int z) \
    {                                              \
        (void)side, (void)x, (void)y, (void)z;     \
        return bonds;                              \
    }

PATTERN(empty, 0)
PATTERN(full, ALL_BONDS)
PATTERN(percolating, at_random(side, x, y, z, 0.25, 0))
PATTERN(dense, at_random(side, x, y, z, 0.5, 0))
PATTERN(with_ghost, at_random(side, x, y, z, 0.2, 0.02))
PATTERN(only_wrapping, (x == 0) * BACK_X | (y == 0) * BACK_Y | (z == 0) * BACK_Z)
/* Every site on a tile's face is an open piece by itself: the most labels that there can be. */
PATTERN(only_crossing, (x % 32 == 0) * BACK_X | (y % 16 == 0) * BACK_Y | (z % 16 == 0) * BACK_Z)
/* Teeth along x, on spines along y, on one along z; all meet at their highest sites. */
PATTERN(comb, (x > 0) * BACK_X | (x == side - 1 && y > 0) * BACK_Y |
                  (x == side - 1 && y == side - 1 && z > 0) * BACK_Z)
/* One path through every site, to and fro. */
PATTERN(snake,
        (x > 0) * BACK_X | (y > 0 && x == (y % 2 ? side - 1 : 0)) * BACK_Y |
            (z > 0 && x == (z % 2 && side % 2 ? side - 1 : 0) && y == (z % 2 ? side - 1 : 0)) *
                BACK_Z)
/* A staircase that winds round the torus along all three axes. */
PATTERN(helix, 1 << (x + y + z) % 3)

/* In each plane of x, square rings about the middle, each cut and joined to the next one in. */
static int spiral(int side, int x, int y, int z)
{
    (void)x;
    int ring = (int)least(least(y, z), least(side - 1 - y, side - 1 - z)), far = side - 1 - ring;
    bool along_y = (z == ring || z == far) && y > ring,
         along_z = (y == ring || y == far) && z > ring;
    bool is_cut = y == ring && z == ring + 1, leads_in = y == ring && z == ring && ring > 0;
    return (along_y || leads_in) * BACK_Y | (along_z && !is_cut) * BACK_Z;
}

/* Gives each site the coin `bit` of its number plus one, and sees which sites turn. */
static void read_label_bit(struct ising_batch *batch, const uint8_t *bonds, int bit,
                           int32_t *labels)
{
    const struct layout *layout = &batch->problem.model.layout;
    size_t side = (size_t)batch->spec.system.L, sites = side * side * side;
    size_t bytes = batch->problem.clusters.bytes;
    char *copy = allocate(bytes, 1);
    struct cluster_memory memory = cluster_memory_at(layout, &batch->problem.clusters, NULL, copy);
    for (size_t site = 0; site < sites; site++) {
        uint32_t x = site % side, place = x % 32;
        uint32_t line =
            line_index(layout, (struct line){x / 32, site / side % side, site / side / side});
        for (int axis = 0; axis < AXES; axis++)
            memory.bonds[line].back[axis] |= (bonds[site] >> axis & 1U) << place;
        memory.bonds[line].coins |= ((site + 1) >> bit & 1U) << place;
        memory.marks[line].sites |= (uint32_t)(bonds[site] >= GHOST_BOND) << place;
    }
    batch->backend->write(batch->engine, REGION_CLUSTERS, 0, copy, bytes);
    batch->backend->fill(batch->engine, REGION_SPINS, 0, 0,
                         batch->problem.region_bytes[REGION_SPINS]);
    batch->backend->turn_clusters(batch->engine, 0, 1);
    int8_t *spins = allocate(sites, 1);
    if (!ising_get_spins(batch, 0, spins))
        fail("%s", ising_error(batch));
    for (size_t site = 0; site < sites; site++)
        labels[site] += (spins[site] > 0) << bit;
    free(spins);
    free(copy);
}

static int32_t first_wrong_site(struct ising_batch *batch, pattern *bonds_at)
{
    int side = batch->spec.system.L, sites = side * side * side, site = 0;
    uint8_t *bonds = allocate((size_t)sites, 1);
    for (int i = 0; i < sites; i++)
        bonds[i] = (uint8_t)bonds_at(side, i % side, i / side % side, i / side / side);
    int32_t *expected = flood_fill(side, bonds), *found = allocate((size_t)sites, sizeof *found);
    for (int bit = 0; sites >> bit; bit++)
        read_label_bit(batch, bonds, bit, found);
    while (site < sites && found[site] - 1 == expected[site])
        site++;
    free(found);
    free(expected);
    free(bonds);
    return site < sites ? site : -1;
}

const char *labels_differ(enum ising_backend backend, int threads, int side)
{
#define NAMED(pattern)    \
    {                     \
#pattern, pattern \
    }
    const struct {
        const char *name;
        pattern *bonds_at;
    } cases[] = {NAMED(empty),      NAMED(full),          NAMED(percolating),   NAMED(dense),
                 NAMED(with_ghost), NAMED(only_wrapping), NAMED(only_crossing), NAMED(comb),
                 NAMED(snake),      NAMED(helix),         NAMED(spiral)};
    static char text[ISING_ERROR_SIZE];
    struct ising_spec spec = {
        {.L = side},       1, &(struct ising_chain){.T = 4}, .cluster_every = 1, .backend = backend,
        .threads = threads};
    struct ising_batch *batch = ising_create(&spec, text);
    int32_t wrong = batch ? -1 : 0;
    for (size_t i = 0; wrong < 0 && i < sizeof cases / sizeof cases[0]; i++) {
        wrong = first_wrong_site(batch, cases[i].bonds_at);
        snprintf(text, sizeof text, "L = %d, %s: site %d has another label", side, cases[i].name,
                 wrong);
    }
    ising_destroy(batch);
    return wrong < 0 ? NULL : text;
}
