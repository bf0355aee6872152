/* The random streams and the exponential that every acceptance probability rests on. */
#include "unit.h"

#include "multispin/rule.h"

/* Philox4x32-10 in Random123's tests/kat_vectors. */
static const struct {
    uint32_t counter[4];
    uint64_t key;
    uint32_t answer[4];
} known[] = {
    {{0, 0, 0, 0}, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
    {{UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX},
     UINT64_MAX,
     {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
    {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
     0x299f31d0a4093822,
     {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
};

static void philox_gives_the_known_answers(void **state)
{
    (void)state;
    for (size_t k = 0; k < sizeof known / sizeof known[0]; k++) {
        const uint32_t *from = known[k].counter;
        wide counter[4] = {from[0], from[1], from[2], from[3]};
        philox(counter, known[k].key);
        for (int i = 0; i < 4; i++)
            assert_int_equal((uint32_t)counter[i], known[k].answer[i]);
    }
}

/* cuRAND counts blocks of four words in the low half of the counter, and subsequences above. */
static void a_draw_is_the_block_at_its_offset_and_subsequence(void **state)
{
    (void)state;
    struct stream stream = {0x299f31d0a4093822, 0xabcd12345678, PURPOSE_SWAP, 0x1234567};
    uint64_t block = stream_offset(stream.sweep, stream.purpose, MAX_DRAWS - 1) / 4;
    uint64_t subsequence = stream_subsequence(stream.tid);
    wide counter[4] = {(uint32_t)block, block >> 32, (uint32_t)subsequence, subsequence >> 32};
    philox(counter, stream.key);
    struct cell bits = stream_draw(&stream, MAX_DRAWS - 1);
    for (int i = 0; i < LAYERS; i++)
        assert_int_equal(bits.layer[i], (uint32_t)counter[i]);
}

static void portable_decay_is_exp_to_twelve_digits(void **state)
{
    (void)state;
    for (int step = 0; step < 64000; step++) {
        double x = step / 1000.0;
        if (!(fabs(portable_decay(x) / exp(-x) - 1) < 1e-12))
            fail_msg("portable_decay(%g) is %.17g, not %.17g", x, portable_decay(x), exp(-x));
    }
    assert_true(portable_decay(0) == 1);
    assert_true(portable_decay(64) == 0);
    assert_true(portable_decay(INFINITY) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(philox_gives_the_known_answers),
        cmocka_unit_test(a_draw_is_the_block_at_its_offset_and_subsequence),
        cmocka_unit_test(portable_decay_is_exp_to_twelve_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
