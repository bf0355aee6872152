#include "store/unfinished.h"

#include "clock.h"
#include "fail.h"
#include "integers.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void show(struct reader *reader, size_t n_chains, uint64_t sweep, bool has_state)
{
    struct run_info *info = &reader->header.info;
    run_info_set_progress(info, n_chains, sweep);
    info->state = RUN_UNFINISHED;
    info->has_final_spins = has_state;
    reader->layout = layout_of(info);
}

static void show_last_state(struct reader *reader)
{
    reader->state = parts_state_of(&reader->parts, 0);
    show(reader, parts_level_chains(&reader->parts, 0, reader->header.info.job.n_chains),
         reader->state ? reader->state->to : 0, true);
}

static void drop(struct reader *reader, struct part *part, const char *fault)
{
    char *path = source_part_path(reader, part);
    if (part->content & PART_OUTPUT)
        fail("the unfinished run in %s extends %s, which is %s. Put that file back, or delete the "
             "folder to start again",
             reader->folder.path, path, fault);
    fprintf(stderr, "ising: warning: %s is %s; using what is intact of its run\n", path, fault);
    free(path);
    parts_drop(&reader->parts, part);
    show_last_state(reader);
}

/* What can be seen to be wrong with a part without reading it, or NULL. */
static const char *plain_fault(const struct reader *reader, const struct part *part)
{
    char *path = source_part_path(reader, part);
    const char *fault = NULL;
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno != ENOENT)
            fail("cannot read %s: %s", path, strerror(errno));
        fault = "missing";
    } else if (part->content & PART_OUTPUT) {
        fault = header_identify(path).id != part->seal ? "replaced or damaged" : NULL;
    } else if ((uint64_t)status.st_size != part->seal) {
        fault = "truncated or damaged";
    }
    free(path);
    return fault;
}

static bool is_replaced(const char *path, const struct stat *before)
{
    struct stat now;
    return stat(path, &now) != 0 || now.st_ino != before->st_ino ||
           now.st_mtim.tv_nsec != before->st_mtim.tv_nsec;
}

/* NULL if the checkpoint does not open whole. */
static struct reader *read_checkpoint(const char *path, const char *checkpoint)
{
    struct reader *reader = NULL;
    h5_lock();
    struct h5_file file = h5_try_open(checkpoint);
    if (file.id >= 0 && h5_lists_are_intact(&file)) {
        reader = source_require_sound(source_create(path, &file, true));
        reader->parts = checkpoint_read_parts(&file, &reader->header.info.job);
        show_last_state(reader);
        if (reader->state)
            source_try_part(reader, reader->state);
    }
    h5_close(&file);
    h5_unlock();
    return reader;
}

/* False if a writer has moved on from this checkpoint, which explains any part that is gone. */
static bool drop_plain_faults(struct reader *reader, const char *checkpoint,
                              const struct stat *before)
{
    for (size_t i = 0; i < reader->parts.count; i++) {
        struct part *part = &reader->parts.of[i];
        const char *fault = part->content ? plain_fault(reader, part) : NULL;
        if (fault && (is_replaced(checkpoint, before) || source_is_merged(reader)))
            return false;
        if (fault)
            drop(reader, part, fault);
    }
    return true;
}

struct reader *unfinished_open_aside(const char *path, const char *checkpoint)
{
    for (struct stat before; stat(checkpoint, &before) == 0;) {
        struct reader *reader = read_checkpoint(path, checkpoint);
        if (!reader && !is_replaced(checkpoint, &before)) {
            fprintf(stderr, "ising: warning: %s is damaged\n", checkpoint);
            return NULL;
        }
        if (reader && source_is_merged(reader)) {
            reader_close(reader);
            return NULL;
        }
        if (reader && drop_plain_faults(reader, checkpoint, &before))
            return reader;
        reader_close(reader);
    }
    if (errno != ENOENT && errno != ENOTDIR)
        fail("cannot read %s: %s", checkpoint, strerror(errno));
    return NULL;
}

