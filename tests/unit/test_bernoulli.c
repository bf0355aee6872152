/* draw_events gives every site of a cell its probability, independently of the other sites. */
#include "unit.h"

#include <math.h>

#include "random/stream.h"

/* With a script, no site is settled by a plane, and every straggler draws the scripted word. */
static const uint32_t *script;

static struct cell real_or_scripted_draw(const struct stream *stream, uint32_t draw);
#define stream_draw real_or_scripted_draw
#include "random/bernoulli.h"
#undef stream_draw

static struct cell real_or_scripted_draw(const struct stream *stream, uint32_t draw)
{
    assert_true(draw < MAX_DRAWS);
    if (!script)
        return stream_draw(stream, draw);
    uint32_t bits = draw <= PLANES ? 0 : *script;
    return (struct cell){{bits, bits, bits, bits}};
}

enum { SITES = LAYERS * WORD_BITS, CELLS = 1 << 21, MOST_COUNTED = 8 };

/* Some one of the 25,000 counts would exceed this for about one key in a thousand. */
#define SIGMAS 5.5

/* Events below 2^-5 come only from the folded word and from stragglers, and below 2^-9 only from
 * stragglers. */
enum { COMMON, FOLDED, STRAGGLING, SPARSE_CLASSES = STRAGGLING + 1 };
static const double probabilities[MAX_CLASSES] = {
    [COMMON] = 0.04, [FOLDED] = 1 / 48.0, [STRAGGLING] = 1 / 700.0, 0.41208, 0.999, 1e-5, 1e-7};

static struct {
    uint64_t total[MAX_CLASSES];
    uint64_t pairs[SPARSE_CLASSES][SITES][SITES]; /* [a][b] with a <= b */
    uint64_t cells_with[SPARSE_CLASSES][SITES + 1];
} counts;

static void count_pairs(const struct events events[LAYERS], int c)
{
    int sites[SITES], n = 0;
    for (int layer = 0; layer < LAYERS; layer++)
        for (word rest = events[layer].of[c]; rest; rest &= rest - 1)
            sites[n++] = layer * WORD_BITS + __builtin_ctz(rest);
    counts.cells_with[c][n]++;
    for (int a = 0; a < n; a++)
        for (int b = a; b < n; b++)
            counts.pairs[c][sites[a]][sites[b]]++;
}

static int draw_many_cells(void **state)
{
    (void)state;
    struct probability digits[MAX_CLASSES];
    for (int c = 0; c < MAX_CLASSES; c++)
        digits[c] = probability_of(probabilities[c]);
    for (uint32_t cell = 0; cell < CELLS; cell++) {
        struct stream stream = {.key = 1, .sweep = cell / 1024, .tid = cell % 1024};
        struct events events[LAYERS];
        draw_events(odds_of(digits, MAX_CLASSES), &stream, events);
        for (int c = 0; c < MAX_CLASSES; c++)
            for (int layer = 0; layer < LAYERS; layer++)
                counts.total[c] += count_bits(events[layer].of[c]);
        for (int c = 0; c < SPARSE_CLASSES; c++)
            count_pairs(events, c);
    }
    return 0;
}

/* By the likelihood ratio, which also holds for few hits. */
static bool is_binomial(uint64_t count, double trials, double p)
{
    double hits = (double)count, misses = trials - hits;
    double deviance = 2 * misses * (log1p(-hits / trials) - log1p(-p));
    if (count)
        deviance += 2 * hits * log(hits / (trials * p));
    return deviance < SIGMAS * SIGMAS;
}

static void events_have_their_probability(void **state)
{
    (void)state;
    for (int c = 0; c < MAX_CLASSES; c++)
        if (!is_binomial(counts.total[c], (double)CELLS * SITES, probabilities[c]))
            fail_msg("p = %g came out as %g", probabilities[c],
                     (double)counts.total[c] / CELLS / SITES);
}

