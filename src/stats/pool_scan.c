/* Streaming a file's series, a stored chunk at a time. */
#include "fail.h"
#include "integers.h"
#include "stats/pool.h"

#include <stdlib.h>
#include <string.h>

#define FIELD_SERIES (SERIES_BIT(SERIES_MAGNETIZATION) | SERIES_BIT(SERIES_FIELD_ALIGNMENT))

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

struct scan {
    const struct pool *pool;
    const struct pool_file *file;
    /* Room for a block of each series that is read; NULL for the others. */
    union ising_value *own[SERIES_COUNT], *partner[SERIES_COUNT];
    void (*visit)(void *context, const struct piece *piece);
    void *context;
};

static void visit_block(const struct scan *scan, struct block block)
{
    const struct pool_file *file = scan->file;
    for (int s = 0; s < SERIES_COUNT; s++) {
        if (scan->own[s])
            reader_series(file->reader, s, block, scan->own[s]);
        if (scan->partner[s])
            read_partners(file->reader, s, block, scan->partner[s]);
    }
    for (size_t c = 0; c < block.n_chains; c++) {
        const struct member *member = &file->members[block.chain + c];
        struct piece piece = {file, member, &scan->pool->points[member->point],
                              block.first - file->first, .count = block.count};
        for (int s = 0; s < SERIES_COUNT; s++) {
            size_t offset = c * block.count * series_length(s, file->info->side);
            piece.of[s] = scan->own[s] ? scan->own[s] + offset : NULL;
            piece.partner[s] = scan->partner[s] ? scan->partner[s] + offset : NULL;
        }
        scan->visit(scan->context, &piece);
    }
}

static void scan_file(struct scan scan, unsigned series, size_t band)
{
    const struct run_info *info = scan.file->info;
    struct block tile = reader_tile(scan.file->reader);
    bool mirrors_overlaps = info->flip_every && series & SERIES_BIT(SERIES_OVERLAP);
    size_t room = least(band, tile.n_chains) * tile.count;
    for (int s = 0; s < SERIES_COUNT; s++) {
        if (series & SERIES_BIT(s))
            scan.own[s] = allocate(room * series_length(s, info->side), sizeof(union ising_value));
        if (mirrors_overlaps && series & FIELD_SERIES & SERIES_BIT(s))
            scan.partner[s] = allocate(room, sizeof(union ising_value));
    }
    uint64_t end = scan.file->first + scan.file->count;
    for (struct block block = {0}; block.chain < info->n_chains; block.chain += block.n_chains) {
        block.n_chains =
            least(next_multiple(block.chain, tile.n_chains, info->n_chains) - block.chain, band);
        for (block.first = scan.file->first; block.first < end; block.first += block.count) {
            block.count = next_multiple(block.first, tile.count, end) - block.first;
            visit_block(&scan, block);
        }
    }
    for (int s = 0; s < SERIES_COUNT; s++) {
        free(scan.own[s]);
        free(scan.partner[s]);
    }
    reader_rest(scan.file->reader);
}

void pool_scan(const struct pool *pool, unsigned series,
               size_t (*band)(const struct pool *, const struct pool_file *),
               void (*visit)(void *context, const struct piece *piece), void *context)
{
    for (const struct pool_file *file = pool->files; file < pool->files + pool->n_files; file++)
        if (file->count)
            scan_file((struct scan){pool, file, .visit = visit, .context = context},
                      series & file->info->series, band ? band(pool, file) : SIZE_MAX);
}
