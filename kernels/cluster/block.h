/* The threads that work on one tile together: a *block* of a GPU, or a single thread of the CPU.
 * The stages of a step are written once, in these operations, which each back end defines.
 *
 *   SHARED_FOR(i, count)        the threads share the turns of this loop
 *   LINES_FOR(n, tile)          likewise for a tile's first worked_lines(tile), which may be
 * padding SITES_FOR(n, x, tile)       likewise for their sites; each thread goes up a column along
 * z SITES_AT_ONCE_FOR           the same, where no site depends on another is_first_thread()
 *   wait_for_block()
 *   any_in_block(truth)         waits too; asked only of work that a lone thread does in one go
 *   peek, poke                  a word that others may be changing, where any value of its will do
 *   lower_to, add_to, set_bits  atomic; the first two return what the word was
 *   turn_bits(word, bits)       flips them; no other thread has that word
 *   prefetch(start, bytes)      a hint
 *   count_marks(marks, lines)   fills in each line's `before`, waits, and returns the number of all
 *   list_bits(list, at, first, bits)
 *                               puts `first` plus the place of each set bit in a list from `at` on,
 *                               up to LIST_SIZE; it may overwrite LIST_SLACK entries after them
 *   spread_truths(truths, bits) keeps the k-th set bit where truths[k] holds
 *
 * A thread that followed only its own line's bonds would leave most of its warp idle, and a CPU
 * guessing how long each loop is. So work is first put in lists, which are then shared out. */
#ifndef ISING_CLUSTER_BLOCK_H
#define ISING_CLUSTER_BLOCK_H

#include "cluster/tile.h"
#include "multispin/word.h"

/* Whether a word is the block's own, or other blocks are using it too. */
enum scope { IN_BLOCK, IN_LATTICE };

#ifdef __CUDACC__
#include "cuda/block.cuh"
#else
#include "cpu/block.h"
#endif

/* How many marks the tile has before this site of the line. */
KERNEL_INLINE uint32_t marks_before(struct line_marks marks, uint32_t x)
{
    return marks.before + count_bits(marks.sites & ((1U << x) - 1));
}

#endif
