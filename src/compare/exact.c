#include "compare/exact.h"

#include "compare/datasets.h"
#include "integers.h"
#include "number.h"
#include "output/job.h"
#include "system/packed.h"

#include <string.h>

/* How many values of an array differ, and the earliest by column, chain and place. */
struct discrepancy {
    uint64_t count;
    uint64_t column, chain, within;
    union ising_value a, b;
};

static void add_discrepancy(struct discrepancy *total, struct discrepancy found)
{
    uint64_t count = total->count + found.count;
    bool is_earlier =
        found.column != total->column ? found.column < total->column : found.chain < total->chain;
    if (found.count && (!total->count || is_earlier))
        *total = found;
    total->count = count;
}

static union ising_value value_at(const struct shape *shape, const uint8_t *entry, uint64_t i)
{
    if (shape->element == ELEMENT_SIGN)
        return (union ising_value){packed_sign(entry, i)};
    return ((const union ising_value *)entry)[i];
}

/* Bit for bit, reals too. */
static struct discrepancy compare_entries(const struct shape *shape, const uint8_t *a,
                                          const uint8_t *b)
{
    struct discrepancy found = {0};
    bool is_signs = shape->element == ELEMENT_SIGN;
    for (size_t at = 0, size = shape_entry_bytes(shape); at < size; at += sizeof(uint64_t)) {
        uint64_t x = 0, y = 0;
        memcpy(&x, a + at, least(sizeof x, size - at));
        memcpy(&y, b + at, least(sizeof y, size - at));
        if (x != y && !found.count)
            found.within = is_signs ? 8 * at + __builtin_clzll(__builtin_bswap64(x ^ y)) : at / 8;
        found.count += is_signs ? __builtin_popcountll(x ^ y) : x != y;
    }
    found.a = value_at(shape, a, found.within);
    found.b = value_at(shape, b, found.within);
    return found;
}

/* Threads read and compare its pieces side by side. */
static struct discrepancy scan(struct store *a, struct store *b, int array, struct block both)
{
    const struct shape *shape = &a->catalog.of[array];
    struct block tile = shape_tile(shape);
    size_t entry = shape_entry_bytes(shape), n_pieces = block_count_pieces(both, tile);
    struct discrepancy total = {0};
#pragma omp parallel for schedule(dynamic) num_threads(clamped(n_pieces, 1, workers_suited(entry)))
    for (size_t i = 0; i < n_pieces; i++) {
        struct block piece = block_piece(both, tile, i);
        size_t size = piece.n_chains * piece.count * entry;
        uint8_t *ours = reallocate(NULL, 2, size), *theirs = ours + size;
        store_read(a, array, piece, ours, NULL);
        store_read(b, array, piece, theirs, NULL);
        struct discrepancy own = {0};
        for (size_t k = memcmp(ours, theirs, size) != 0 ? 0 : size; k * entry < size; k++) {
            struct discrepancy found = compare_entries(shape, ours + k * entry, theirs + k * entry);
            found.chain = piece.chain + k / piece.count;
            found.column = piece.first + k % piece.count;
            add_discrepancy(&own, found);
        }
        free(ours);
#pragma omp critical
        add_discrepancy(&total, own);
    }
    return total;
}

static char *describe_place(const struct run_info *info, const struct shape *shape,
                            struct discrepancy at, uint64_t sweep)
{
    bool is_disorder = shape->content == CONTENT_FIXED;
    const struct ising_chain *chain =
        &info->chains[is_disorder ? info->chain_with[at.chain] : at.chain];
    unsigned shown =
        info->varied & (is_disorder ? run_disorder(info) : ~PARAMETER_BIT(PARAMETER_H));
    if (!is_disorder)
        shown |= PARAMETER_BIT(PARAMETER_T) | (chain->h != 0 ? PARAMETER_BIT(PARAMETER_H) : 0);
    char *point = chain_text(chain, shown, false), *place = NULL;
    if (info->n_disorders)
        text_append(&point, "sample %u%s", chain->sample, is_disorder ? "" : ", ");
    if (is_disorder)
        text_append(&place, "%s", point);
    else
        text_append(&place, "chain %" PRIu64 " (%sreplica %u), sweep %" PRIu64, at.chain, point,
                    chain->replica, sweep);
    free(point);
    const struct axis *axes = shape->axes;
    if (is_disorder && axes[AXIS_COLUMNS].scale)
        text_append(&place, ", %s %" PRIu64, axes[AXIS_COLUMNS].scale, at.column);
    uint64_t y = axes[AXIS_SLABS + 1].extent, x = axes[AXIS_SLABS + 2].extent;
    if (axes[AXIS_SLABS + 2].scale)
        text_append(&place, ", site z=%" PRIu64 " y=%" PRIu64 " x=%" PRIu64, at.within / x / y,
                    at.within / x % y, at.within % x);
    else if (axes[AXIS_SLABS].scale)
        text_append(&place, ", %s %" PRIu64, axes[AXIS_SLABS].scale, at.within);
    return place;
}

