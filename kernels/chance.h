/* Exact Bernoulli draws for the 128 sites of a cell at once, at about 7 random bits a site.
 *
 * Give a site one random bit after another. If the first 1 comes at depth j, which has probability
 * 2^-j, the event happens if binary digit j of its probability is 1. No bit serves two sites.
 *
 * The depths do not depend on the spins. So the outcome is drawn for each probability that a site
 * might turn out to have, and can be drawn before its neighbours are known. */
#ifndef ISING_CHANCE_H
#define ISING_CHANCE_H

#include <math.h>

#include "stream.h"

enum {
    PLANES = 5,        /* bits that every site gets */
    FOLDED_PLANES = 4, /* further bits, for one of the four sites at each x */
    MAX_DRAWS = PLANES + 1 + WORD_BITS
};

/* A probability, to 2^-37 or better; 0 and 1 are exact. */
struct __attribute__((aligned(16))) chance {
    uint32_t digit[PLANES + FOLDED_PLANES]; /* 0 or ALL_SITES */
    uint32_t rest, folded_rest; /* the 32 digits after PLANES, and after all of those above */
    uint32_t uncertain;         /* ALL_SITES; or 0 for probability 1, and then all else is 0 too */
};

static inline struct chance chance_of(double probability)
{
    struct chance chance = {{0}, 0, 0, probability >= 1 ? 0 : ALL_SITES};
    uint64_t digits = probability >= 1 ? 0 : (uint64_t)(probability * 0x1p64);
    for (int j = 0; j < PLANES + FOLDED_PLANES; j++)
        chance.digit[j] = digits >> (63 - j) & 1 ? ALL_SITES : 0;
    chance.rest = (uint32_t)(digits << PLANES >> 32);
    chance.folded_rest = (uint32_t)(digits << (PLANES + FOLDED_PLANES) >> 32);
    return chance;
}

enum { MAX_CLASSES = NEIGHBOURS + 1 };

/* For one word: the sites at which the event of each class happens. */
struct events {
    word of[MAX_CLASSES];
};

/* While it is being drawn, an event is held as its complement: `missed` starts as every site. */

/* Gives a bit to each open site, which settles half of them. */
KERNEL_INLINE void settle_by_plane(const struct chance *chances, int classes, int depth, word bits,
                                   word *open, struct events *missed)
{
    word settled = *open & bits;
    *open &= ~bits;
    UNROLLED_FOR(c, classes)
        missed->of[c] = remove_sites_if(missed->of[c], settled, chances[c].digit[depth]);
}

/* Gives 32 bits to the first of some open `sites`, if there is one, which settles it. */
KERNEL_INLINE void settle_first_site(const struct chance *chances, int classes, bool folded,
                                     word bits, word sites, word *open, struct events *missed)
{
    word site = sites & -sites;
    *open -= site;
    UNROLLED_FOR(c, classes)
        missed->of[c] = remove_sites_if_below(missed->of[c], site, bits,
                                              folded ? chances[c].folded_rest : chances[c].rest);
}

/* A cell's draw, under way. Of the four sites at each x, the first that the planes leave open is
 * `chosen` to take its further bits from one *folded* word. The others wait in `open`, whose layer
 * 0 is thus free to stand for the folded word. */
struct drawing {
    struct cell open, chosen;
    struct events missed[LAYERS], folded_missed;
};

/* Settles all but some 0.4 sites of the cell, with no branch. */
KERNEL_INLINE void draw_planes(const struct chance *chances, int classes,
                               const struct stream *stream, struct drawing *drawing)
{
    word *open = drawing->open.layer;
    UNROLLED_FOR(layer, LAYERS) {
        open[layer] = word_of(ALL_SITES);
        UNROLLED_FOR(c, classes)
            drawing->missed[layer].of[c] = word_of(chances[c].uncertain);
    }
    UNROLLED_FOR(depth, PLANES) {
        struct cell bits = stream_draw(stream, depth);
        UNROLLED_FOR(layer, LAYERS)
            settle_by_plane(chances, classes, depth, bits.layer[layer], &open[layer],
                            &drawing->missed[layer]);
    }

    /* One site in 32 is still open, so the four words can share one draw for four more planes. */
    word folded = word_of(0);
    UNROLLED_FOR(layer, LAYERS) {
        word left = open[layer];
        drawing->chosen.layer[layer] = left & ~folded;
        open[layer] = left & folded;
        folded |= left;
    }
    UNROLLED_FOR(c, classes)
        drawing->folded_missed.of[c] = word_of(ALL_SITES);
    struct cell bits = stream_draw(stream, PLANES);
    UNROLLED_FOR(plane, FOLDED_PLANES)
        settle_by_plane(chances, classes, PLANES + plane, bits.layer[plane], &folded,
                        &drawing->folded_missed);
    open[0] = folded;
}

/* Gives each word of a draw to a site that is open in its layer. */
KERNEL_INLINE void settle_stragglers(const struct chance *chances, int classes, struct cell bits,
                                     struct drawing *drawing)
{
    word *open = drawing->open.layer;
    struct events *folded = &drawing->folded_missed;
    settle_first_site(chances, classes, true, bits.layer[0], open[0], &open[0], folded);
    /* The folded word has the most stragglers and layer 1 the fewest, so it lends an idle word. */
    word borrowing = choose(is_below(open[1], word_of(1)), open[0], word_of(0));
    settle_first_site(chances, classes, true, bits.layer[1], borrowing, &open[0], folded);
    UNROLLED for (int layer = 1; layer < LAYERS; layer++)
        settle_first_site(chances, classes, false, bits.layer[layer], open[layer], &open[layer],
                          &drawing->missed[layer]);
}

KERNEL_INLINE bool any_site(struct cell sites)
{
    return any_bit(sites.layer[0] | sites.layer[1] | sites.layer[2] | sites.layer[3]);
}

KERNEL_INLINE void draw_stragglers(const struct chance *chances, int classes,
                                   const struct stream *stream, struct drawing *drawing,
                                   struct events events[LAYERS])
{
    /* Nearly every warp or vector needs one round, and a quarter of the warps a second. */
    settle_stragglers(chances, classes, stream_draw(stream, PLANES + 1), drawing);
    ROLLED for (uint32_t draw = PLANES + 2; any_site(drawing->open); draw++)
        settle_stragglers(chances, classes, stream_draw(stream, draw), drawing);

    UNROLLED_FOR(layer, LAYERS)
        UNROLLED_FOR(c, classes)
            events[layer].of[c] =
                LOGIC3(~A | (B & ~C), drawing->missed[layer].of[c], drawing->chosen.layer[layer],
                       drawing->folded_missed.of[c]);
}

KERNEL_INLINE void draw_events(const struct chance *chances, int classes,
                               const struct stream *stream, struct events events[LAYERS])
{
    struct drawing drawing;
    draw_planes(chances, classes, stream, &drawing);
    draw_stragglers(chances, classes, stream, &drawing, events);
}

#endif
