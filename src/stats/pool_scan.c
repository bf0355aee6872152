/* Streaming the series, a stored chunk at a time. It goes in rounds of bounded memory: threads
 * first take a band of chains each and record it, and then take points and gather their chains. */
#include "cpu/host_limits.h"
#include "fail.h"
#include "integers.h"
#include "stats/pool.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#define FIELD_SERIES (SERIES_BIT(SERIES_MAGNETIZATION) | SERIES_BIT(SERIES_FIELD_ALIGNMENT))

enum {
    MOST_ROUND_BYTES = 256 << 20, /* of digests */
    LEAST_BANDS = 8,              /* that fit in those; a chunk with more is read in several goes */
    THREAD_BYTES = 4 << 20,       /* as long as a thread has less, a round takes further bands */
    CACHE_LINE = 64,
    POINT_SETS = 256,
};

static uint64_t next_multiple(uint64_t from, uint64_t step, uint64_t limit)
{
    return least((from / step + 1) * step, limit);
}

/* Reads, in the place of each chain of the block, the series of its partner. That is the next
 * replica, one ladder further on in its group, or for the last replica the first. */
static void read_partners(struct reader *reader, enum series series, struct block block,
                          union ising_value *values)
{
    size_t step = reader_info(reader)->rungs, group = step * reader_info(reader)->ring_ladders;
    if (block.chain % group == 0 && block.n_chains % group == 0) {
        SCOPED union ising_value *own = allocate(block.n_chains * block.count, sizeof *own);
        reader_series(reader, series, block, own);
        for (size_t c = 0; c < block.n_chains; c++)
            memcpy(values + c * block.count,
                   own + (c - c % group + (c + step) % group) * block.count,
                   block.count * sizeof *own);
        return;
    }
    for (size_t c = block.chain, end = c + block.n_chains; c < end;) {
        size_t own = c % group, partner = (own + step) % group;
        struct block run = {c - own + partner, least(group - greatest(own, partner), end - c),
                            block.first, block.count};
        reader_series(reader, series, run, values + (c - block.chain) * block.count);
        c += run.n_chains;
    }
}

/* A chain of a round. */
struct slot {
    const struct pool_file *file;
    const struct member *member;
    size_t offset, bytes; /* of its digest */
};

/* Consecutive slots, whose chains lie in the same chunks. */
struct band {
    size_t first, count;
};

struct scan {
    const struct pool *pool;
    struct scanner scanner;
    size_t most_bytes;
    const struct pool_file *file; /* with `chain`, the first that no round has taken */
    size_t chain;
    size_t *unread;        /* chains of each file */
    uint8_t *set_of_point; /* the parts of a point are in the same set */

    /* The round. */
    struct slot *slots;
    struct band *bands;
    size_t n_slots, n_bands, bytes;
    char *digests;
    size_t room; /* for them */
};

static struct piece whole_chain(const struct scan *scan, const struct slot *slot)
{
    return (struct piece){slot->file, slot->member, &scan->pool->points[slot->member->point],
                          .count = slot->file->count};
}

static void take_band(struct scan *scan)
{
    const struct pool_file *file = scan->file;
    size_t end =
        next_multiple(scan->chain, reader_tile(file->reader).n_chains, file->info->n_chains);
    size_t most_bytes = scan->bytes + scan->most_bytes / LEAST_BANDS, first = scan->n_slots;
    while (scan->chain < end && scan->bytes <= most_bytes) {
        struct slot slot = {file, &file->members[scan->chain++], .offset = scan->bytes};
        struct piece chain = whole_chain(scan, &slot);
        slot.bytes = scan->scanner.digest_bytes(scan->scanner.context, &chain);
        scan->bytes += divide_up(slot.bytes, CACHE_LINE) * CACHE_LINE;
        scan->slots[scan->n_slots++] = slot;
    }
    scan->bands[scan->n_bands++] = (struct band){first, scan->n_slots - first};
}

/* False if no chains are left. */
static bool plan_round(struct scan *scan)
{
    size_t threads = (size_t)omp_get_max_threads();
    scan->n_slots = scan->n_bands = scan->bytes = 0;
    while (scan->file < scan->pool->files + scan->pool->n_files && scan->bytes < scan->most_bytes &&
           (scan->n_bands % threads || scan->bytes < threads * THREAD_BYTES)) {
        if (scan->file->count && scan->chain < scan->file->info->n_chains) {
            take_band(scan);
        } else {
            scan->file++;
            scan->chain = 0;
        }
    }
    if (scan->bytes >= scan->room) {
        free(scan->digests);
        scan->room = scan->bytes + scan->bytes / 4 + 1;
        scan->digests = allocate_unset(scan->room, 1);
    }
    return scan->n_bands > 0;
}

/* Room for a block of a series, and for its like from the chains' partners. */
struct buffer {
    enum series series;
    size_t length; /* of a measurement */
    union ising_value *own, *partner;
};

