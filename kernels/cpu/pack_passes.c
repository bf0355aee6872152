/* Passes over a pack. All lanes are at the same cell, and each has its own rule and key. */
#define WORD_IS_VECTOR
#define LANES_ARE_CHAINS
#include "cpu/instruction_set.h"
#include "cpu/pack.h"
#include "multispin/update.h"

struct lattice {
    word *spins;
    const word *disorder;
    const struct model *model;
};

KERNEL_INLINE struct cell *reached_cell(const struct lattice *lattice, uint32_t tid,
                                        struct reach reach)
{
    const struct layout *layout = &lattice->model->layout;
    CHECK_INDEX(reached_array(reach), layout_arrays(layout));
    CHECK_INDEX(reached_tid(reach, tid), layout->cells);
    return (struct cell *)lattice->spins +
           cell_index(layout->cells, reached_array(reach), reached_tid(reach, tid));
}

KERNEL_INLINE struct cell load_cell(const struct lattice *lattice, uint32_t tid, struct reach reach)
{
    return *reached_cell(lattice, tid, reach);
}

KERNEL_INLINE word load_layer(const struct lattice *lattice, uint32_t tid, struct reach reach,
                              uint32_t layer, uint32_t face_layer)
{
    return reached_cell(lattice, tid, reach)->layer[any_lane(reach.at_face) ? face_layer : layer];
}

KERNEL_INLINE void store_cell(const struct lattice *lattice, uint32_t tid, struct reach reach,
                              struct cell cell)
{
    *reached_cell(lattice, tid, reach) = cell;
}

KERNEL_INLINE struct cell load_disorder(const struct lattice *lattice, uint32_t tid, uint32_t array)
{
    CHECK_INDEX(array, model_disorder_arrays(lattice->model));
    return ((const struct cell *)
                lattice->disorder)[cell_index(lattice->model->layout.cells, array, tid)];
}

KERNEL_INLINE void await_previous_pass(const struct lattice *lattice)
{
    (void)lattice; /* one thread has it all */
}

KERNEL_INLINE struct lattice lattice_of(const struct pack *pack, const struct model *model)
{
    return (struct lattice){(word *)pack->spins, (const word *)pack->disorder, model};
}

KERNEL_INLINE struct visit visit_of(const struct lattice *lattice, uint32_t tid)
{
    const struct layout *layout = &lattice->model->layout;
    const struct place place = place_numbered(layout, tid);
    const word along[AXES] = {word_of(place.along[X]), word_of(place.along[Y]),
                              word_of(place.along[Z])};
    return (struct visit){lattice, lattice->model, .edges = edges_at(layout, along), .tid = tid};
}

KERNEL_INLINE struct stream stream_of(const struct pack *pack, uint64_t sweep, uint32_t purpose)
{
    struct stream stream = {.sweep = sweep, .purpose = purpose};
    for (int lane = 0; lane < LANES; lane++)
        stream.key[lane % WIDES][lane / WIDES] = pack->keys[lane];
    return stream;
}

KERNEL_INLINE void store_tally(struct tally tally, struct lane_tallies *tallies)
{
    store_word(tallies->opposed, tally.opposed);
    store_word(tallies->up, tally.up);
    store_word(tallies->aligned, tally.aligned);
}

KERNEL_INLINE void sweep_as(enum variant variant, bool odd, const struct pack *pack, uint64_t sweep,
                            struct lane_tallies *tallies)
{
    struct model model = model_as(*pack->model, variant);
    model.layout.odd = odd;
    const struct lattice lattice = lattice_of(pack, &model);
    const struct acceptance *acceptances = (const struct acceptance *)pack->acceptances;
    struct stream stream = stream_of(pack, sweep, PURPOSE_PASS);
    struct tally tally = {0};
    for (uint32_t pass = 0; pass < passes_per_sweep(odd); pass++, stream.purpose++) {
        for (uint32_t tid = 0; tid < model.layout.cells; tid++) {
            struct visit at = visit_of(&lattice, tid);
            at.pass = pass_numbered(true, odd, pass);
            stream.tid = word_of(tid);
            update_cell(&at, acceptances, acceptances->against, &stream,
                        tallies && !odd && pass == 1, &tally);
        }
    }
    for (uint32_t tid = 0; tid < model.layout.cells && tallies && odd; tid++) {
        struct visit at = visit_of(&lattice, tid);
        tally_resting_cell(&at, &tally);
    }
    if (tallies)
        store_tally(tally, tallies);
}

static void sweep_pack(const struct pack *pack, uint64_t sweep, struct lane_tallies *tallies)
{
    const bool odd = pack->model->layout.odd;
    if (is_general(pack->model->variant))
        sweep_as(VARIANT_GENERAL, odd, pack, sweep, tallies);
    else if (odd)
        sweep_as(VARIANT_SYMMETRIC, true, pack, sweep, tallies);
    else
        sweep_as(VARIANT_SYMMETRIC, false, pack, sweep, tallies);
}

static void count(const struct pack *pack, uint64_t sweep, struct lane_tallies *tallies,
                  double uniform[MAX_LANES])
{
    const struct lattice lattice = lattice_of(pack, pack->model);
    struct tally tally = {0};
    for (uint32_t tid = 0; tid < pack->model->layout.cells; tid++) {
        const struct visit at = visit_of(&lattice, tid);
        tally_spins(&at, &tally);
    }
    store_tally(tally, tallies);
    const struct stream stream = stream_of(pack, sweep, PURPOSE_FLIP);
    const struct cell bits = stream_draw(&stream, 0);
    for (int lane = 0; lane < LANES; lane++)
        uniform[lane] = uniform_of(bits.layer[0][lane], bits.layer[1][lane]);
}

static void turn(const struct pack *pack, const uint32_t is_accepted[MAX_LANES])
{
    const struct lattice lattice = lattice_of(pack, pack->model);
    for (uint32_t tid = 0; tid < pack->model->layout.cells; tid++)
        turn_cell(&(struct visit){&lattice, .tid = tid},
                  is_below(word_of(0), load_word(is_accepted)));
}

const struct pack_passes IN_THIS_SET(pack_passes) = {LANES, sweep_pack, count, turn};
