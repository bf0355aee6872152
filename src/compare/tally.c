#include "compare/tally.h"

#include "fail.h"
#include "integers.h"
#include "store/layout.h"
#include "store/workers.h"
#include "system/packed.h"

#include <stdlib.h>
#include <string.h>

#define COMMON(pair, field) least(reader_info((pair).a)->field, reader_info((pair).b)->field)

static bool is_earlier(const struct discrepancy *x, const struct discrepancy *y)
{
    if (x->sweep != y->sweep)
        return x->sweep < y->sweep;
    return x->row != y->row ? x->row < y->row : x->within < y->within;
}

static void merge(struct tally *total, struct tally part)
{
    if (part.differing && (!total->differing || is_earlier(&part.first, &total->first)))
        total->first = part.first;
    total->compared += part.compared;
    total->differing += part.differing;
}

/* A dataset, cut into pieces that threads read and compare side by side. */
struct scan {
    struct pair pair;
    enum array array;
    struct block piece; /* its largest extent */
    size_t rows;
    uint64_t columns;
    size_t value_bytes; /* of one row in one column */
};

static void read_piece(const struct scan *scan, struct reader *reader, struct block block,
                       void *values)
{
    if (scan->array == ARRAY_SPINS)
        reader_spins(reader, block.first, block.chain, block.n_chains, values);
    else if (scan->array == ARRAY_FINAL_SPINS)
        reader_spins(reader, FINAL_SPINS, block.chain, block.n_chains, values);
    else if (scan->array == ARRAY_FIELD_SIGNS)
        reader_field_signs(reader, block.chain, values);
    else if (scan->array == ARRAY_BONDS)
        reader_bonds(reader, block.chain, (int)block.first, values);
    else
        reader_series(reader, (enum series)scan->array, block, values);
}

/* Bit for bit, reals too. */
static struct tally compare_numbers(const struct scan *scan, struct block block,
                                    const union ising_value *a, const union ising_value *b)
{
    size_t depth = scan->value_bytes / sizeof *a, count = block.n_chains * block.count * depth;
    struct tally tally = {.compared = count};
    if (memcmp(a, b, count * sizeof *a) == 0)
        return tally;
    const struct schedule *sweeps = &reader_info(scan->pair.a)->measurements;
    for (size_t i = 0; i < count; i++) {
        if (a[i].total == b[i].total)
            continue;
        struct discrepancy found = {schedule_sweep(sweeps, block.first + i / depth % block.count),
                                    block.chain + i / depth / block.count, i % depth, a[i], b[i]};
        merge(&tally, (struct tally){.differing = 1, .first = found});
    }
    return tally;
}

static uint64_t count_differing_bits(const uint8_t *a, const uint8_t *b, size_t bytes)
{
    uint64_t count = 0;
    size_t at = 0;
    for (uint64_t x = 0, y = 0; at + sizeof x <= bytes; at += sizeof x) {
        memcpy(&x, a + at, sizeof x);
        memcpy(&y, b + at, sizeof y);
        count += (uint64_t)__builtin_popcountll(x ^ y);
    }
    for (; at < bytes; at++)
        count += (uint64_t)__builtin_popcount(a[at] ^ b[at]);
    return count;
}

static struct tally compare_lattice(const uint8_t *a, const uint8_t *b, int side,
                                    struct discrepancy place)
{
    struct tally tally = {.compared = site_count(side), .first = place};
    if (memcmp(a, b, packed_bytes(side)) == 0)
        return tally;
    uint64_t site = 0;
    while (a[site / 8] == b[site / 8])
        site += 8;
    while (packed_sign(a, site) == packed_sign(b, site))
        site++;
    tally.differing = count_differing_bits(a, b, packed_bytes(side));
    tally.first.within += site;
    tally.first.a.total = packed_sign(a, site);
    tally.first.b.total = packed_sign(b, site);
    return tally;
}

static struct tally compare_lattices(const struct scan *scan, struct block block, const uint8_t *a,
                                     const uint8_t *b)
{
    const struct run_info *info = reader_info(scan->pair.a);
    struct discrepancy place = {0};
    if (scan->array == ARRAY_SPINS)
        place.sweep = schedule_sweep(&info->snapshots, block.first);
    else if (scan->array == ARRAY_FINAL_SPINS)
        place.sweep = info->sweeps_done;
    else
        place.within = block.first * site_count(info->side);
    struct tally tally = {0};
    for (size_t i = 0; i < block.n_chains; i++) {
        place.row = block.chain + i;
        size_t offset = i * scan->value_bytes;
        merge(&tally, compare_lattice(a + offset, b + offset, info->side, place));
    }
    return tally;
}

static struct tally run_scan(struct scan scan)
{
    uint64_t bands = divide_up(scan.rows, scan.piece.n_chains);
    uint64_t pieces = bands * divide_up(scan.columns, scan.piece.count);
    struct tally total = {0};
    if (!bands || !pieces)
        return total;
#pragma omp parallel num_threads(least(pieces, workers_suited(reader_info(scan.pair.a)->side)))
    {
        void *a = allocate(scan.piece.n_chains * scan.piece.count, scan.value_bytes);
        void *b = allocate(scan.piece.n_chains * scan.piece.count, scan.value_bytes);
        struct tally own = {0};
#pragma omp for schedule(dynamic) nowait
        for (uint64_t i = 0; i < pieces; i++) {
            struct block block = {.chain = i % bands * scan.piece.n_chains,
                                  .first = i / bands * scan.piece.count};
            block.n_chains = least(scan.piece.n_chains, scan.rows - block.chain);
            block.count = least(scan.piece.count, scan.columns - block.first);
            read_piece(&scan, scan.pair.a, block, a);
            read_piece(&scan, scan.pair.b, block, b);
            merge(&own, scan.array < ARRAY_SPINS ? compare_numbers(&scan, block, a, b)
                                                 : compare_lattices(&scan, block, a, b));
        }
#pragma omp critical
        merge(&total, own);
        free(a);
        free(b);
    }
    return total;
}

struct tally tally_series(struct pair pair, enum series series)
{
    struct block piece = reader_tile(pair.a);
    piece.count = observables[series].axis ? 1 : piece.count;
    size_t length = series_length(series, reader_info(pair.a)->side);
    return run_scan((struct scan){pair, (enum array)series, piece, COMMON(pair, n_chains),
                                  COMMON(pair, measurements.count),
                                  length * sizeof(union ising_value)});
}

static struct tally tally_lattices(struct pair pair, enum array array, size_t at_once, size_t rows,
                                   uint64_t columns)
{
    struct block piece = {.n_chains = at_once, .count = 1};
    size_t bytes = packed_bytes(reader_info(pair.a)->side);
    return run_scan((struct scan){pair, array, piece, rows, columns, bytes});
}

struct tally tally_snapshots(struct pair pair)
{
    return tally_lattices(pair, ARRAY_SPINS, reader_lattice_run(pair.a), COMMON(pair, n_chains),
                          COMMON(pair, snapshots.count));
}

struct tally tally_final_spins(struct pair pair)
{
    return tally_lattices(pair, ARRAY_FINAL_SPINS, reader_lattice_run(pair.a),
                          COMMON(pair, n_chains), 1);
}

struct tally tally_field_signs(struct pair pair)
{
    return tally_lattices(pair, ARRAY_FIELD_SIGNS, 1, COMMON(pair, n_samples), 1);
}

struct tally tally_bonds(struct pair pair)
{
    return tally_lattices(pair, ARRAY_BONDS, 1, COMMON(pair, n_samples), BOND_AXES);
}
