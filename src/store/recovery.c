#include "store/recovery.h"

#include "clock.h"
#include "integers.h"
#include "store/identity.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static void drop(struct store *store, struct part *part, const char *fault)
{
    SCOPED char *path = store_part_path(store, part);
    if (part->content & CONTENT_OUTPUT)
        fail("the unfinished run in %s extends %s, which is %s. Put that file back, or delete the "
             "folder to start again",
             store->folder->path, path, fault);
    notify("warning: %s is %s; using what is intact of its run", path, fault);
    parts_drop(&store->parts, part);
    store_pin(store);
}

/* What can be seen to be wrong with a part without reading it, or NULL. */
static const char *plain_fault(const struct store *store, const struct part *part)
{
    SCOPED char *path = store_part_path(store, part);
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno != ENOENT)
            fail("cannot read %s: %s", path, strerror(errno));
        return "missing";
    }
    if (part->content & CONTENT_OUTPUT)
        return file_identify(path).id != part->seal ? "replaced or damaged" : NULL;
    return (uint64_t)status.st_size != part->seal ? "truncated or damaged" : NULL;
}

static bool is_replaced(const char *path, const struct stat *before)
{
    struct stat now;
    return stat(path, &now) != 0 || now.st_ino != before->st_ino ||
           now.st_mtim.tv_nsec != before->st_mtim.tv_nsec;
}

bool recovery_drop_missing(struct store *store, const char *checkpoint, const struct stat *before)
{
    for (struct part *part = store->parts.of; part < store->parts.of + store->parts.count; part++) {
        const char *fault = part->content ? plain_fault(store, part) : NULL;
        if (fault && checkpoint && (is_replaced(checkpoint, before) || store_is_merged(store)))
            return false;
        if (fault)
            drop(store, part, fault);
    }
    return true;
}

/* False if the checkpoint does not open whole. */
static bool read_parts(struct store *store, const struct h5_file *checkpoint)
{
    if (checkpoint->id < 0 || !h5_lists_are_intact(checkpoint))
        return false;
    struct parts *parts = &store->parts;
    size_t words = 0;
    HOLD_HDF5_LOCK;
    h5_read_attribute(checkpoint, "file_id", H5T_NATIVE_UINT64, &store->id);
    parts->of = h5_read_list(checkpoint, "parts", H5T_NATIVE_UINT64, &words);
    if (!parts->of || words % PART_WORDS != 0)
        fail("%s is damaged: it has no list of parts", checkpoint->path);
    parts->count = words / PART_WORDS;
    parts->last_number = parts->count ? parts->of[parts->count - 1].number : 0;
    if (parts_have(parts, CONTENT_OUTPUT))
        parts->of->content |= CONTENT_FIXED; /* format 1 does not say so */
    store_pin(store);
    return true;
}

struct h5_file recovery_open(struct store *store, const char *checkpoint)
{
    for (struct stat before; stat(checkpoint, &before) == 0;) {
        struct h5_file file = h5_open(checkpoint, OPEN_IF_SOUND);
        bool is_read = read_parts(store, &file), is_merged = is_read && store_is_merged(store);
        if (is_read && !is_merged && recovery_drop_missing(store, checkpoint, &before))
            return file;
        h5_close(&file);
        store_free(store);
        bool is_damaged = !is_read && !is_replaced(checkpoint, &before);
        if (is_damaged)
            notify("warning: %s is damaged", checkpoint);
        if (is_damaged || is_merged)
            return file;
    }
    if (errno != ENOENT && errno != ENOTDIR)
        fail("cannot read %s: %s", checkpoint, strerror(errno));
    return (struct h5_file){.id = H5I_INVALID_HID};
}

static bool is_intact(struct array_file *file, struct place place, bool is_output)
{
    const struct shape *shape = &file->catalog->of[place.array];
    struct stored_chunk stored = array_read_stored(file, place);
    bool holds = chunk_is_intact(shape, stored);
    free(stored.bytes);
    if (!holds && is_output) { /* it may only have been repacked; if not, this fails */
        SCOPED uint8_t *chunk = allocate(shape_chunk_bytes(shape), 1);
        array_read_filtered(file, place, chunk);
    }
    return holds || is_output;
}

/* Only that content of the part, if it has any. */
static void verify_part(struct store *store, struct part *part, enum content content,
                        bool with_signs, double deadline)
{
    struct part wanted = *part;
    if (!(wanted.content &= content))
        return;
    HOLD_HDF5_LOCK;
    struct array_file *file = store_try_part(store, part);
    bool is_sound = file != NULL;
    for (int array = 0; array < store->catalog.count; array++) {
        const struct shape *shape = &store->catalog.of[array];
        if (!shape->is_present || (shape->element == ELEMENT_SIGN && !with_signs))
            continue;
        struct block block = part_block(wanted, shape);
        uint64_t count = block_count_chunks(block, shape);
        for (uint64_t i = 0; is_sound && i < count && clock_seconds() < deadline; i++)
            is_sound = is_intact(file, block_chunk(block, &store->catalog, array, i),
                                 part->content & CONTENT_OUTPUT);
    }
    if (!is_sound)
        drop(store, part, "damaged");
}

void recovery_verify(struct store *store, bool with_signs, double most_seconds)
{
    struct parts *parts = &store->parts;
    double deadline = clock_seconds() + most_seconds;
    for (size_t i = 0; i < parts->count && clock_seconds() < deadline; i++)
        verify_part(store, &parts->of[i], CONTENT_RECORDS, with_signs, deadline);
    for (size_t i = 0; i < parts->count; i++)
        verify_part(store, &parts->of[i], CONTENT_FIXED, with_signs, INFINITY);
    /* Backwards, since a spare counts once the states after it are dropped. */
    for (size_t i = parts->count; i-- > 0;)
        if (parts->of[i].content & CONTENT_STATE && !parts_is_superseded(parts, &parts->of[i]))
            verify_part(store, &parts->of[i], CONTENT_STATE, with_signs, INFINITY);
    store_rest(store, false);
}

struct reach recovery_last_state(const struct store *store, size_t n_chains)
{
    const struct part *state = parts_state_of(&store->parts, 0);
    return (struct reach){parts_level_chains(&store->parts, 0, n_chains), state ? state->to : 0,
                          state != NULL};
}

/* Records hold only whole chunks, so without a state they end with the last of those. */
static uint64_t last_recorded_sweep(const struct store *store, const struct part *records)
{
    uint64_t sweep = records->to;
    for (int array = 0; array < store->catalog.count; array++) {
        const struct shape *shape = &store->catalog.of[array];
        struct block block = part_block(*records, shape);
        uint64_t next = block.first + block.count;
        if (shape->is_present && shape->content == CONTENT_RECORDS && next < shape->times.count)
            sweep = least(sweep, greatest(schedule_sweep(&shape->times, next), 1) - 1);
    }
    return sweep;
}

struct reach recovery_last_records(struct store *store, size_t n_chains)
{
    struct reach reach = recovery_last_state(store, n_chains);
    struct part *first = store->parts.of, *end = first + store->parts.count;
    for (const struct part *part = first; part < end; part++)
        if (part->content & CONTENT_RECORDS && part->first_chain == 0 && part->to > reach.sweep &&
            last_recorded_sweep(store, part) > reach.sweep)
            reach = (struct reach){part->end_chain, last_recorded_sweep(store, part), false};
    for (struct part *part = first; part < end && !reach.has_state; part++)
        part->content &= ~CONTENT_STATE;
    return reach;
}
