/* The first stage of a Swendsen-Wang step: which bonds are active, and each site's coin.
 *
 * A satisfied bond is active with probability 1 - exp(-2 beta). A field is a bond to a *ghost spin*
 * that never turns: for a site along h + h_i, it is active with 1 - exp(-2 beta |h + h_i|). */
#ifndef ISING_CLUSTER_BONDS_H
#define ISING_CLUSTER_BONDS_H

#include "cluster/tile.h"
#include "multispin/update.h"

KERNEL_INLINE word neighbour_back(const struct neighbours *neighbours, int axis, uint32_t parity,
                                  uint32_t layer)
{
    const word *of = neighbours->of;
    if (axis == Y)
        return select_bits(word_of(upper_line_bits(parity, layer)), of[Y_INSIDE], of[Y_OUTSIDE]);
    return of[axis == X ? X_PREVIOUS : Z_PREVIOUS];
}

/* For the visited cell's sites of one parity. */
KERNEL_INLINE void draw_bonds(const struct visit *at, const struct rule *rule, uint64_t round,
                              word tid, struct cell drawn[DRAWN_KINDS])
{
    const uint32_t parity = at->pass.parity;
    const struct surroundings around = gather_coupled(at);
    const word *spins = around.self.layer;
    word real[LAYERS];
    UNROLLED_FOR(layer, LAYERS) {
        real[layer] = real_sites(&at->model->layout, &at->pass, &at->edges, parity, layer);
        UNROLLED_FOR(axis, AXES)
            drawn[axis].layer[layer] =
                real[layer] &
                ~(spins[layer] ^ neighbour_back(&around.layer[layer], axis, parity, layer));
        drawn[DRAWN_GHOST].layer[layer] = word_of(0);
    }

    const struct probability bond = rule->cluster.bond;
    struct events active[LAYERS];
    ROLLED_FOR(int turn = 0; turn < AXES; turn++) {
        const struct stream stream = cluster_stream(rule->key, round, tid, turn, parity);
        draw_events(odds_of(&bond, 1), &stream, active);
        UNROLLED_FOR(axis, AXES) /* a constant index keeps the words in registers */
            UNROLLED_FOR(layer, LAYERS)
                drawn[axis].layer[layer] &= active[layer].of[0] | (axis == turn ? 0 : ALL_SITES);
    }

    if (rule->cluster.has_field) {
        const struct stream stream = cluster_stream(rule->key, round, tid, DRAWN_GHOST, parity);
        draw_events(odds_of(rule->cluster.ghost, 2), &stream, active);
        const struct cell negative = negative_field(at, parity);
        UNROLLED_FOR(layer, LAYERS) {
            word tied[2];
            UNROLLED_FOR(which, 2)
                tied[which] =
                    (spins[layer] ^ rule->cluster.points_down[which]) & active[layer].of[which];
            drawn[DRAWN_GHOST].layer[layer] =
                real[layer] & select_bits(negative.layer[layer], tied[1], tied[0]);
        }
    }

    const struct stream stream = cluster_stream(rule->key, round, tid, DRAWN_COIN, parity);
    drawn[DRAWN_COIN] = stream_draw(&stream, 0);
}

/* Once both parities are put together. A line that is all padding has no place. */
INLINE void keep_drawn(const struct cluster_memory *memory, struct line line,
                       const uint32_t drawn[DRAWN_KINDS])
{
    if (line.y >= memory->layout->axis[Y].sites || line.z >= memory->layout->axis[Z].sites)
        return;
    const struct line_bonds bonds = {{drawn[X], drawn[Y], drawn[Z]}, drawn[DRAWN_COIN]};
    const struct line_marks tied = {drawn[DRAWN_GHOST], 0};
    memory->bonds[line_index(memory->layout, line)] = bonds;
    memory->marks[line_index(memory->layout, line)] = tied;
}

#endif
