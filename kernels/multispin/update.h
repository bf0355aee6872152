/* The update of one cell, and the totals that fall out of it. A set bit is an up spin. */
#ifndef ISING_UPDATE_H
#define ISING_UPDATE_H

#include "multispin/gather.h"
#include "multispin/rule.h"

/* The rest of what a back end defines for its struct lattice (see gather.h). */
KERNEL_INLINE void store_cell(const struct lattice *lattice, uint32_t tid, struct reach reach,
                              struct cell cell);
KERNEL_INLINE struct cell load_disorder(const struct lattice *lattice, uint32_t tid,
                                        uint32_t array);
/* Returns once the previous pass is complete. It is called after most of the drawing. */
KERNEL_INLINE void await_previous_pass(const struct lattice *lattice);

/* A number from 0 to 6 at each site, in binary. */
struct count {
    word ones, twos, fours;
};

/* How many of its neighbours differ from `reference`, at each site. */
KERNEL_INLINE struct count count_differing(const struct neighbours *neighbours, word reference)
{
    /* Flipping three inputs of a full adder flips both outputs, so the reference can wait. */
    const word *n = neighbours->of;
    word ones_a = parity_of(n[0], n[1], n[2]), twos_a = majority(n[0], n[1], n[2]);
    word ones_b = parity_of(n[3], n[4], n[5]), twos_b = majority(n[3], n[4], n[5]);
    word carry = LOGIC3((A ^ C) & (B ^ C), ones_a, ones_b, reference);
    struct count count;
    count.ones = ones_a ^ ones_b;
    count.twos = parity_of(twos_a, twos_b, carry);
    /* One of the twos makes four with the carry, or with the other, which leaves no twos. */
    word any_two = LOGIC3((A ^ C) | (B ^ C), twos_a, twos_b, reference);
    count.fours = LOGIC3(A & (B | ~C), any_two, carry, count.twos);
    return count;
}

/* At each site, the entry for its count. */
KERNEL_INLINE word pick_by_count(struct count count, const word of[MAX_CLASSES])
{
    word low = select_bits(count.twos, select_bits(count.ones, of[3], of[2]),
                           select_bits(count.ones, of[1], of[0]));
    word high = select_bits(count.twos, of[6], select_bits(count.ones, of[5], of[4]));
    return select_bits(count.fours, high, low);
}

/* Metropolis with no field: three or more opposed neighbours make a flip free. */
KERNEL_INLINE word symmetric_flips(word spins, const struct neighbours *neighbours,
                                   const struct events *events)
{
    struct count opposed = count_differing(neighbours, spins);
    word none_or_one = select_bits(opposed.ones, events->of[1], events->of[0]);
    return opposed.fours | select_bits(opposed.twos, opposed.ones | events->of[2], none_or_one);
}

/* Any field, either update. Spins are read along h_i: `negative` marks the sites where it is. */
KERNEL_INLINE word general_flips(const struct model *model, const struct acceptance *acceptance,
                                 word spins, word negative, const struct neighbours *neighbours,
                                 const struct events *events)
{
    word positive[MAX_CLASSES];
    UNROLLED_FOR(c, MAX_CLASSES)
        positive[c] = word_of(acceptance->positive[c]);
    struct count along = count_differing(neighbours, negative);
    word starts_against = spins ^ negative ^ pick_by_count(along, positive);
    word event = pick_by_count(along, events->of);
    word ends_against = event & (~starts_against | (model->heatbath ? ALL_SITES : 0));
    return starts_against ^ ends_against;
}

/* Where a pass is at work. */
struct visit {
    const struct lattice *lattice;
    const struct model *model;
    struct pass pass;
    struct edges edges;
    uint32_t tid;
    bool idle; /* a GPU thread with no cell of its own, which only keeps in step */
};

/* The cell's surroundings, with each neighbour multiplied by its bond. */
KERNEL_INLINE struct surroundings gather_coupled(const struct visit *at)
{
    struct surroundings around =
        gather(at->lattice, &at->model->layout, &at->pass, &at->edges, at->tid);
    if (at->model->bonds) {
        UNROLLED_FOR(n, NEIGHBOURS) {
            struct cell negative =
                load_disorder(at->lattice, at->tid, bond_array(at->pass.parity, n));
            UNROLLED_FOR(layer, LAYERS)
                around.layer[layer].of[n] ^= negative.layer[layer];
        }
    }
    return around;
}

KERNEL_INLINE struct cell negative_field(const struct visit *at, uint32_t parity)
{
    struct cell none = {{word_of(0), word_of(0), word_of(0), word_of(0)}};
    return at->model->field ? load_disorder(at->lattice, at->tid, parity) : none;
}

/* Numbers of opposed bonds, of up spins, and of spins along their random field. */
struct tally {
    word opposed, up, aligned;
};

/* Counts the bonds of the pass's parity and the spins of both. On an even lattice one parity meets
 * every bond once; on an odd one it takes both, which meet everything twice. */