/* Whether the events that both have fall on the same sweeps. */
static bool are_aligned(const struct schedule *a, const struct schedule *b)
{
    uint64_t common = least(a->count, b->count);
    uint64_t telling = a->listed || b->listed ? common : least(common, 2); /* two fix a line */
    for (uint64_t k = 0; k < telling; k++)
        if (schedule_sweep(a, k) != schedule_sweep(b, k))
            return false;
    return true;
}

static void compare_array(struct reader *a, struct reader *b, int array, struct comparison *result,
                          uint64_t *first_sweep)
{
    const struct shape *shape = &a->store.catalog.of[array], *other = &b->store.catalog.of[array];
    if (!shape->is_present || !other->is_present || !are_aligned(&shape->times, &other->times))
        return;
    uint64_t sweep = shape->content == CONTENT_STATE ? a->info.sweeps_done : 0;
    if (shape->content == CONTENT_STATE && sweep != b->info.sweeps_done) {
        text_append(&result->differences, "%s: after sweep %" PRIu64 " against %" PRIu64 "\n",
                    shape->name, sweep, b->info.sweeps_done);
        return;
    }
    struct block both = shape_whole(shape), theirs = shape_whole(other);
    both = (struct block){0, least(both.n_chains, theirs.n_chains), 0,
                          least(both.count, theirs.count)};
    bool is_signs = shape->element == ELEMENT_SIGN;
    uint64_t compared = both.n_chains * both.count * shape_entry_values(shape);
    *(is_signs ? &result->sites : &result->numbers) += compared;
    struct discrepancy at = scan(&a->store, &b->store, array, both);
    if (!at.count)
        return;
    sweep = shape->content == CONTENT_RECORDS ? schedule_sweep(&shape->times, at.column) : sweep;
    SCOPED char *place = describe_place(&a->info, shape, at, sweep);
    text_append(&result->differences,
                "%s: %" PRIu64 " of %" PRIu64 " %s differ, first at %s: ", shape->name, at.count,
                compared, is_signs ? "sites" : "values", place);
    if (shape->element == ELEMENT_REAL)
        text_append(&result->differences, "%s against %s\n", number_format(at.a.real).text,
                    number_format(at.b.real).text);
    else
        text_append(&result->differences, "%" PRId64 " against %" PRId64 "\n", at.a.total,
                    at.b.total);
    if (sweep < *first_sweep) {
        free(result->first);
        result->first = text_format("%s, %s", shape->name, place);
        *first_sweep = sweep;
    }
}

/* Labels, axes and anything that a user has added: all but the bulk, which has a faster way. */
static void compare_other_datasets(struct reader *a, struct reader *b, char **lines)
{
    if (a->info.n_chains != b->info.n_chains)
        text_append(lines, "chains: %zu against %zu\n", a->info.n_chains, b->info.n_chains);
    const char *bulk[ARRAY_COUNT + 1] = {0}, **next = bulk;
    int last = a->info.sweeps_done == b->info.sweeps_done ? ARRAY_FINAL_SPINS : ARRAY_LADDER_STATE;
    for (int array = 0; array <= last; array++)
        if (a->store.catalog.of[array].is_present && b->store.catalog.of[array].is_present)
            *next++ = a->store.catalog.of[array].name;
    datasets_compare(&a->store.files[0]->h5, &b->store.files[0]->h5, bulk, lines);
}

struct comparison compare_exactly(struct reader *a, struct reader *b)
{
    struct comparison result = {0};
    /* A start lattice enters the keys, which are compared below, so its file may have moved. */
    SCOPED char *keys = stored_differences(&a->info, &b->info, OVERLOOK_START_PATH);
    if (keys)
        text_append(&result.differences, "config: %s\n", keys);
    else if (a->info.seed != b->info.seed)
        text_append(&result.differences, "seed: %" PRIu64 " against %" PRIu64 "\n", a->info.seed,
                    b->info.seed);
    if (a->info.flaw)
        text_append(&result.differences, "%s %s\n", a->info.path, a->info.flaw);
    if (b->info.flaw)
        text_append(&result.differences, "%s %s\n", b->info.path, b->info.flaw);
    if (a->info.side != b->info.side)
        return result;
    compare_other_datasets(a, b, &result.differences);
    /* Causes come before their effects: disorder, then lattices, then what is measured on them. */
    uint64_t first_sweep = UINT64_MAX;
    for (int i = 0; i < ARRAY_LADDER_STATE && !a->info.flaw && !b->info.flaw; i++)
        compare_array(a, b, (SERIES_COUNT + i) % ARRAY_LADDER_STATE, &result, &first_sweep);
    return result;
}
