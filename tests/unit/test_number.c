#include "unit.h"

#include "number.h"
#include "system/hash.h"

#include <math.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

static void whole_numbers_are_read_exactly(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t value;
    } cases[] = {
        {"0", 0},
        {"064", 64},
        {"+7", 7},
        {"1e6", 1000000},
        {"2.5E+3", 2500},
        {"1000.0", 1000},
        {"1000.000", 1000},
        {"12000e-3", 12},
        {".5e1", 5},
        {"0e999999999999", 0},
        {"3000000000", 3000000000},
        {"9007199254740993", (UINT64_C(1) << 53) + 1},
        {"1.8446744073709551615e19", UINT64_MAX},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct error error;
        uint64_t value = 1;
        if (!number_parse_whole(cases[i].text, 0, UINT64_MAX, &value, &error))
            fail_msg("%s", error.text);
        assert_int_equal(value, cases[i].value);
    }
}

static void other_text_is_no_whole_number(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "not a finite"},
        {"1e", "not a finite"},
        {"0x10", "not a finite"},
        {"10k", "no unit"},
        {"10 000", "separators"},
        {"10,000", "thousands"},
        {"10.000", "ambiguous"},
        {"32.5", "not a whole"},
        {"1e-999999999999", "not a whole"},
        {"9007199254740992.5", "not a whole"},
        {"-7", "out of range"},
        {"18446744073709551616", "out of range"},
        {"1e999999999999", "out of range"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct error error = {""};
        uint64_t value = 0;
        if (number_parse_whole(cases[i][0], 0, UINT64_MAX, &value, &error) ||
            !strstr(error.text, cases[i][1]))
            fail_msg("\"%s\" gave \"%s\"", cases[i][0], error.text);
    }
}

static void reals_are_finite_and_decimal(void **state)
{
    (void)state;
    static const char *const refused[] = {"nan", "inf", "1e999", "1e-999", "0x1p3", "4,5", "4.0 K"};
    struct error error;
    double value = 0;
    for (size_t i = 0; i < COUNT(refused); i++)
        assert_false(number_parse_real(refused[i], &value, &error));
    assert_true(number_parse_real("-0.0", &value, &error));
    assert_false(signbit(value));
}

static void any_real_reads_back_from_its_text(void **state)
{
    (void)state;
    assert_string_equal(number_format(0.1).text, "0.1");
    for (uint64_t i = 0; i < 5000; i++) {
        uint64_t bits = hash_word(1, i);
        double value = 0, back = 0;
        memcpy(&value, &bits, sizeof value);
        struct error error;
        if (isnormal(value))
            assert_true(number_parse_real(number_format(value).text, &back, &error) &&
                        back == value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_numbers_are_read_exactly),
        cmocka_unit_test(other_text_is_no_whole_number),
        cmocka_unit_test(reals_are_finite_and_decimal),
        cmocka_unit_test(any_real_reads_back_from_its_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
