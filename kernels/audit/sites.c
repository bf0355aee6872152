/* Bit by bit, for one cell: which sites a pass updates, and which six it takes for neighbours. */
#include "audit/subject.h"
#include "audit/trace.h"

struct site {
    uint32_t along[AXES];
};

/* The site, or the padding, that a bit stands for. */
static struct site site_at(struct place place, uint32_t parity, uint32_t layer, uint32_t bit)
{
    uint32_t x = 32 * place.along[X] + bit, z = 4 * place.along[Z] + layer;
    return (struct site){{x, 2 * place.along[Y] + (parity + x + z) % 2, z}};
}

static bool is_real(const struct subject *subject, struct site site)
{
    return site.along[X] < subject->side && site.along[Y] < subject->side &&
           site.along[Z] < subject->side;
}

static uint32_t site_parity(struct site site)
{
    return (site.along[X] + site.along[Y] + site.along[Z]) % 2;
}

static struct site true_neighbour(const struct subject *subject, struct site site, int neighbour)
{
    int inwards = site.along[Y] % 2 == 0 ? 1 : -1;
    const int steps[NEIGHBOURS] = {[X_PREVIOUS] = -1,      [X_NEXT] = 1,      [Y_INSIDE] = inwards,
                                   [Y_OUTSIDE] = -inwards, [Z_PREVIOUS] = -1, [Z_NEXT] = 1};
    uint32_t *coordinate = &site.along[neighbour / 2];
    *coordinate = ring_step(*coordinate, steps[neighbour], subject->side);
    return site;
}

/* The kernels' mask of the sites that a stage updates, or counts. */
static word sites_used(const struct subject *subject, const struct stage *stage, struct place place,
                       uint32_t layer)
{
    struct edges edges = edges_at(&subject->layout, place.along);
    return stage->writes
               ? updated_sites(&subject->layout, &stage->pass, &edges, layer)
               : real_sites(&subject->layout, &stage->pass, &edges, stage->pass.parity, layer);
}

static bool is_updated(const struct subject *subject, const struct stage *stage, struct site site)
{
    if (site_parity(site) != stage->pass.parity)
        return false;
    struct place place = {{site.along[X] / 32, site.along[Y] / 2, site.along[Z] / 4}};
    return sites_used(subject, stage, place, site.along[Z] % 4) >> site.along[X] % 32 & 1;
}

/* Runs `bit` through the set bits. */
#define FOR_EACH_BIT(mask) \
    for (word left = (mask), bit = 0; left && (bit = __builtin_ctz(left), 1); left &= left - 1)

static bool check_colour(const struct subject *subject, const struct stage *stage, struct site site)
{
    for (int neighbour = 0; neighbour < NEIGHBOURS && is_real(subject, site); neighbour++) {
        struct site other = true_neighbour(subject, site, neighbour);
        if (is_updated(subject, stage, other))
            return FAULT(subject, "neighbours in one pass: %s updates sites " TRIPLE " and " TRIPLE,
                         stage->name, TRIPLE_OF(site), TRIPLE_OF(other));
    }
    return true;
}

bool check_colours(const struct subject *subject, struct place place)
{
    for (int s = 0; s < subject->n_stages; s++) {
        const struct stage *stage = &subject->stages[s];
        for (uint32_t layer = 0; layer < LAYERS && stage->writes; layer++)
            FOR_EACH_BIT(sites_used(subject, stage, place, layer))
                if (!check_colour(subject, stage, site_at(place, stage->pass.parity, layer, bit)))
                    return false;
    }
    return true;
}

/* One word, through a whole sweep and a measurement, with or without the code for padding. */
static bool check_word_masks(const struct subject *subject, struct place place, uint32_t parity,
                             uint32_t layer, bool padded)
{
    word real = 0, once = 0, twice = 0, miscounted = 0;
    for (uint32_t bit = 0; bit < WORD_BITS; bit++)
        real |= (word)is_real(subject, site_at(place, parity, layer, bit)) << bit;
    struct edges edges = edges_at(&subject->layout, place.along);
    for (int s = 0; s < subject->n_stages; s++) {
        const struct stage *stage = &subject->stages[s];
        if (stage->pass.padded != padded)
            continue;
        miscounted |= real ^ real_sites(&subject->layout, &stage->pass, &edges, parity, layer);
        /* A GPU leaves inner cells out of a seam pass, and the CPU throws their words away. */
        bool kept = !stage->pass.seam || high_faces(subject, place) > 0;
        if (stage->writes && stage->pass.parity == parity && kept) {
            word updated = sites_used(subject, stage, place, layer);
            twice |= once & updated;
            once |= updated;
        }
    }
    const struct {
        word bits;
        const char *fault, *detail;
    } findings[] = {
        {once & ~real, "unmasked padding", "is outside the lattice, and is updated"},
        {miscounted & ~real, "unmasked padding", "is outside the lattice, and is measured"},
        {real & ~once, "not once per sweep", "is never updated"},
        {twice, "not once per sweep", "is updated twice"},
        {miscounted, "wrong mask", "is left out of measurements"},
    };
    for (size_t i = 0; i < sizeof findings / sizeof findings[0]; i++) {
        if (findings[i].bits) {
            struct site site = site_at(place, parity, layer, __builtin_ctz(findings[i].bits));
            return FAULT(subject, "%s: site " TRIPLE " %s", findings[i].fault, TRIPLE_OF(site),
                         findings[i].detail);
        }
    }
    return true;
}

