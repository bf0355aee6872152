#include "store/source.h"

#include "fail.h"
#include "integers.h"
#include "system/packed.h"
#include "text.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* An open file takes a descriptor, of 1,024 by default, and HDF5 gives it 0.5 MB. */
enum { MOST_PINNED = 256 };
static atomic_int n_pinned;

struct reader *source_create(const char *path, const struct h5_file *described_by,
                             bool is_checkpoint)
{
    struct reader *reader = allocate(1, sizeof *reader);
    reader->path = text_format("%s", path);
    reader->folder = folder_of(path);
    header_read(described_by, &reader->header);
    reader->header.info.path = reader->path;
    reader->is_checkpoint = is_checkpoint;
    reader->is_pinned = is_checkpoint && n_pinned < MOST_PINNED;
    n_pinned += reader->is_pinned;
    return reader;
}

static void close_slots(struct reader *reader, size_t first, size_t last)
{
    h5_lock();
    for (size_t slot = first; slot <= last; slot++) {
        if (reader->files[slot])
            array_file_close(reader->files[slot]);
        reader->files[slot] = NULL;
        reader->held[slot] = NULL;
    }
    h5_unlock();
}

void source_close_parts(struct reader *reader)
{
    close_slots(reader, 0, OPEN_PARTS);
}

void reader_rest(struct reader *reader)
{
    close_slots(reader, reader->is_pinned ? 1 : 0, OPEN_PARTS);
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    source_close_parts(reader);
    n_pinned -= reader->is_pinned;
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
    struct reader *reader = source_create(path, &file, false);
    reader->layout = layout_of(&reader->header.info);
    reader->parts = parts_of_output(&reader->header.info);
    reader->files[0] = array_file_adopt(file, &reader->layout);
    reader->held[0] = reader->state = reader->parts.of;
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

char *source_part_path(const struct reader *reader, const struct part *part)
{
    if (part->content & PART_OUTPUT)
        return text_format("%s", reader->folder.output);
    return folder_part_path(&reader->folder, reader->header.info.id, part->number);
}

bool source_is_merged(const struct reader *reader)
{
    return header_identify(reader->folder.output).id == reader->header.info.id;
}

static bool has_id(const struct h5_file *file, uint64_t id)
{
    uint64_t found = 0;
    return h5_try_read_attribute(file, "file_id", H5T_NATIVE_UINT64, &found) && found == id;
}

static struct h5_file open_part(const struct reader *reader, const struct part *part)
{
    char *path = source_part_path(reader, part);
    struct h5_file file = h5_try_open(path);
    free(path);
    if (file.id >= 0 && (!(part->content & PART_OUTPUT) || has_id(&file, part->seal)))
        return file;
    h5_close(&file);
    /* The run may have just finished, and its output has the same records. */
    bool is_records = part->content & PART_RECORDS && part != reader->state;
    return is_records && source_is_merged(reader) ? h5_try_open(reader->folder.output) : file;
}

struct array_file *source_try_part(struct reader *reader, const struct part *part)
{
    size_t slot = part == reader->state ? 0 : 1 + (size_t)(part - reader->parts.of) % OPEN_PARTS;
    if (reader->held[slot] != part) {
        close_slots(reader, slot, slot);
        struct h5_file file = open_part(reader, part);
        if (file.id < 0) {
            h5_close(&file);
            return NULL;
        }
        reader->files[slot] = array_file_adopt(file, &reader->layout);
        reader->held[slot] = part;
    }
    return reader->files[slot];
}

/* How far an array with columns is filled at a sweep. */
static uint64_t filled_extent(const struct reader *reader, enum array array, uint64_t sweep)
{
    const struct job *job = &reader->header.info.job;
    return events_stored(array == ARRAY_SPINS ? &job->snapshots : &job->measurements, sweep);
}

struct columns source_part_columns(const struct reader *reader, const struct part *part,
                                   enum array array)
{
    const struct array_shape *shape = &reader->layout.of[array];
    bool has_state = part->content & PART_STATE;
    if (!shape->has_columns)
        return (struct columns){0, has_state};
    uint64_t width = shape->chunk[1], end = filled_extent(reader, array, part->to);
    uint64_t first = part->content & PART_RECORDS ? filled_extent(reader, array, part->from) : end;
    return (struct columns){first / width, has_state ? divide_up(end, width) : end / width};
}

static bool holds(const struct reader *reader, const struct part *part, struct chunk_place place)
{
    uint64_t chain = place.band * reader->layout.band;
    if (chain < part->first_chain || chain >= part->end_chain)
        return false;
    struct columns columns = source_part_columns(reader, part, place.array);
    return columns.first <= place.column && place.column < columns.end;
}

static const struct part *find_part(struct reader *reader, struct chunk_place place)
{
    const struct parts *parts = &reader->parts;
    if (!reader->is_checkpoint)
        return parts->of;
    const struct part *state = parts_state_of(parts, place.band * reader->layout.band);
    if (reader->header.info.has_final_spins && state && holds(reader, state, place))
        return state;
    /* The chunk wanted is mostly in the same part as the last one, or in the next. */
    size_t start = reader->last_found ? (size_t)(reader->last_found - parts->of) : 0;
    for (size_t i = 0; i < parts->count; i++) {
        struct part records = parts->of[(start + i) % parts->count];
        records.content &= PART_RECORDS;
        if (holds(reader, &records, place))
            return reader->last_found = &parts->of[(start + i) % parts->count];
    }
    fail("%s is damaged: none of its parts holds all of %s", reader->folder.checkpoint,
         reader->layout.of[place.array].name);
}

static struct array_file *file_with(struct reader *reader, struct chunk_place place)
{
    const struct part *part = find_part(reader, place);
    struct array_file *file = source_try_part(reader, part);
    if (!file)
        fail("%s was replaced, deleted or damaged while it was in use; run the command again",
             source_part_path(reader, part));
    return file;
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
    const struct array_shape *shape = &reader->layout.of[place.array];
    if (chunk_is_intact(shape, chunk))
        return chunk;
    free(chunk.bytes);
    void *values = allocate(shape_chunk_bytes(shape), 1);
    source_read(reader, place, values);
    chunk = chunk_encode(shape, values);
    free(values);
    return chunk;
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