KERNEL_INLINE void tally_cell(const struct visit *at, const struct surroundings *around,
                              struct tally *tally)
{
    struct cell own_field = negative_field(at, at->pass.parity);
    struct cell other_field = negative_field(at, 1 - at->pass.parity);
    UNROLLED_FOR(layer, LAYERS) {
        const struct layout *layout = &at->model->layout;
        word real = real_sites(layout, &at->pass, &at->edges, at->pass.parity, layer);
        word other_real = real_sites(layout, &at->pass, &at->edges, 1 - at->pass.parity, layer);
        word own = around->self.layer[layer], other = around->other.layer[layer];
        struct count opposed = count_differing(&around->layer[layer], own);
        tally->opposed += count_bits(opposed.ones & real) + 2 * count_bits(opposed.twos & real) +
                          4 * count_bits(opposed.fours & real);
        tally->up += count_bits(own & real) + count_bits(other & other_real);
        if (at->model->field)
            tally->aligned += count_bits((own ^ own_field.layer[layer]) & real) +
                              count_bits((other ^ other_field.layer[layer]) & other_real);
    }
}

/* The spins alone, each once, between sweeps: all that a whole-lattice flip needs. */
KERNEL_INLINE void tally_spins(const struct visit *at, struct tally *tally)
{
    const struct layout *layout = &at->model->layout;
    UNROLLED_FOR(parity, 2) {
        struct pass pass = pass_reading(true, layout->odd, parity);
        struct cell spins = load_cell(at->lattice, at->tid, reach_here(parity));
        struct cell negative = negative_field(at, parity);
        UNROLLED_FOR(layer, LAYERS) {
            word real = real_sites(layout, &pass, &at->edges, parity, layer);
            tally->up += count_bits(spins.layer[layer] & real);
            tally->aligned += count_bits((spins.layer[layer] ^ negative.layer[layer]) & real);
        }
    }
}

/* tally_cell between sweeps. */
KERNEL_INLINE void tally_resting_cell(struct visit *at, struct tally *tally)
{
    bool odd = at->model->layout.odd;
    ROLLED_FOR(uint32_t parity = odd ? 0 : 1; parity < 2; parity++) {
        at->pass = pass_reading(true, odd, parity);
        struct surroundings around = gather_coupled(at);
        tally_cell(at, &around, tally);
    }
}

/* Marks the sites that flip, among those that acceptance `which` of the rule is for. */
KERNEL_INLINE void decide_flips(const struct visit *at, const struct acceptance *acceptance,
                                uint32_t which, const struct surroundings *around,
                                const struct events events[LAYERS], struct cell *flips)
{
    struct cell negative = negative_field(at, at->pass.parity);
    UNROLLED_FOR(layer, LAYERS) {
        word spins = around->self.layer[layer];
        word found = at->model->variant == VARIANT_GENERAL
                         ? general_flips(at->model, acceptance, spins, negative.layer[layer],
                                         &around->layer[layer], &events[layer])
                         : symmetric_flips(spins, &around->layer[layer], &events[layer]);
        flips->layer[layer] =
            which == 0 ? found : select_bits(negative.layer[layer], found, flips->layer[layer]);
    }
}

KERNEL_INLINE void flip_and_store(const struct visit *at, struct surroundings *around,
                                  struct cell flips, bool measure, struct tally *tally)
{
    UNROLLED_FOR(layer, LAYERS)
        around->self.layer[layer] ^=
            flips.layer[layer] & updated_sites(&at->model->layout, &at->pass, &at->edges, layer);
    store_cell(at->lattice, at->tid, reach_store(&at->pass, &at->edges), around->self);
    if (measure)
        tally_cell(at, around, tally);
}

/* Copies the probabilities into registers, or the compiler would read them digit by digit, and
 * again after every store to the lattice. */
KERNEL_INLINE void copy_probabilities(const struct acceptance *acceptance, int classes,
                                      struct probability *probabilities)
{
    UNROLLED_FOR(c, classes) {
        probabilities[c] = acceptance->against[c];
        if (classes == SYMMETRIC_CLASSES)
            probabilities[c].certain = 0; /* these flips all cost energy */
    }
}

/* Asking for the neighbours before the stragglers gains a GPU 3%, if it has the registers. */
INLINE bool gathers_early(const struct model *model)
{
#ifdef __CUDACC__
    return model->variant == VARIANT_PLAIN;
#else
    (void)model;
    return false;
#endif
}

/* One pass over one cell: draw the events, count the neighbours, flip. A second acceptance repeats
 * the first one's draws for the other sites.
 *
 * A symmetric rule is small enough for the caller to keep in `symmetric`, from cell to cell. */
KERNEL_INLINE void update_cell(const struct visit *at, const struct rule *rule,
                               const struct probability *symmetric, const struct stream *stream,
                               bool measure, struct tally *tally)
{
    const int classes = model_classes(at->model);
    struct cell flips = {{word_of(0), word_of(0), word_of(0), word_of(0)}};
    ROLLED_FOR(uint32_t which = 0; which < at->model->acceptances; which++) {
        const struct acceptance *acceptance = &rule->acceptance[which];
        struct probability general[MAX_CLASSES];
        copy_probabilities(acceptance, classes, general);
        const struct probability *probabilities =
            classes == SYMMETRIC_CLASSES ? symmetric : general;
        struct drawing drawing;
        struct events events[LAYERS];
        draw_planes(probabilities, classes, stream, &drawing);
        await_previous_pass(at->lattice);
        const bool early = gathers_early(at->model);
        struct surroundings around;
        if (early)
            around = gather_coupled(at);
        draw_stragglers(probabilities, classes, stream, &drawing, events);
        if (at->idle)
            continue;
        if (!early)
            around = gather_coupled(at);
        decide_flips(at, acceptance, which, &around, events, &flips);
        if (which + 1 == at->model->acceptances)
            flip_and_store(at, &around, flips, measure, tally);
    }
}

#endif
