#include "store/source.h"

#include "clock.h"
#include "fail.h"
#include "integers.h"
#include "packed.h"
#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct reader *reader_create(const char *path, const struct h5_file *described_by)
{
    struct reader *reader = allocate(1, sizeof *reader);
    reader->path = text_format("%s", path);
    reader->folder = folder_of(path);
    header_read(described_by, &reader->header);
    reader->header.info.path = reader->path;
    return reader;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    for (int slot = 0; slot <= OPEN_PARTS; slot++)
        if (reader->files[slot])
            array_file_close(reader->files[slot]);
    free(reader->parts.of);
    header_free(&reader->header);
    folder_free(&reader->folder);
    free(reader->path);
    free(reader);
}

struct reader *source_open_output(const char *path)
{
    if (header_identify(path).kind == FILE_FOREIGN)
        fail("%s is not an output file of ising", path);
    h5_lock();
    struct h5_file file = h5_try_open(path);
    h5_check(&file, file.id);
    h5_unlock();
    struct reader *reader = reader_create(path, &file);
    reader->layout = layout_of(&reader->header.info);
    reader->parts = parts_of_output(&reader->header.info);
    reader->files[0] = array_file_adopt(file, &reader->layout);
    reader->held[0] = reader->parts.of;
    if (!reader->header.flaw)
        reader->header.flaw = array_file_flaw(reader->files[0]);
    return reader;
}

struct reader *source_require_sound(struct reader *reader)
{
    if (reader->header.flaw)
        fail("%s is damaged: it %s", reader->path, reader->header.flaw);
    return reader;
}

static char *part_path(const struct reader *reader, const struct part *part)
{
    if (part->content & PART_OUTPUT)
        return text_format("%s", reader->folder.output);
    return folder_part_path(&reader->folder, reader->header.info.id, part->number);
}

/* NULL if the part is there, else what is wrong, for free(). */
static char *part_fault(const struct reader *reader, const struct part *part)
{
    char *path = part_path(reader, part), *fault = NULL;
    struct stat status;
    if (stat(path, &status) != 0)
        fault = text_format("its part %s is missing (%s)", path, strerror(errno));
    else if (part->content & PART_OUTPUT && header_identify(path).id != part->seal)
        fault = text_format("%s is no longer the file that it extends", path);
    else if (!(part->content & PART_OUTPUT) && (uint64_t)status.st_size != part->seal)
        fault = text_format("its part %s is truncated or damaged: it has %" PRIu64
                            " bytes instead of %" PRIu64,
                            path, (uint64_t)status.st_size, part->seal);
    free(path);
    return fault;
}

static bool is_merged(const struct reader *reader)
{
    return header_identify(reader->folder.output).id == reader->header.info.id;
}

/* Opens the last part and looks for the others. Returns what is wrong, for free(), or NULL. */
static char *reach_parts(struct reader *reader)
{
    const struct part *last = &reader->parts.of[reader->parts.count - 1];
    char *path = part_path(reader, last), *fault = NULL;
    struct h5_file file = h5_try_open(path);
    for (size_t i = 0; i < reader->parts.count && !fault; i++)
        fault = part_fault(reader, &reader->parts.of[i]);
    if (!fault && file.id < 0)
        fault = text_format("its part %s is damaged", path);
    reader->files[0] = array_file_adopt(file, &reader->layout);
    reader->held[0] = last;
    free(path);
    return fault;
}

static struct reader *read_checkpoint(const char *path, const struct h5_file *checkpoint)
{
    struct reader *reader = source_require_sound(reader_create(path, checkpoint));
    struct run_info *info = &reader->header.info;
    reader->is_checkpoint = true;
    reader->parts = checkpoint_read_parts(checkpoint, &info->job);
    run_info_set_progress(info, parts_level_chains(&reader->parts, 0, info->job.n_chains),
                          parts_state_of(&reader->parts, 0)->to);
    info->state = RUN_UNFINISHED;
    info->has_final_spins = true;
    reader->layout = layout_of(info);
    return reader;
}

static bool is_replaced(const char *path, const struct stat *before)
{
    struct stat now;
    return stat(path, &now) != 0 || now.st_ino != before->st_ino ||
           now.st_mtim.tv_nsec != before->st_mtim.tv_nsec;
}