bool check_masks(const struct subject *subject, struct place place)
{
    bool padded = layout_is_padded(&subject->layout);
    for (uint32_t parity = 0; parity < 2; parity++)
        for (uint32_t layer = 0; layer < LAYERS; layer++)
            if (!check_word_masks(subject, place, parity, layer, true) ||
                (!padded && !check_word_masks(subject, place, parity, layer, false)))
                return false;
    return true;
}

/* What gather() makes of each digit of the labels, and where the labelled words lie. */
struct labelled {
    struct surroundings digit[LABEL_DIGITS];
    struct neighbours blended[LAYERS]; /* bits that are no plain copy of a single bit */
    struct place place[LOADS];
    uint32_t parity[LOADS];
    bool stale[LOADS];
};

static struct surroundings gather_digit(const struct subject *subject, const struct stage *stage,
                                        struct place place, struct lattice lattice)
{
    struct edges edges = edges_at(&subject->layout, place.along);
    lattice.trace->count = 0;
    return gather(&lattice, &subject->layout, &stage->pass, &edges,
                  place_tid(&subject->layout, place));
}

/* A copy of one bit turns over when all the inputs do. A constant does not; nor does the AND, OR or
 * XOR of two bits, in a digit where their labels differ. So padding cannot leak in unseen. */
static void gather_labels(const struct subject *subject, const struct stage *stage,
                          struct place place, struct labelled *labels)
{
    struct trace trace = {.count = 0};
    for (uint32_t digit = 0; digit < LABEL_DIGITS; digit++) {
        labels->digit[digit] =
            gather_digit(subject, stage, place, (struct lattice){&trace, digit, 0});
        struct surroundings inverse =
            gather_digit(subject, stage, place, (struct lattice){&trace, digit, ALL_SITES});
        for (int layer = 0; layer < LAYERS; layer++)
            for (int n = 0; n < NEIGHBOURS; n++)
                labels->blended[layer].of[n] |=
                    ~(labels->digit[digit].layer[layer].of[n] ^ inverse.layer[layer].of[n]);
    }
    for (int load = 0; load < LOADS; load++) {
        uint32_t array = trace.loads[load].array;
        labels->place[load] = true_place(subject, trace.loads[load].tid);
        labels->parity[load] = array == ARRAY_HELD ? stage->parity : array;
        labels->stale[load] = array != array_holding(stage, labels->parity[load],
                                                     high_faces(subject, labels->place[load]) > 0);
    }
}

static bool check_neighbour(const struct subject *subject, const struct stage *stage,
                            const struct labelled *labels, struct site site, int neighbour)
{
    uint32_t layer = site.along[Z] % 4, bit = site.along[X] % 32, label = 0;
    UNROLLED_FOR(digit, LABEL_DIGITS)
        label |= (labels->digit[digit].layer[layer].of[neighbour] >> bit & 1) << digit;
    uint32_t load = label / WORD_BITS / LAYERS;
    struct site taken = site_at(labels->place[load], labels->parity[load],
                                label / WORD_BITS % LAYERS, label % WORD_BITS);
    struct site wanted = true_neighbour(subject, site, neighbour);
    if (labels->blended[layer].of[neighbour] >> bit & 1 || labels->stale[load])
        return FAULT(subject,
                     "not the periodic neighbour: in %s, site " TRIPLE " takes %s for " TRIPLE,
                     stage->name, TRIPLE_OF(site),
                     labels->stale[load] ? "a stale word" : "a constant or a blend of bits",
                     TRIPLE_OF(wanted));
    if (taken.along[X] != wanted.along[X] || taken.along[Y] != wanted.along[Y] ||
        taken.along[Z] != wanted.along[Z])
        return FAULT(subject,
                     "not the periodic neighbour: in %s, site " TRIPLE " takes " TRIPLE
                     " for " TRIPLE,
                     stage->name, TRIPLE_OF(site), TRIPLE_OF(taken), TRIPLE_OF(wanted));
    return true;
}

/* The cell's own two parities must come through as they were loaded, in loads 0 and 1. */
static bool check_own_words(const struct subject *subject, const struct stage *stage,
                            const struct labelled *labels, struct place place, uint32_t layer)
{
    for (uint32_t digit = 0; digit < LABEL_DIGITS; digit++) {
        struct lattice lattice = {NULL, digit, 0};
        if (labels->digit[digit].self.layer[layer] != label_word(&lattice, 0, layer) ||
            labels->digit[digit].other.layer[layer] != label_word(&lattice, 1, layer))
            return FAULT(subject, "wrong words: in %s, cell " TRIPLE " mistakes its own layer %u",
                         stage->name, TRIPLE_OF(place), layer);
    }
    return true;
}

static bool check_stage_neighbours(const struct subject *subject, const struct stage *stage,
                                   struct place place)
{
    struct labelled labels = {0};
    gather_labels(subject, stage, place, &labels);
    for (uint32_t layer = 0; layer < LAYERS; layer++) {
        if (!check_own_words(subject, stage, &labels, place, layer))
            return false;
        FOR_EACH_BIT(sites_used(subject, stage, place, layer)) {
            struct site site = site_at(place, stage->parity, layer, bit);
            for (int neighbour = 0; neighbour < NEIGHBOURS; neighbour++)
                if (!check_neighbour(subject, stage, &labels, site, neighbour))
                    return false;
        }
    }
    return true;
}

bool check_neighbours(const struct subject *subject, struct place place)
{
    for (int s = 0; s < subject->n_stages; s++)
        if (!check_stage_neighbours(subject, &subject->stages[s], place))
            return false;
    return true;
}