struct reader *unfinished_open(const char *path)
{
    struct folder folder = folder_of(path);
    struct reader *reader = unfinished_open_aside(path, folder.checkpoint);
    if (!reader)
        reader = unfinished_open_aside(path, folder.checkpoint_copy);
    folder_free(&folder);
    return reader;
}

static bool is_intact(struct array_file *file, struct chunk_place place, bool is_output)
{
    const struct array_shape *shape = &file->layout.of[place.array];
    struct stored_chunk chunk = array_file_read_stored(file, place);
    bool holds = chunk_is_intact(shape, chunk);
    free(chunk.bytes);
    if (!holds && is_output) { /* it may only have been repacked; if not, this fails */
        void *values = allocate(shape_chunk_bytes(shape), 1);
        array_file_read_filtered(file, place, values);
        free(values);
    }
    return holds || is_output;
}

static bool is_array_intact(const struct reader *reader, struct array_file *file, struct part part,
                            enum array array, double deadline)
{
    struct columns columns = source_part_columns(reader, &part, array);
    uint64_t band = reader->layout.band, slabs = shape_slabs(&reader->layout.of[array]);
    struct chunk_place at = {.array = array};
    for (at.column = columns.first; at.column < columns.end; at.column++)
        for (at.band = part.first_chain / band; at.band * band < part.end_chain; at.band++)
            for (at.slab = 0; at.slab < slabs && clock_seconds() < deadline; at.slab++)
                if (!is_intact(file, at, part.content & PART_OUTPUT))
                    return false;
    return true;
}

/* Only that content of the part. */
static void verify_part(struct reader *reader, struct part *part, enum part_content content,
                        bool with_lattices, double deadline)
{
    struct part wanted = *part;
    wanted.content &= content | PART_OUTPUT;
    h5_lock();
    struct array_file *file = source_try_part(reader, part);
    bool is_sound = file != NULL;
    for (int array = 0; array < CHAIN_ARRAYS && is_sound; array++) {
        const struct array_shape *shape = &reader->layout.of[array];
        if (shape->is_present && (with_lattices || shape->element != ELEMENT_SIGN))
            is_sound = is_array_intact(reader, file, wanted, array, deadline);
    }
    h5_unlock();
    if (!is_sound)
        drop(reader, part, "damaged");
}

static void verify(struct reader *reader, bool with_lattices, double deadline)
{
    struct parts *parts = &reader->parts;
    for (size_t i = 0; i < parts->count && clock_seconds() < deadline; i++)
        if (parts->of[i].content & PART_RECORDS)
            verify_part(reader, &parts->of[i], PART_RECORDS, with_lattices, deadline);
    /* Backwards, since a spare counts once the states after it are dropped. */
    for (size_t i = parts->count; i-- > 0;)
        if (parts->of[i].content & PART_STATE && !parts_is_superseded(parts, &parts->of[i]))
            verify_part(reader, &parts->of[i], PART_STATE, with_lattices, INFINITY);
    reader_rest(reader);
}

void unfinished_verify(struct reader *reader, double most_seconds)
{
    verify(reader, true, clock_seconds() + most_seconds);
}

/* Records hold only whole chunks, so without a state the series end with the last of those. */
static uint64_t last_recorded_sweep(const struct reader *reader, const struct part *records)
{
    const struct schedule *measurements = &reader->header.info.job.measurements;
    uint64_t count = source_part_columns(reader, records, (enum array)SERIES_BOND_ENERGY).end *
                     reader->layout.width;
    if (count == measurements->count)
        return records->to;
    return least(records->to, greatest(schedule_sweep(measurements, count), 1) - 1);
}

bool unfinished_show_intact(struct reader *reader, bool with_lattices)
{
    verify(reader, with_lattices, INFINITY);
    for (size_t i = 0; i < reader->parts.count; i++) {
        const struct part *part = &reader->parts.of[i];
        if (part->content == PART_RECORDS && part->first_chain == 0 &&
            last_recorded_sweep(reader, part) > reader->header.info.sweeps_done)
            show(reader, part->end_chain, last_recorded_sweep(reader, part), false);
    }
    return reader->state || reader->header.info.sweeps_done > 0;
}