/* False if the writer moved on while we looked, so that there is a newer checkpoint or none. */
static bool try_checkpoint(const char *path, const struct folder *folder, struct reader **reader)
{
    struct stat before;
    *reader = NULL;
    if (stat(folder->checkpoint, &before) != 0) {
        if (errno != ENOENT && errno != ENOTDIR)
            fail("cannot read %s: %s", folder->checkpoint, strerror(errno));
        return true;
    }
    struct h5_file checkpoint = h5_try_open(folder->checkpoint);
    if (checkpoint.id < 0 && is_replaced(folder->checkpoint, &before)) {
        h5_close(&checkpoint);
        return false;
    }
    h5_check(&checkpoint, checkpoint.id);
    struct reader *found = read_checkpoint(path, &checkpoint);
    h5_close(&checkpoint);

    char *fault = reach_parts(found);
    bool is_stale = is_merged(found);
    if (fault && !is_stale && !is_replaced(folder->checkpoint, &before))
        fail("the unfinished run of %s cannot be read: %s. Put that file back, or delete the "
             "folder %s to start again",
             path, fault, folder->path);
    if (fault || is_stale)
        reader_close(found);
    else
        *reader = found;
    free(fault);
    return is_stale || *reader;
}

struct reader *source_open_checkpoint(const char *path)
{
    struct folder folder = folder_of(path);
    struct reader *reader;
    while (!try_checkpoint(path, &folder, &reader))
        continue;
    folder_free(&folder);
    return reader;
}

/* How far an array with columns is filled at a sweep. */
static uint64_t filled_extent(const struct reader *reader, enum array array, uint64_t sweep)
{
    const struct job *job = &reader->header.info.job;
    return events_stored(array == ARRAY_SPINS ? &job->snapshots : &job->measurements, sweep);
}

static uint64_t full_columns(const struct reader *reader, enum array array, uint64_t sweep)
{
    return filled_extent(reader, array, sweep) / reader->layout.of[array].chunk[1];
}

static bool records_hold(const struct reader *reader, const struct part *part,
                         struct chunk_place place)
{
    uint64_t chain = place.band * reader->layout.band;
    return part->content & PART_RECORDS && part->first_chain <= chain && chain < part->end_chain &&
           place.column < full_columns(reader, place.array, part->to) &&
           place.column >= full_columns(reader, place.array, part->from);
}

static const struct part *find_part(struct reader *reader, struct chunk_place place)
{
    const struct parts *parts = &reader->parts;
    if (!reader->is_checkpoint)
        return parts->of;
    const struct part *state = parts_state_of(parts, place.band * reader->layout.band);
    if (state && (!reader->layout.of[place.array].has_columns ||
                  place.column >= full_columns(reader, place.array, state->to)))
        return state;
    /* The chunk wanted is mostly in the same part as the last one, or in the next. */
    size_t start = reader->last_found ? (size_t)(reader->last_found - parts->of) : 0;
    for (size_t i = 0; i < parts->count; i++) {
        const struct part *part = &parts->of[(start + i) % parts->count];
        if (records_hold(reader, part, place))
            return reader->last_found = part;
    }
    fail("%s is damaged: none of its parts holds all of %s", reader->folder.checkpoint,
         reader->layout.of[place.array].name);
}

/* The caller holds the HDF5 lock for as long as it uses the file. */
static struct array_file *file_with(struct reader *reader, struct chunk_place place)
{
    const struct part *part = find_part(reader, place);
    size_t slot = part == reader->held[0] ? 0 : 1 + (size_t)(part - reader->parts.of) % OPEN_PARTS;
    if (reader->held[slot] != part) {
        if (reader->files[slot])
            array_file_close(reader->files[slot]);
        char *path = part_path(reader, part);
        struct h5_file file = h5_try_open(path);
        free(path);
        if (file.id < 0 && access(file.path, F_OK) != 0 && is_merged(reader)) {
            h5_close(&file); /* the run has just finished, and its output has the same chunks */
            file = h5_try_open(reader->folder.output);
        }
        h5_check(&file, file.id);
        reader->files[slot] = array_file_adopt(file, &reader->layout);
        reader->held[slot] = part;
    }
    return reader->files[slot];
}

static struct stored_chunk read_unchecked(struct reader *reader, struct chunk_place place)
{
    h5_lock();
    struct stored_chunk chunk = array_file_read_stored(file_with(reader, place), place);
    h5_unlock();
    return chunk;
}

