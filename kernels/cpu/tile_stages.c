#include "cluster/label.h"
#include "cluster/turn.h"
#include "cpu/vector_pass.h"

static void label(const struct cluster_memory *memory, uint32_t tile)
{
    struct labelling work;
    label_tile(memory, tile, &work);
}

static void join_faces(const struct cluster_memory *memory, uint32_t tile)
{
    struct crossings list;
    UNROLLED_FOR(axis, AXES)
        join_face(memory, tile, axis, &list);
}

static void turn(const struct cluster_memory *memory, uint32_t tile, struct storage storage,
                 uint32_t *spins)
{
    struct turning work;
    turn_tile(memory, tile, &work, storage, spins);
}

const struct tile_stages IN_THIS_SET(tile_stages) = {label, join_faces, turn};
