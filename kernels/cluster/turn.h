/* The last stage of a step: each cluster turns over, or not, by the coin of its lowest site. The
 * seeds look that up, and hand it down their trees, 32 sites at a time. */
#ifndef ISING_CLUSTER_TURN_H
#define ISING_CLUSTER_TURN_H

#include "cluster/join.h"
#include "multispin/line.h"

struct turning {
    uint32_t turns[TILE_LINES];       /* the sites that are so far known to */
    uint32_t hangs[AXES][TILE_LINES]; /* the sites that hang along each axis */
    struct line_marks marks[TILE_LINES];
    bool label_turns[MOST_LABELS], marked_turns[TILE_SITES + LIST_SLACK];
};

KERNEL_INLINE void load_trees(const struct cluster_memory *memory, const struct tile *tile,
                              struct turning *work, uint32_t n)
{
    struct line_bonds bonds = {{0, 0, 0}, 0};
    struct line_marks marks = {0, 0};
    if (tile_has_line(tile, n)) {
        bonds = bonds_within_tile(memory->bonds[line_index(memory->layout, tile_line(tile, n))], n);
        marks = memory->marks[line_index(memory->layout, tile_line(tile, n))];
    }
    const uint32_t x = bonds.back[X], y = bonds.back[Y], z = bonds.back[Z];
    work->hangs[Z][n] = z;
    work->hangs[Y][n] = y & ~z;
    work->hangs[X][n] = x & ~y & ~z;
    work->marks[n] = marks;
    work->turns[n] = bonds.coins & ~(x | y | z | marks.sites); /* sites with no bond at all */
}

/* Returns whether the line has learnt anything from those behind and below it. */
KERNEL_INLINE bool hand_down(struct turning *work, uint32_t n)
{
    const uint32_t behind = peek(IN_BLOCK, &work->turns[n >= 1 ? n - 1 : n]);
    const uint32_t below = peek(IN_BLOCK, &work->turns[n >= TILE_Y ? n - TILE_Y : n]);
    const uint32_t was = peek(IN_BLOCK, &work->turns[n]), runs = work->hangs[X][n];
    uint32_t turns = was | (work->hangs[Y][n] & behind) | (work->hangs[Z][n] & below);
    /* Along x: adding 1 at the foot of a run of set bits clears them all. */
    const uint32_t feet = runs & ~(runs << 1);
    turns |= runs & ~(runs + (turns << 1 & feet));
    poke(IN_BLOCK, &work->turns[n], turns);
    return turns != was;
}

/* A word has sites of two lines. The lower line sees to the even array, the upper to the odd. */
KERNEL_INLINE void turn_line(const struct layout *layout, const struct tile *tile,
                             const struct turning *work, struct storage storage, uint32_t *spins,
                             uint32_t n)
{
    const uint32_t parity = n % CELL_LINES, lower = n - parity;
    const struct line line = tile_line(tile, lower);
    if (tile_has_line(tile, lower))
        turn_bits(&spins[word_index(storage, parity, line_tid(layout, line), line.z % LAYERS)],
                  /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): lines come in pairs */
                  select_bits(upper_line_bits(parity, line.z % LAYERS), work->turns[lower + 1],
                              work->turns[lower]));
}

KERNEL_INLINE void turn_tile(const struct cluster_memory *memory, uint32_t number,
                             struct turning *work, struct storage storage, uint32_t *spins)
{
    const struct tile tile = tile_numbered(memory, number);
    const struct tile_counts counts = memory->counts[number];
    const uint16_t *labels = tile_labels(memory, &tile, counts.marked);
    prefetch(labels, counts.marked * sizeof *labels);
    LINES_FOR(n, &tile)
        load_trees(memory, &tile, work, n);
    if (is_first_thread()) {
        work->label_turns[STAYS] = false;
        work->label_turns[TURNS] = true;
    }
    SHARED_FOR(i, counts.open) {
        const uint32_t root =
            find_root(forest_of_pieces(memory), piece_index(memory, &tile, FIRST_OPEN + i));
        work->label_turns[FIRST_OPEN + i] = memory->piece_coins[root];
    }
    wait_for_block();
    SHARED_FOR(i, counts.marked) {
        CHECK_INDEX(labels[i], FIRST_OPEN + counts.open);
        work->marked_turns[i] = work->label_turns[labels[i]];
    }
    wait_for_block();
    LINES_FOR(n, &tile)
        work->turns[n] |=
            spread_truths(work->marked_turns + work->marks[n].before, work->marks[n].sites);
    wait_for_block();
    bool has_learnt;
    do {
        has_learnt = false;
        LINES_FOR(n, &tile)
            has_learnt |= hand_down(work, n);
    } while (any_in_block(has_learnt));
    LINES_FOR(n, &tile)
        turn_line(memory->layout, &tile, work, storage, spins, n);
}

#endif