void source_read(struct reader *reader, struct chunk_place place, void *values)
{
    struct stored_chunk chunk = read_unchecked(reader, place);
    if (!chunk_decode(&reader->layout.of[place.array], chunk, values)) {
        h5_lock();
        array_file_read_filtered(file_with(reader, place), place, values);
        h5_unlock();
    }
    free(chunk.bytes);
}

struct stored_chunk source_read_stored(struct reader *reader, struct chunk_place place)
{
    struct stored_chunk chunk = read_unchecked(reader, place);
    if (chunk_checksum_holds(chunk))
        return chunk;
    free(chunk.bytes);
    const struct array_shape *shape = &reader->layout.of[place.array];
    void *values = allocate(shape_chunk_bytes(shape), 1);
    source_read(reader, place, values);
    chunk = chunk_encode(shape, values);
    free(values);
    return chunk;
}

/* Later waves have not got as far as the first, which the layout shows. */
static bool is_saved(const struct reader *reader, struct chunk_place place)
{
    const struct array_shape *shape = &reader->layout.of[place.array];
    const struct part *state = parts_state_of(&reader->parts, place.band * reader->layout.band);
    return state && (!shape->has_columns || place.column * shape->chunk[1] <
                                                filled_extent(reader, place.array, state->to));
}

void source_verify(struct reader *reader, double most_seconds)
{
    double deadline = clock_seconds() + most_seconds;
    uint64_t bands = divide_up(reader->header.info.job.n_chains, reader->layout.band);
    for (int array = 0; array < CHAIN_ARRAYS; array++) {
        const struct array_shape *shape = &reader->layout.of[array];
        uint64_t n_items = shape->is_present ? bands * shape_columns(shape) : 0;
        for (uint64_t item = 0; item < n_items && clock_seconds() < deadline; item++) {
            struct chunk_place place = {
                .array = array, .band = item % bands, .column = item / bands};
            for (; place.slab < shape_slabs(shape) && is_saved(reader, place); place.slab++)
                free(source_read_stored(reader, place).bytes);
        }
    }
}

void source_read_lattices(struct reader *reader, enum array array, uint64_t column, size_t row,
                          size_t n_rows, uint8_t *packed)
{
    const struct array_shape *shape = &reader->layout.of[array];
    int side = reader->layout.side;
    size_t band = shape->chunk[0], end = row + n_rows;
    uint64_t slab_sites = shape_chunk_elements(shape) / band;
    uint8_t *bits = allocate(shape_chunk_bytes(shape), 1);
    struct chunk_place place = {.array = array, .column = column};
    for (place.band = row / band; n_rows && place.band * band < end; place.band++) {
        size_t top = place.band * band;
        for (place.slab = 0; place.slab < shape_slabs(shape); place.slab++) {
            uint64_t first = place.slab * slab_sites;
            source_read(reader, place, bits);
            for (size_t r = greatest(row, top); r < least(end, top + band); r++)
                bits_extract(packed + (r - row) * packed_bytes(side) + first / 8, bits,
                             (r - top) * slab_sites, least(slab_sites, site_count(side) - first));
        }
    }
    free(bits);
}

void source_read_numbers(struct reader *reader, enum array array, struct block block, void *values)
{
    if (block.n_chains == 0 || block.count == 0)
        return;
    const struct array_shape *shape = &reader->layout.of[array];
    size_t band = shape->chunk[0], width = shape->has_columns ? shape->chunk[1] : 1;
    size_t cell = shape_chunk_bytes(shape) / (band * width);
    uint64_t end_chain = block.chain + block.n_chains, end = block.first + block.count;
    char *chunk = allocate(shape_chunk_bytes(shape), 1);
    struct chunk_place place = {.array = array};
    for (place.column = block.first / width; place.column * width < end; place.column++) {
        uint64_t left = place.column * width, from = greatest(block.first, left);
        size_t size = (least(end, left + width) - from) * cell;
        for (place.band = block.chain / band; place.band * band < end_chain; place.band++) {
            size_t top = place.band * band;
            source_read(reader, place, chunk);
            for (size_t c = greatest(block.chain, top); c < least(end_chain, top + band); c++) {
                size_t to = (c - block.chain) * block.count + (from - block.first);
                memcpy((char *)values + to * cell, chunk + ((c - top) * width + from - left) * cell,
                       size);
            }
        }
    }
    free(chunk);
}
