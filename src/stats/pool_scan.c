/* Streaming a file's series, a stored chunk at a time. */
#include "fail.h"
#include "integers.h"
#include "stats/pool.h"

#include <stdlib.h>
#include <string.h>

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
        union ising_value *own = allocate(block.n_chains * block.count, sizeof *own);
        reader_series(reader, series, block, own);
        for (size_t c = 0; c < block.n_chains; c++)
            memcpy(values + c * block.count,
                   own + (c - c % group + (c + step) % group) * block.count,
                   block.count * sizeof *own);
        free(own);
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

/* Room for a block of each series that is read; NULL for the others. */
struct buffers {
    union ising_value *own[SERIES_COUNT], *partner[SERIES_COUNT];
};

static void read_block(struct reader *reader, struct block block, const struct buffers *buffers)
{
    for (int s = 0; s < SERIES_COUNT; s++) {
        if (buffers->own[s])
            reader_series(reader, s, block, buffers->own[s]);
        if (buffers->partner[s])
            read_partners(reader, s, block, buffers->partner[s]);
    }
}

static struct piece piece_of(const struct pool_file *file, struct block block, size_t row,
                             const struct buffers *buffers)
{
    struct piece piece = {block.chain + row, block.first - file->first, block.count,
                          .has_flips = file->flip_every > 0};
    for (int s = 0; s < SERIES_COUNT; s++) {
        piece.of[s] = buffers->own[s] ? buffers->own[s] + row * block.count : NULL;
        piece.partner[s] = buffers->partner[s] ? buffers->partner[s] + row * block.count : NULL;
    }
    return piece;
}

void pool_scan(const struct pool_file *file, unsigned series, size_t band,
               void (*visit)(void *context, const struct piece *piece), void *context)
{
    if (!file->count)
        return;
    struct reader *reader = pool_acquire(file);
    struct block tile = reader_tile(reader);
    series &= reader_info(reader)->series;
    bool mirrors_overlaps = file->flip_every && series & SERIES_BIT(SERIES_OVERLAP);
    struct buffers buffers = {0};
    for (int s = 0; s < SERIES_COUNT; s++) {
        if (series & SERIES_BIT(s))
            buffers.own[s] = allocate(tile.n_chains * tile.count, sizeof(union ising_value));
        if (mirrors_overlaps && series & FIELD_SERIES & SERIES_BIT(s))
            buffers.partner[s] = allocate(tile.n_chains * tile.count, sizeof(union ising_value));
    }

    uint64_t end = file->first + file->count;
    for (struct block block = {0}; block.chain < file->n_chains; block.chain += block.n_chains) {
        block.n_chains =
            least(next_multiple(block.chain, tile.n_chains, file->n_chains) - block.chain, band);
        for (block.first = file->first; block.first < end; block.first += block.count) {
            block.count = next_multiple(block.first, tile.count, end) - block.first;
            read_block(reader, block, &buffers);
            for (size_t row = 0; row < block.n_chains; row++) {
                struct piece piece = piece_of(file, block, row, &buffers);
                visit(context, &piece);
            }
        }
    }
    for (int s = 0; s < SERIES_COUNT; s++) {
        free(buffers.own[s]);
        free(buffers.partner[s]);
    }
    pool_release(file, reader);
}
