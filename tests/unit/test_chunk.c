/* Chunks that are made without HDF5 must be the ones that HDF5's own filters read. */
#include "unit.h"

#include "store/array_file.h"
#include "system/hash.h"
#include "system/packed.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void fill(uint8_t *bytes, size_t count, uint64_t seed)
{
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)hash_word(seed, i);
}

static void bits_go_in_and_out_at_every_offset(void **state)
{
    (void)state;
    for (uint64_t at = 0; at < 17; at++)
        for (uint64_t count = 1; count < 34; count++) {
            uint8_t source[5], packed[5] = {0}, row[8] = {0}, back[5] = {0};
            fill(source, sizeof source, at * 100 + count);
            bits_extract(packed, source, 0, count);
            bits_insert(row, at, packed, count);
            for (uint64_t bit = 0; bit < 8 * sizeof row; bit++) {
                bool is_inside = at <= bit && bit < at + count;
                assert_int_equal(packed_sign(row, bit),
                                 is_inside ? packed_sign(source, bit - at) : -1);
            }
            bits_extract(back, row, at, count);
            assert_memory_equal(back, packed, sizeof back);
        }
}

static struct layout layout_with(enum element element, uint64_t count)
{
    struct layout layout = {0};
    layout.of[0] = (struct array_shape){.is_present = true,
                                        .name = "values",
                                        .element = element,
                                        .rank = 4,
                                        .extent = {1, 1, 1, count},
                                        .chunk = {1, 1, 1, count}};
    return layout;
}

static void check_against_the_library(enum element element, uint64_t count, bool is_all_ones)
{
    struct layout layout = layout_with(element, count);
    size_t size = shape_chunk_bytes(layout.of);
    size_t used = element == ELEMENT_SIGN ? count / 8 : size;
    uint8_t *values = calloc(3, size), *filtered = values + size, *decoded = filtered + size;
    fill(values, used, count);
    if (is_all_ones)
        memset(values, 0xFF, used);

    char path[] = "/tmp/ising-chunk-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    struct chunk_place place = {0};
    struct array_file *file = array_file_create(path, &layout);
    array_file_write(file, place, values);
    array_file_publish(file, path);
    file = array_file_adopt(h5_try_open(path), &layout);
    unlink(path);
    array_file_read_filtered(file, place, filtered);
    assert_memory_equal(filtered, values, size);

    struct stored_chunk chunk = array_file_read_stored(file, place);
    assert_true(chunk_decode(layout.of, chunk, decoded));
    assert_memory_equal(decoded, values, size);
    chunk.bytes[hash_word(1, count) % chunk.size] ^= 1;
    assert_false(chunk_is_intact(layout.of, chunk));
    free(chunk.bytes);
    array_file_close(file);
    free(values);
}

/* The counts cross the steps and blocks of the checksum and of the shuffle. */
static void the_library_reads_our_chunks(void **state)
{
    (void)state;
    static const uint64_t counts[] = {1, 7, 8, 9, 125, 1023, 4097, 65536, 200001};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        check_against_the_library(ELEMENT_INT64, counts[i], false);
        check_against_the_library(ELEMENT_SIGN, counts[i], false);
        check_against_the_library(ELEMENT_SIGN, counts[i], true);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bits_go_in_and_out_at_every_offset),
        cmocka_unit_test(the_library_reads_our_chunks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
