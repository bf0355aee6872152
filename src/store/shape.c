#include "store/shape.h"

#include "integers.h"

#include <string.h>

struct block shape_whole(const struct shape *shape)
{
    size_t n_chains = shape->is_present ? shape->axes[AXIS_CHAINS].extent : 0;
    return (struct block){0, n_chains, 0, shape->axes[AXIS_COLUMNS].extent};
}

struct block shape_tile(const struct shape *shape)
{
    return (struct block){0, shape->axes[AXIS_CHAINS].chunk, 0, shape->axes[AXIS_COLUMNS].chunk};
}

static uint64_t value_bits(const struct shape *shape)
{
    return shape->element == ELEMENT_SIGN ? 1 : 64;
}

/* For each index along the slabs. */
static uint64_t plane_values(const struct shape *shape)
{
    return shape->axes[AXIS_SLABS + 1].extent * shape->axes[AXIS_SLABS + 2].extent;
}

size_t shape_entry_values(const struct shape *shape)
{
    return shape->axes[AXIS_SLABS].extent * plane_values(shape);
}

size_t shape_entry_bytes(const struct shape *shape)
{
    return divide_up(shape_entry_values(shape) * value_bits(shape), 8);
}

size_t shape_chunk_values(const struct shape *shape)
{
    struct block tile = shape_tile(shape);
    return tile.n_chains * tile.count * shape->axes[AXIS_SLABS].chunk * plane_values(shape);
}

size_t shape_chunk_bytes(const struct shape *shape)
{
    size_t values = shape_chunk_values(shape);
    return shape->element == ELEMENT_SIGN ? values / 8 + 1 : values * 8;
}

static uint64_t count_cuts(uint64_t first, uint64_t count, uint64_t step)
{
    return count ? divide_up(first + count, step) - first / step : 0;
}

uint64_t block_count_pieces(struct block block, struct block tile)
{
    return count_cuts(block.chain, block.n_chains, tile.n_chains) *
           count_cuts(block.first, block.count, tile.count);
}

/* What a block has in common with the tile whose corner is there. */
static struct block overlap(struct block block, struct block tile, uint64_t chain, uint64_t column)
{
    struct block piece = {greatest(block.chain, chain), .first = greatest(block.first, column)};
    piece.n_chains = least(block.chain + block.n_chains, chain + tile.n_chains) - piece.chain;
    piece.count = least(block.first + block.count, column + tile.count) - piece.first;
    return piece;
}

struct block block_piece(struct block block, struct block tile, uint64_t i)
{
    uint64_t bands = greatest(count_cuts(block.chain, block.n_chains, tile.n_chains), 1);
    return overlap(block, tile, (block.chain / tile.n_chains + i % bands) * tile.n_chains,
                   (block.first / tile.count + i / bands) * tile.count);
}

static uint64_t count_slabs(const struct shape *shape)
{
    return divide_up(shape->axes[AXIS_SLABS].extent, shape->axes[AXIS_SLABS].chunk);
}

uint64_t block_count_chunks(struct block block, const struct shape *shape)
{
    return block_count_pieces(block, shape_tile(shape)) * count_slabs(shape);
}

struct place block_chunk(struct block block, const struct catalog *catalog, int array, uint64_t i)
{
    const struct shape *shape = &catalog->of[array];
    struct block tile = shape_tile(shape), piece = block_piece(block, tile, i / count_slabs(shape));
    return (struct place){array,
                          {piece.chain - piece.chain % tile.n_chains,
                           piece.first - piece.first % tile.count,
                           i % count_slabs(shape) * shape->axes[AXIS_SLABS].chunk}};
}

bool block_is_chunk(struct block block, const struct shape *shape)
{
    return shape->element != ELEMENT_SIGN && block_count_chunks(block, shape) == 1 &&
           block.n_chains * block.count * shape_entry_bytes(shape) == shape_chunk_bytes(shape);
}

static void insert_bits(uint8_t *chunk, unsigned shift, const uint8_t *bits, uint64_t count)
{
    size_t size = divide_up(count, 8), touched = divide_up(shift + count, 8);
    if (!shift)
        memcpy(chunk, bits, size);
    for (size_t i = 0; shift && i < size; i++) {
        chunk[i] |= bits[i] >> shift;
        if (i + 1 < touched)
            chunk[i + 1] = (uint8_t)(bits[i] << (8 - shift));
    }
}

static void extract_bits(const uint8_t *chunk, unsigned shift, uint8_t *bits, uint64_t count)
{
    size_t size = divide_up(count, 8), touched = divide_up(shift + count, 8);
    if (!shift)
        memcpy(bits, chunk, size);
    for (size_t i = 0; shift && i < size; i++)
        bits[i] =
            (uint8_t)(chunk[i] << shift | (i + 1 < touched ? chunk[i + 1] >> (8 - shift) : 0));
    if (count % 8)
        bits[size - 1] &= (uint8_t)(0xFF << (8 - count % 8));
}

void block_exchange(const struct shape *shape, struct block block, uint8_t *values,
                    struct place place, uint8_t *chunk, enum direction direction)
{
    const uint64_t *corner = place.corner;
    struct block tile = shape_tile(shape);
    struct block both = overlap(block, tile, corner[AXIS_CHAINS], corner[AXIS_COLUMNS]);
    struct axis slabs = shape->axes[AXIS_SLABS];
    uint64_t plane_bits = plane_values(shape) * value_bits(shape);
    uint64_t count =
        both.count * least(slabs.chunk, slabs.extent - corner[AXIS_SLABS]) * plane_bits;
    for (size_t c = both.chain; c < both.chain + both.n_chains; c++) {
        uint64_t ours = (c - block.chain) * block.count + both.first - block.first;
        uint64_t theirs =
            (c - corner[AXIS_CHAINS]) * tile.count + both.first - corner[AXIS_COLUMNS];
        uint64_t at = theirs * slabs.chunk * plane_bits;
        uint8_t *bits =
            values + ours * shape_entry_bytes(shape) + corner[AXIS_SLABS] * plane_bits / 8;
        if (direction == INTO_CHUNK)
            insert_bits(chunk + at / 8, at % 8, bits, count);
        else
            extract_bits(chunk + at / 8, at % 8, bits, count);
    }
}
