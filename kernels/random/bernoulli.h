/* Exact Bernoulli draws for the 128 sites of a cell at once, at about 7 random bits a site.
 *
 * Write the probability in binary, p = 0.d1 d2 d3 ..., and toss a coin until it shows heads. That
 * takes j tosses with probability 2^-j, so "the event happens if dj = 1" has probability p. A
 * random word is one toss for each of 32 sites, and is called a *plane*. No bit serves two sites.
 *
 * The tosses do not depend on the spins. So the outcome is drawn for each *class* of site, that is,
 * for each probability that it might turn out to have, before its neighbours are known. */
#ifndef ISING_BERNOULLI_H
#define ISING_BERNOULLI_H

#include <math.h>

#include "random/stream.h"

enum {
    PLANES = 5,        /* bits that every site gets */
    FOLDED_PLANES = 4, /* further bits, for one of the four sites at each x */
    MAX_DRAWS = PLANES + 1 + WORD_BITS
};

/* A probability, to 2^-37 or better; 0 and 1 are exact.
 *
 * A site is *settled* from its first heads on. To pick out the sites that each plane settles would
 * cost an operation, so all that are settled by then get that plane's `digit_drop`, dj - dj+1. For
 * a site with heads at toss j, these add up to dj:
 *
 *     plane                      1   2   3   4   5
 *     digit of p = 0.01101...    0   1   1   0   1
 *     digit_drop                -1   0   1  -1   1     (the last is the digit itself)
 *     first heads at toss 2          0 + 1 - 1 + 1 = 1, the second digit */
struct __attribute__((aligned(16))) probability {
    int32_t digit_drop[PLANES + FOLDED_PLANES];
    uint32_t rest, folded_rest; /* the 32 digits after PLANES, and after the folded planes too */
    uint32_t certain;           /* ALL_SITES for probability 1, and then all else is 0 */
};

static inline struct probability probability_of(double probability)
{
    struct probability p = {{0}, 0, 0, probability >= 1 ? ALL_SITES : 0};
    uint64_t digits = probability >= 1 ? 0 : (uint64_t)(probability * 0x1p64);
    for (int j = 0; j < PLANES + FOLDED_PLANES; j++) {
        bool last = j + 1 == PLANES || j + 1 == PLANES + FOLDED_PLANES;
        int32_t digit = digits >> (63 - j) & 1, next_digit = last ? 0 : digits >> (62 - j) & 1;
        p.digit_drop[j] = digit - next_digit;
    }
    p.rest = (uint32_t)(digits << PLANES >> 32);
    p.folded_rest = (uint32_t)(digits << (PLANES + FOLDED_PLANES) >> 32);
    return p;
}

enum { MAX_CLASSES = NEIGHBOURS + 1 };

/* For one word: the sites at which the event of each class happens. */
struct events {
    word of[MAX_CLASSES];
};

/* One toss for each site, which settles half of those that are open. */
KERNEL_INLINE void settle_by_plane(const struct probability *probabilities, int classes, int depth,
                                   word bits, word *settled, struct events *events)
{
    *settled |= bits;
    UNROLLED_FOR(c, classes)
        events->of[c] = add_sites(events->of[c], *settled, probabilities[c].digit_drop[depth]);
}

/* Gives 32 bits to the first of some open `sites`, if there is one, which settles it. */
KERNEL_INLINE void settle_first_site(const struct probability *probabilities, int classes,
                                     bool folded, word bits, word sites, word *open,
                                     struct events *events)
{
    word site = sites & -sites;
    *open -= site;
    UNROLLED_FOR(c, classes)
        events->of[c] =
            add_sites_if_below(events->of[c], site, bits,
                               folded ? probabilities[c].folded_rest : probabilities[c].rest);
}

/* A cell's draw, under way. Of the four sites at each x, the first that the planes leave open is
 * `chosen` to take its further bits from one *folded* word. The others wait in `open`, whose layer
 * 0 is thus free to stand for the folded word. */
