#include "store/reader.h"

#include "fail.h"
#include "store/unfinished.h"

#include <assert.h>
#include <stdlib.h>

#define NOTHING_SAVED \
    "the run of %s is unfinished, and has not reached its first checkpoint or has lost it"

static struct reader *open_run(const char *given_path)
{
    char *path = folder_output_path(given_path);
    struct folder folder = folder_of(path);
    /* The checkpoint comes first: a run that finishes meanwhile is then found in its output. */
    struct reader *reader = unfinished_open(path);
    struct file_identity output = header_identify(path);
    bool is_marked = output.kind == FILE_OF_A_RUN && folder_is_marked_replaced(&folder, output.id);
    if (!reader && output.kind == FILE_ABSENT) {
        if (folder_exists(&folder))
            fail(NOTHING_SAVED, path);
        if (header_identify(path).kind == FILE_ABSENT)
            fail("cannot read %s: No such file or directory", path);
    }
    if (!reader || is_marked) {
        reader_close(reader);
        reader = source_open_output(path);
        if (is_marked && reader->header.info.id == output.id)
            reader->header.info.state = RUN_BEING_REPLACED;
    }
    folder_free(&folder);
    free(path);
    return reader;
}

static struct reader *open_intact(const char *path, bool with_lattices)
{
    struct reader *reader = source_require_sound(open_run(path));
    if (reader->is_checkpoint && !unfinished_show_intact(reader, with_lattices))
        fail(NOTHING_SAVED, reader->path);
    return reader;
}

struct reader *reader_open(const char *path)
{
    return open_intact(path, false);
}

struct reader *reader_open_with_lattices(const char *path)
{
    return open_intact(path, true);
}

struct reader *reader_open_as_is(const char *path)
{
    struct reader *reader = open_run(path);
    reader->header.info.flaw = reader->header.flaw;
    return reader;
}

const struct run_info *reader_info(const struct reader *reader)
{
    return &reader->header.info;
}

struct block reader_tile(const struct reader *reader)
{
    return (struct block){.n_chains = reader->layout.band, .count = reader->layout.width};
}

size_t reader_lattice_run(const struct reader *reader)
{
    return reader->layout.band;
}

static void read_block(struct reader *reader, enum array array, struct block block, void *values)
{
    assert(reader->layout.of[array].is_present);
    assert(block.chain + block.n_chains <= reader->header.info.n_chains);
    assert(block.first + block.count <= reader->header.info.measurements.count);
    source_read_numbers(reader, array, block, values);
}

void reader_series(struct reader *reader, enum series series, struct block block,
                   union ising_value *values)
{
    read_block(reader, (enum array)series, block, values);
}

void reader_spins(struct reader *reader, uint64_t snapshot, size_t chain, size_t n_chains,
                  uint8_t *packed)
{
    const struct run_info *info = &reader->header.info;
    assert(chain + n_chains <= info->n_chains);
    assert(snapshot == FINAL_SPINS || snapshot < info->snapshots.count);
    if (snapshot != FINAL_SPINS)
        source_read_lattices(reader, ARRAY_SPINS, snapshot, chain, n_chains, packed);
    else if (info->has_final_spins)
        source_read_lattices(reader, ARRAY_FINAL_SPINS, 0, chain, n_chains, packed);
    else
        fail("%s has no final_spins: it was collected from shards at different sweeps", info->path);
}

/* Disorder is stored when a run finishes. Until then it is drawn again from its seed. */

void reader_field_signs(struct reader *reader, size_t row, uint8_t *packed)
{
    const struct run_info *info = &reader->header.info;
    if (reader->is_checkpoint)
        run_info_draw_disorder(info, row, ISING_FIELD_SIGNS, packed);
    else
        source_read_lattices(reader, ARRAY_FIELD_SIGNS, 0, row, 1, packed);
}

void reader_bonds(struct reader *reader, size_t row, int axis, uint8_t *packed)
{
    const struct run_info *info = &reader->header.info;
    if (reader->is_checkpoint)
        run_info_draw_disorder(info, row, ISING_BONDS_X + axis, packed);
    else
        source_read_lattices(reader, ARRAY_BONDS, (uint64_t)axis, row, 1, packed);
}
