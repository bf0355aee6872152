/* The largest value that each index and sum can take at one size, worked out in wider numbers. */
#include "audit/subject.h"
#include "backend.h"
#include "cpu/cursor.h"
#include "multispin/launch.h"
#include "observables/observed.h"

typedef unsigned __int128 huge;

uint32_t largest_gpu_batch(const struct subject *subject)
{
    uint32_t chains = MAX_BATCH_WARPS / divide_up(subject->cells, WARP_THREADS);
    return chains < ISING_MAX_CHAINS ? chains : ISING_MAX_CHAINS;
}

/* The error of a rounded reciprocal grows with the number, and first shows at the end of a lap. So
 * if both ends of the last lap come out right, all the laps before it do. */
static bool check_laps(const struct subject *subject, int axis, uint32_t numbers)
{
    uint32_t length = subject->extent[axis], lap = numbers / length;
    const struct axis *along = &subject->layout.axis[axis];
    if (axis_laps(along, lap * length) == lap && axis_laps(along, lap * length + length - 1) == lap)
        return true;
    return FAULT(subject, "overflow: the quick division by %u cells is wrong near %u", length,
                 lap * length);
}

static bool check_last_word(const struct subject *subject, struct storage storage)
{
    uint32_t array = bond_array(1, NEIGHBOURS - 1), tid = subject->cells - 1;
    huge last = (huge)array * storage.array_words + (huge)tid * storage.cell_step +
                (huge)(LAYERS - 1) * storage.layer_step;
    if (word_index(storage, array, tid, LAYERS - 1) == last &&
        last < (huge)(FIELD_ARRAYS + BOND_ARRAYS) * storage.array_words &&
        storage.array_words >= (huge)LAYERS * subject->cells &&
        cell_index(subject->cells, array, tid) == (huge)array * subject->cells + tid)
        return true;
    return FAULT(subject, "overflow: the index of the last word of array %u is wrong", array);
}

bool check_overflow(const struct subject *subject)
{
    const struct layout *layout = &subject->layout;
    const huge sites = (huge)subject->side * subject->side * subject->side;
    const huge arrays = FIELD_ARRAYS + BOND_ARRAYS, chains = ISING_MAX_CHAINS;
    const huge warps = (huge)shape_of_pencils(layout, 1).warps * largest_gpu_batch(subject);
    const uint32_t numbers = subject->cells + MAX_LANES;
    const uint32_t tallied = subject->cells < TALLY_CELLS ? subject->cells : TALLY_CELLS;
    const uint32_t fewest_lanes = 4;
    const struct {
        const char *name;
        huge value, limit;
    } bounds[] = {
        {"a step between cells", storage_by_layer(layout).layer_step, INT32_MAX},
        {"the number of cells in a disorder sample", arrays * subject->cells, UINT32_MAX},
        {"the number of bytes in a batch",
         chains * (arrays + 3) * storage_by_layer(layout).array_words * sizeof(uint32_t),
         INT64_MAX},
        {"the number of warps in a batch", warps + BLOCK_WARPS, INT32_MAX},
        {"the tid of a hot start or of disorder", sites / 128 + 1, UINT32_MAX},
        {"a tid, below the bits of a cluster step's streams", numbers, (huge)1 << TID_BITS},
        {"the number of lines", (huge)subject->extent[X] * subject->side * subject->side,
         UINT32_MAX},
        {"the number of open pieces", (huge)cluster_plan_of(layout).n_tiles * TILE_FACE_SITES,
         UINT32_MAX - 1},
        {"a warp's tally", (huge)WARP_THREADS * MAX_PENCIL * MOST_TALLY, UINT32_MAX},
        /* A sweep tallies one parity. */
        {"a CPU lane's tally", (huge)(tallied / fewest_lanes + 1) * MOST_TALLY / 2, UINT32_MAX},
        {"the amplitude of a Fourier mode", sites * PHASE_UNIT, INT64_MAX},
    };
    for (size_t i = 0; i < sizeof bounds / sizeof bounds[0]; i++)
        if (bounds[i].value > bounds[i].limit)
            return FAULT(subject, "overflow: %s can reach %.4g, and only %.4g fits", bounds[i].name,
                         (double)bounds[i].value, (double)bounds[i].limit);
    if ((huge)layout_sites(layout) != sites)
        return FAULT(subject, "overflow: the number of sites is not %.0f", (double)sites);

    const uint32_t sums = SERIES_COUNT * MOST_SUMS * subject->side;
    struct problem largest = {.chains = ISING_MAX_CHAINS,
                              .sums[SERIES_OVERLAP] = 1,
                              .sums_before[SERIES_OVERLAP] = sums - 1,
                              .region_bytes[REGION_TOTALS] = SIZE_MAX};
    struct slot slot = {0, 1 << 20, (1 << 20) - 1};
    if (total_index(&largest, slot, SERIES_OVERLAP, ISING_MAX_CHAINS - 1) !=
        sums * chains * slot.count - 1)
        return FAULT(subject, "overflow: the index of the last total of %d chains is wrong",
                     ISING_MAX_CHAINS);
    return check_laps(subject, X, numbers) &&
           check_laps(subject, Y, numbers / subject->extent[X]) &&
           check_last_word(subject, storage_by_cell(layout)) &&
           check_last_word(subject, storage_by_layer(layout));
}