static void record_block(const struct scan *scan, const struct slot *slots, struct block block,
                         const struct buffer *buffers, const struct buffer *end)
{
    struct piece piece = {slots->file, .first = block.first - slots->file->first, block.count};
    for (const struct buffer *buffer = buffers; buffer < end; buffer++) {
        reader_series(piece.file->reader, buffer->series, block, buffer->own);
        if (buffer->partner)
            read_partners(piece.file->reader, buffer->series, block, buffer->partner);
    }
    for (size_t c = 0; c < block.n_chains; c++) {
        piece.member = slots[c].member;
        piece.point = &scan->pool->points[piece.member->point];
        for (const struct buffer *buffer = buffers; buffer < end; buffer++) {
            size_t offset = c * block.count * buffer->length;
            piece.of[buffer->series] = buffer->own + offset;
            piece.partner[buffer->series] = buffer->partner ? buffer->partner + offset : NULL;
        }
        if (slots[c].bytes)
            scan->scanner.record(scan->scanner.context, &piece, scan->digests + slots[c].offset);
    }
}

static void record_band(const struct scan *scan, const struct slot *slots, size_t n_chains)
{
    const struct pool_file *file = slots->file;
    unsigned series = scan->scanner.series & file->info->series;
    bool mirrors_overlaps = file->info->flip_every && series & SERIES_BIT(SERIES_OVERLAP);
    size_t width = reader_tile(file->reader).count, room = n_chains * least(width, file->count);
    struct buffer buffers[SERIES_COUNT], *end = buffers;
    for (int s = 0; s < SERIES_COUNT; s++) {
        if (!(series & SERIES_BIT(s)))
            continue;
        *end = (struct buffer){s, .length = series_length(s, file->info->side)};
        end->own = allocate_unset(room * end->length, sizeof *end->own);
        if (mirrors_overlaps && FIELD_SERIES & SERIES_BIT(s))
            end->partner = allocate_unset(room, sizeof *end->partner);
        end++;
    }
    for (size_t c = 0; c < n_chains; c++)
        memset(scan->digests + slots[c].offset, 0, slots[c].bytes);
    struct block block = {(size_t)(slots->member - file->members), n_chains, file->first, 0};
    for (uint64_t last = file->first + file->count; block.first < last;
         block.first += block.count) {
        block.count = next_multiple(block.first, width, last) - block.first;
        record_block(scan, slots, block, buffers, end);
    }
    for (const struct buffer *buffer = buffers; buffer < end; buffer++) {
        free(buffer->own);
        free(buffer->partner);
    }
    size_t unread;
#pragma omp atomic capture
    unread = scan->unread[file - scan->pool->files] -= n_chains;
    if (unread == 0)
        reader_rest(file->reader);
}

static void gather_set(const struct scan *scan, size_t set)
{
    for (const struct slot *slot = scan->slots; slot < scan->slots + scan->n_slots; slot++) {
        if (scan->set_of_point[slot->member->point] != set || !slot->bytes)
            continue;
        struct piece chain = whole_chain(scan, slot);
        scan->scanner.gather(scan->scanner.context, &chain, scan->digests + slot->offset);
    }
}

void pool_scan(const struct pool *pool, struct scanner scanner)
{
    SCOPED struct slot *slots = allocate_unset(pool->n_chains, sizeof *slots);
    SCOPED struct band *bands = allocate_unset(pool->n_chains, sizeof *bands);
    SCOPED size_t *unread = allocate(pool->n_files, sizeof *unread);
    SCOPED uint8_t *sets = allocate(pool->n_points, sizeof *sets);
    for (size_t f = 0; f < pool->n_files; f++)
        unread[f] = pool->files[f].info->n_chains;
    for (size_t p = 1; p < pool->n_points; p++)
        sets[p] =
            (sets[p - 1] + !!point_compare(&pool->points[p - 1], &pool->points[p])) % POINT_SETS;
    size_t n_sets = least(pool->n_points, POINT_SETS);
    uint64_t at_hand = host_limits_free_bytes((uint64_t)omp_get_max_threads() - 1);
    struct scan scan = {pool,
                        scanner,
                        clamped(at_hand / 4, 1, MOST_ROUND_BYTES),
                        pool->files,
                        .unread = unread,
                        sets,
                        slots,
                        bands};
    while (plan_round(&scan)) {
#pragma omp parallel if (pool->n_chains > 1)
        {
#pragma omp for schedule(dynamic)
            for (size_t b = 0; b < scan.n_bands; b++)
                record_band(&scan, &slots[bands[b].first], bands[b].count);
#pragma omp for schedule(dynamic) nowait
            for (size_t set = 0; set < n_sets; set++)
                gather_set(&scan, set);
        }
    }
    free(scan.digests);
}