static void every_site_has_it_and_every_pair_has_its_square(void **state)
{
    (void)state;
    for (int c = 0; c < SPARSE_CLASSES; c++) {
        double p = probabilities[c];
        for (int a = 0; a < SITES; a++)
            for (int b = a; b < SITES; b++)
                if (!is_binomial(counts.pairs[c][a][b], CELLS, a == b ? p : p * p))
                    fail_msg("p = %g: sites %d and %d both have %g", p, a, b,
                             (double)counts.pairs[c][a][b] / CELLS);
    }
}

/* These compete for one bit of the folded word. Summing over x makes the test sharper. */
static void sites_at_the_same_x_are_independent(void **state)
{
    (void)state;
    for (int c = 0; c < SPARSE_CLASSES; c++) {
        double p = probabilities[c];
        for (int a = 0; a < SITES; a += WORD_BITS) {
            for (int b = a + WORD_BITS; b < SITES; b += WORD_BITS) {
                uint64_t together = 0;
                for (int x = 0; x < WORD_BITS; x++)
                    together += counts.pairs[c][a + x][b + x];
                if (!is_binomial(together, (double)CELLS * WORD_BITS, p * p))
                    fail_msg("p = %g: layers %d and %d both have %g", p, a / WORD_BITS,
                             b / WORD_BITS, (double)together / CELLS / WORD_BITS);
            }
        }
    }
}

/* Stragglers that shared a word would come in bunches. */
static void the_number_of_events_in_a_cell_is_binomial(void **state)
{
    (void)state;
    for (int c = 0; c < SPARSE_CLASSES; c++) {
        double p = probabilities[c], share = pow(1 - p, SITES);
        for (int n = 0; n <= MOST_COUNTED; n++) {
            if (!is_binomial(counts.cells_with[c][n], CELLS, share))
                fail_msg("p = %g: a share %g of cells has %d events, not %g", p,
                         (double)counts.cells_with[c][n] / CELLS, n, share);
            share *= p / (1 - p) * (SITES - n) / (n + 1);
        }
    }
}

static word scripted_events(double probability, uint32_t bits, int layer)
{
    struct probability digits = probability_of(probability);
    struct events events[LAYERS];
    script = &bits;
    draw_events(odds_of(&digits, 1), &(struct stream){0}, events);
    script = NULL;
    return events[layer].of[0];
}

/* Too rare to count, so check at which straggler's word the event stops happening. All sites are
 * open: layer 0 has then drawn PLANES + FOLDED_PLANES zeros, and the others PLANES. */
static void tiny_probabilities_are_right_to_the_last_digit(void **state)
{
    (void)state;
    const double tiny[] = {1e-3, 1e-7, 3e-9, 1e-10, 1e-11};
    for (size_t i = 0; i < sizeof tiny / sizeof tiny[0]; i++) {
        for (int layer = 0; layer < LAYERS; layer++) {
            int zeros = layer == 0 ? PLANES + FOLDED_PLANES : PLANES;
            uint32_t words_below = (uint32_t)ldexp(tiny[i], zeros + WORD_BITS);
            assert_int_equal(scripted_events(tiny[i], words_below - 1, layer), ALL_SITES);
            assert_int_equal(scripted_events(tiny[i], words_below, layer), 0);
        }
    }
}

static void zero_and_one_are_exact(void **state)
{
    (void)state;
    for (int layer = 0; layer < LAYERS; layer++) {
        assert_int_equal(scripted_events(0, 0, layer), 0);
        assert_int_equal(scripted_events(1, UINT32_MAX, layer), ALL_SITES);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_have_their_probability),
        cmocka_unit_test(every_site_has_it_and_every_pair_has_its_square),
        cmocka_unit_test(sites_at_the_same_x_are_independent),
        cmocka_unit_test(the_number_of_events_in_a_cell_is_binomial),
        cmocka_unit_test(tiny_probabilities_are_right_to_the_last_digit),
        cmocka_unit_test(zero_and_one_are_exact),
    };
    return cmocka_run_group_tests(tests, draw_many_cells, NULL);
}