struct drawing {
    struct cell open, chosen;
    struct events events[LAYERS], folded;
};

/* Settles all but some 0.4 sites of the cell, with no branch. */
KERNEL_INLINE void draw_planes(const struct probability *probabilities, int classes,
                               const struct stream *stream, struct drawing *drawing)
{
    word settled[LAYERS];
    UNROLLED_FOR(layer, LAYERS) {
        settled[layer] = word_of(0);
        UNROLLED_FOR(c, classes)
            drawing->events[layer].of[c] = word_of(probabilities[c].certain);
    }
    UNROLLED_FOR(depth, PLANES) {
        struct cell bits = stream_draw(stream, depth);
        UNROLLED_FOR(layer, LAYERS)
            settle_by_plane(probabilities, classes, depth, bits.layer[layer], &settled[layer],
                            &drawing->events[layer]);
    }

    /* One site in 32 is still open, so the four words can share one draw for four more planes. */
    word taken = word_of(0), folded_settled = word_of(0);
    UNROLLED_FOR(layer, LAYERS) {
        drawing->chosen.layer[layer] = ~settled[layer] & ~taken;
        drawing->open.layer[layer] = ~settled[layer] & taken;
        taken |= ~settled[layer];
    }
    UNROLLED_FOR(c, classes)
        drawing->folded.of[c] = word_of(0);
    struct cell bits = stream_draw(stream, PLANES);
    UNROLLED_FOR(plane, FOLDED_PLANES)
        settle_by_plane(probabilities, classes, PLANES + plane, bits.layer[plane], &folded_settled,
                        &drawing->folded);
    drawing->open.layer[0] = taken & ~folded_settled;
}

/* Gives each word of a draw to a site that is open in its layer. */
KERNEL_INLINE void settle_stragglers(const struct probability *probabilities, int classes,
                                     struct cell bits, struct drawing *drawing)
{
    word *open = drawing->open.layer;
    struct events *folded = &drawing->folded;
    settle_first_site(probabilities, classes, true, bits.layer[0], open[0], &open[0], folded);
    /* The folded word has the most stragglers and layer 1 the fewest, so it lends an idle word. */
    word borrowing = choose(is_below(open[1], word_of(1)), open[0], word_of(0));
    settle_first_site(probabilities, classes, true, bits.layer[1], borrowing, &open[0], folded);
    UNROLLED_FOR(before, LAYERS - 1) {
        int layer = before + 1;
        settle_first_site(probabilities, classes, false, bits.layer[layer], open[layer],
                          &open[layer], &drawing->events[layer]);
    }
}

KERNEL_INLINE bool any_site(struct cell sites)
{
    return any_bit(sites.layer[0] | sites.layer[1] | sites.layer[2] | sites.layer[3]);
}

KERNEL_INLINE void draw_stragglers(const struct probability *probabilities, int classes,
                                   const struct stream *stream, struct drawing *drawing,
                                   struct events events[LAYERS])
{
    /* Nearly every warp or vector needs one round, and a quarter of the warps a second. */
    settle_stragglers(probabilities, classes, stream_draw(stream, PLANES + 1), drawing);
    ROLLED_FOR(uint32_t draw = PLANES + 2; any_site(drawing->open); draw++)
        settle_stragglers(probabilities, classes, stream_draw(stream, draw), drawing);

    UNROLLED_FOR(layer, LAYERS)
        UNROLLED_FOR(c, classes)
            events[layer].of[c] = LOGIC3(A | (B & C), drawing->events[layer].of[c],
                                         drawing->chosen.layer[layer], drawing->folded.of[c]);
}

KERNEL_INLINE void draw_events(const struct probability *probabilities, int classes,
                               const struct stream *stream, struct events events[LAYERS])
{
    struct drawing drawing;
    draw_planes(probabilities, classes, stream, &drawing);
    draw_stragglers(probabilities, classes, stream, &drawing, events);
}

#endif
