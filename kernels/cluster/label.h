/* The second stage of a step: finding the pieces within one tile.
 *
 * Each site first hangs from the far end of one of its bonds back, which takes no search. That
 * makes trees, whose lowest sites are their *seeds*. The other bonds, or *links*, join trees into
 * pieces. Only seeds need to learn whether they turn, since they can hand it down (see turn.h); so
 * only they, and the sites with a bond across a face, are *marked* to get a label. */
#ifndef ISING_CLUSTER_LABEL_H
#define ISING_CLUSTER_LABEL_H

#include "cluster/forest.h"

/* In the tile's forest, the ghost spin has the first line to itself. */
enum { FIRST_SITE = WORD_BITS };

struct labelling {
    uint32_t parent[FIRST_SITE + TILE_SITES];
    struct line_bonds lines[TILE_LINES]; /* with only the bonds within the tile */
    uint32_t crossing[TILE_LINES];       /* sites with a bond across a face */
    struct line_marks marks[TILE_LINES], open_roots[TILE_LINES];
    uint32_t n_links;
    uint16_t list[LIST_SIZE + LIST_SLACK];
};

KERNEL_INLINE struct forest forest_of_sites(struct labelling *work)
{
    struct forest forest = {work->parent, FIRST_SITE + TILE_SITES, IN_BLOCK};
    return forest;
}

KERNEL_INLINE uint32_t bonds_of_next(const struct cluster_memory *memory, struct line line,
                                     int axis)
{
    return memory->bonds[line_index(memory->layout, line_next(memory->layout, line, axis))]
        .back[axis];
}

KERNEL_INLINE void load_line(const struct cluster_memory *memory, const struct tile *tile,
                             struct labelling *work, uint32_t n)
{
    struct line_bonds within = {{0, 0, 0}, 0};
    uint32_t crossing = 0, tied_to_ghost = 0;
    if (tile_has_line(tile, n)) {
        const struct line line = tile_line(tile, n);
        const struct line_bonds all = memory->bonds[line_index(memory->layout, line)];
        tied_to_ghost = memory->marks[line_index(memory->layout, line)].sites;
        within = bonds_within_tile(all, n);
        UNROLLED_FOR(axis, AXES)
            crossing |= all.back[axis] ^ within.back[axis];
        crossing |= (bonds_of_next(memory, line, X) & 1) << (tile->extent[X] - 1);
        crossing |= n % TILE_Y + 1 == tile->extent[Y] ? bonds_of_next(memory, line, Y) : 0;
        crossing |= n / TILE_Y + 1 == tile->extent[Z] ? bonds_of_next(memory, line, Z) : 0;
    }
    work->lines[n] = within;
    work->crossing[n] = crossing;
    work->marks[n].sites = tied_to_ghost;
    work->open_roots[n].sites = 0;
}

/* A site hangs by its bond along z if it has one, else along y, else along x. Then it moves up to
 * its grandparent: where one thread goes through the sites in order, that is the seed. */
KERNEL_INLINE void grow_trees(const struct tile *tile, struct labelling *work)
{
    const struct forest sites = forest_of_sites(work);
    SITES_AT_ONCE_FOR(n, x, tile) {
        const uint32_t *back = work->lines[n].back;
        const uint32_t site = FIRST_SITE + WORD_BITS * n + x, bit = 1U << x;
        uint32_t step = back[X] & bit ? STEP_X : 0;
        step = back[Y] & bit ? STEP_Y : step;
        step = back[Z] & bit ? STEP_Z : step;
        work->parent[site] = site - step;
    }
    wait_for_block();
    SITES_FOR(n, x, tile) {
        const uint32_t site = FIRST_SITE + WORD_BITS * n + x;
        poke(IN_BLOCK, pointer_of(sites, site), grandparent_of(sites, site));
    }
}

enum link { LINK_ALONG_X, LINK_ALONG_Y, LINK_TO_GHOST, LINK_KINDS };

/* Lists a line's links, as kind * TILE_SITES + site, but for the first `done` of the tile. One that
 * closes a square of bonds adds nothing, and below T_c most do. */
KERNEL_INLINE void list_links(struct labelling *work, uint32_t n, uint32_t done)
{
    const uint32_t *back = work->lines[n].back, x = back[X], y = back[Y], z = back[Z];
    const uint32_t *behind = work->lines[n >= 1 ? n - 1 : n].back;
    const uint32_t *below = work->lines[n >= TILE_Y ? n - TILE_Y : n].back;
    const uint32_t links[LINK_KINDS] = {
        x & (y | z) & ~(y & y << 1 & behind[X]) & ~(z & z << 1 & below[X]),
        y & z & ~(behind[Z] & below[Y]),
        work->marks[n].sites,
    };
    if (done == 0)
        work->marks[n].before = add_to(&work->n_links, count_bits(links[0]) + count_bits(links[1]) +
                                                           count_bits(links[2]));
    uint32_t at = work->marks[n].before - done;
    UNROLLED_FOR(kind, LINK_KINDS) {
        if (kind != LINK_TO_GHOST || links[kind])
            list_bits(work->list, at, kind * TILE_SITES + WORD_BITS * n, links[kind]);
        at += count_bits(links[kind]);
    }
}

