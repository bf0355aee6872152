#include "output/reader.h"

#include "output/header.h"
#include "store/identity.h"
#include "store/recovery.h"

#include <assert.h>
#include <math.h>

#define NOTHING_SAVED \
    "the run of %s is unfinished, and has not reached its first checkpoint or has lost it"
#define NOTHING_REPLACES "%s is being replaced by a run that has not reached its first checkpoint"

static struct reader *reader_create(const char *path)
{
    struct reader *reader = allocate(1, sizeof *reader);
    reader->folder = folder_of(path);
    reader->store.folder = &reader->folder;
    return reader;
}

void reader_rest(struct reader *reader)
{
    store_rest(&reader->store, false);
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    store_free(&reader->store);
    run_info_free(&reader->info);
    folder_free(&reader->folder);
    free(reader);
}

struct reader *reader_open_output(const char *path)
{
    struct reader *reader = reader_create(path);
    struct run_info *info = &reader->info;
    struct store *store = &reader->store;
    struct h5_file file = h5_open(path, OPEN_OR_FAIL);
    *info = header_read(&file);
    bool is_finished = info->state == RUN_FINISHED;
    run_info_cut(info, info->n_chains, info->sweeps_done);
    info->state = is_finished ? info->state : RUN_UNFINISHED;
    store->id = info->id;
    store->catalog = catalog_of(info);
    parts_add(&store->parts, (struct part){.content = CONTENT_OUTPUT | CONTENT_RECORDS |
                                                      CONTENT_STATE | CONTENT_FIXED,
                                           .end_chain = info->n_chains,
                                           .to = info->sweeps_done,
                                           .seal = info->id});
    store->files[0] = array_file_of(file, &store->catalog);
    for (int array = 0; array < ARRAY_COUNT && !info->flaw; array++)
        if (store->catalog.of[array].is_present)
            info->flaw = array_file_flaw(store->files[0], array);
    return reader;
}

struct reader *reader_require_sound(struct reader *reader)
{
    if (reader->info.flaw)
        fail("%s is damaged: it %s", reader->info.path, reader->info.flaw);
    return reader;
}

static void show(struct reader *reader, struct reach reach)
{
    struct run_info *info = &reader->info;
    info->measurements = reader->store.catalog.of[ARRAY_SWEEP].times;
    info->snapshots = reader->store.catalog.of[ARRAY_SNAPSHOT_SWEEP].times;
    run_info_cut(info, reach.n_chains, reach.sweep);
    info->state = RUN_UNFINISHED;
    info->has_final_spins = reach.has_state;
}

struct reader *reader_open_unfinished(const char *path, const char *checkpoint)
{
    struct reader *reader = reader_create(path);
    struct run_info *info = &reader->info;
    struct store *store = &reader->store;
    SCOPED_BY(h5_close)
    struct h5_file file = recovery_open(store, checkpoint ? checkpoint : reader->folder.checkpoint);
    if (file.id < 0 && !checkpoint)
        file = recovery_open(store, reader->folder.checkpoint_copy);
    if (file.id < 0) {
        reader_close(reader);
        return NULL;
    }
    *info = header_read(&file);
    for (const struct part *part = store->parts.of; part < store->parts.of + store->parts.count;
         part++)
        if (part->end_chain > info->n_chains || part->to > run_total_sweeps(info))
            fail("%s is damaged: its list of parts does not fit its config", file.path);
    free(info->path);
    info->path = text_format("%s", path);
    info->has_final_spins = reader->is_checkpoint = true;
    store->catalog = catalog_of(info);
    show(reader, recovery_last_state(store, info->share_size));
    return reader_require_sound(reader);
}

void reader_verify(struct reader *reader, double most_seconds)
{
    recovery_verify(&reader->store, true, most_seconds);
    if (reader->is_checkpoint)
        show(reader, recovery_last_state(&reader->store, reader->info.share_size));
}

/* False if nothing is left of it. */
static bool show_intact(struct reader *reader, enum reading reading)
{
    if (reading == READ_AS_IS)
        return true;
    recovery_verify(&reader->store, reading != READ_SERIES, INFINITY);
    show(reader, recovery_last_records(&reader->store, reader->info.share_size));
    return reader->info.has_final_spins || reader->info.sweeps_done > 0;
}

struct reader *reader_open(const char *given_path, enum reading reading, struct error *error)
{
    SCOPED char *path = folder_output_path(given_path);
    SCOPED_BY(folder_free) struct folder folder = folder_of(path);
    /* The checkpoint comes first: a run that finishes meanwhile is then found in its output. */
    struct reader *reader = reader_open_unfinished(path, NULL);
    struct file_identity output = file_identify(path);
    bool is_marked = output.id && folder_is_marked(&folder, MARK_REPLACING, output.id);
    bool wants_unfinished = is_marked ? reading == READ_ALL_OF_NEWEST : reader != NULL;
    if (wants_unfinished && reader && show_intact(reader, reading))
        return reader;
    reader_close(reader);
    const char *refusal = output.kind == FILE_FOREIGN ? "%s is not an output file of ising" : NULL;
    if (wants_unfinished || (output.kind == FILE_ABSENT && folder_exists(&folder)))
        refusal = is_marked ? NOTHING_REPLACES : NOTHING_SAVED;
    else if (output.kind == FILE_ABSENT && file_identify(path).kind == FILE_ABSENT)
        refusal = "cannot read %s: No such file or directory";
    if (refusal && !error_set(error, refusal, path))
        return NULL;
    reader = reader_open_output(path);
    if (is_marked && reader->info.id == output.id)
        reader->info.state = RUN_BEING_REPLACED;
    return reading == READ_AS_IS ? reader : reader_require_sound(reader);
}

struct block reader_tile(const struct reader *reader)
{
    return shape_tile(&reader->store.catalog.of[SERIES_BOND_ENERGY]);
}

void reader_series(struct reader *reader, enum series series, struct block block,
                   union ising_value *values)
{
    assert(reader->info.series & SERIES_BIT(series));
    assert(block.chain + block.n_chains <= reader->info.n_chains);
    assert(block.first + block.count <= reader->info.measurements.count);
    store_read(&reader->store, (int)series, block, values, NULL);
}