KERNEL_INLINE uint32_t in_list(uint32_t count)
{
    return count < LIST_SIZE ? count : (uint32_t)LIST_SIZE;
}

KERNEL_INLINE void join_trees(const struct tile *tile, struct labelling *work)
{
    const struct forest sites = forest_of_sites(work);
    uint32_t done = 0;
    do {
        LINES_FOR(n, tile)
            list_links(work, n, done);
        wait_for_block();
        SHARED_FOR(i, in_list(work->n_links - done)) {
            const uint32_t kind = work->list[i] / TILE_SITES,
                           site = FIRST_SITE + work->list[i] % TILE_SITES;
            const uint32_t far = kind == LINK_TO_GHOST
                                     ? (uint32_t)GHOST
                                     : site - (kind == LINK_ALONG_X ? STEP_X : STEP_Y);
            join(sites, grandparent_of(sites, site), grandparent_of(sites, far));
        }
        wait_for_block();
    } while ((done += LIST_SIZE) < work->n_links);
}

/* A seed with no bond at all is a cluster by itself, and has its coin already. */
KERNEL_INLINE void mark_line(struct labelling *work, uint32_t n, uint32_t lines)
{
    const uint32_t *back = work->lines[n].back, seeds = ~(back[X] | back[Y] | back[Z]);
    const uint32_t bonded = work->marks[n].sites | back[X] >> 1 |
                            (n + 1 < lines ? work->lines[n + 1].back[Y] : 0) |
                            (n + TILE_Y < lines ? work->lines[n + TILE_Y].back[Z] : 0);
    work->marks[n].sites = (seeds & bonded) | work->crossing[n];
}

/* Of a member of the tile's forest; the ghost's is any. */
KERNEL_INLINE uint32_t line_of_member(uint32_t member)
{
    return (member / WORD_BITS - 1) % TILE_LINES;
}

/* Finds the root of each marked site, and so which roots are those of open pieces. */
KERNEL_INLINE void find_roots(const struct tile *tile, struct labelling *work, uint32_t marked,
                              uint16_t *roots)
{
    for (uint32_t done = 0; done < marked; done += LIST_SIZE) {
        LINES_FOR(n, tile)
            list_bits(work->list, work->marks[n].before - done, WORD_BITS * n,
                      work->marks[n].sites);
        wait_for_block();
        SHARED_FOR(i, in_list(marked - done)) {
            const uint32_t site = work->list[i],
                           root = find_root(forest_of_sites(work), FIRST_SITE + site);
            const uint32_t is_open =
                work->crossing[site / WORD_BITS] >> site % WORD_BITS & (root != GHOST);
            roots[done + i] = (uint16_t)root;
            set_bits(&work->open_roots[line_of_member(root)].sites, is_open << root % WORD_BITS);
        }
        wait_for_block();
    }
}

KERNEL_INLINE uint32_t label_of_root(const struct labelling *work, uint32_t root)
{
    const uint32_t n = line_of_member(root), x = root % WORD_BITS;
    const struct line_marks open = work->open_roots[n];
    const uint32_t if_open = FIRST_OPEN + marks_before(open, x),
                   if_closed = work->lines[n].coins >> x & 1;
    const uint32_t label = select_bits(-(open.sites >> x & 1), if_open, if_closed);
    return root == GHOST ? (uint32_t)STAYS : label;
}

/* Each open piece begins as a set of its own in the lattice's forest, with the coin of its root. */
KERNEL_INLINE void plant_pieces(const struct cluster_memory *memory, const struct tile *tile,
                                struct labelling *work, uint32_t open)
{
    LINES_FOR(n, tile)
        list_bits(work->list, work->open_roots[n].before, WORD_BITS * n, work->open_roots[n].sites);
    wait_for_block();
    SHARED_FOR(i, open) {
        const uint32_t piece = piece_index(memory, tile, FIRST_OPEN + i), root = work->list[i];
        memory->pieces[piece] = piece;
        memory->piece_coins[piece] = work->lines[root / WORD_BITS].coins >> root % WORD_BITS & 1;
    }
}

KERNEL_INLINE void label_tile(const struct cluster_memory *memory, uint32_t number,
                              struct labelling *work)
{
    const struct tile tile = tile_numbered(memory, number);
    if (is_first_thread()) {
        work->parent[GHOST] = GHOST;
        work->n_links = 0;
    }
    LINES_FOR(n, &tile)
        load_line(memory, &tile, work, n);
    wait_for_block();
    grow_trees(&tile, work);
    join_trees(&tile, work);

    LINES_FOR(n, &tile)
        mark_line(work, n, worked_lines(&tile));
    const uint32_t marked = count_marks(work->marks, worked_lines(&tile));
    LINES_FOR(n, &tile)
        if (tile_has_line(&tile, n))
            memory->marks[line_index(memory->layout, tile_line(&tile, n))] = work->marks[n];
    uint16_t *labels = tile_labels(memory, &tile, marked);
    find_roots(&tile, work, marked, labels);
    const uint32_t open = count_marks(work->open_roots, worked_lines(&tile));
    SHARED_FOR(i, marked)
        labels[i] = (uint16_t)label_of_root(work, labels[i]);
    plant_pieces(memory, &tile, work, open);
    if (is_first_thread())
        memory->counts[number] = (struct tile_counts){(uint16_t)marked, (uint16_t)open};
}

#endif
