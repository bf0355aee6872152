/* `ising collect`: one ordinary file from the shards of a size, or from a run in progress. */
#include "commands.h"
#include "fail.h"
#include "integers.h"
#include "packed.h"
#include "store/output.h"
#include "store/source.h"
#include "text.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED_SHARDS = 20, MOST_BLOCK_BYTES = 8 << 20 };

/* The inputs of one size, in the order of their shards. */
struct collection {
    struct reader **shards;
    size_t count;
    struct run_info info; /* of the file to be */
    char *output, *build;
};

static int compare_inputs(const void *first, const void *second)
{
    const struct run_info *a = reader_info(*(struct reader *const *)first);
    const struct run_info *b = reader_info(*(struct reader *const *)second);
    if (a->side != b->side)
        return a->side - b->side;
    return (a->shard > b->shard) - (a->shard < b->shard);
}

static void check_same_run(const struct run_info *first, const struct run_info *before,
                           const struct run_info *shard)
{
    char *keys = job_differences(&first->job, &shard->job, OVERLOOK_SHARD);
    if (keys)
        fail("%s and %s are not shards of one run: they differ in %s", first->path, shard->path,
             keys);
    if (shard->n_shards != first->n_shards)
        fail("%s is one of %" PRIu32 " shards and %s one of %" PRIu32 "; collect one set only",
             first->path, first->n_shards, shard->path, shard->n_shards);
    if (shard->shard == before->shard)
        fail("%s and %s hold the same chains; leave one out", before->path, shard->path);
    if (shard->trajectory_version != first->trajectory_version)
        fail("%s and %s have different trajectory versions; run them with one build", first->path,
             shard->path);
}

static void check_none_missing(const struct collection *collection)
{
    const struct run_info *first = reader_info(collection->shards[0]);
    char *missing = NULL;
    size_t n_missing = 0, next = 0;
    for (uint32_t shard = 0; shard < first->n_shards; shard++) {
        if (next < collection->count && reader_info(collection->shards[next])->shard == shard)
            next++;
        else if (++n_missing <= MOST_NAMED_SHARDS)
            text_append(&missing, "%s%" PRIu32 "/%" PRIu32, missing ? ", " : "", shard,
                        first->n_shards);
    }
    if (missing)
        fail("L = %d: missing %s %s%s; name every shard, or run those first", first->side,
             n_missing == 1 ? "shard" : "shards", missing,
             n_missing > MOST_NAMED_SHARDS ? " and more" : "");
}

static void describe_single(struct collection *collection)
{
    const struct run_info *only = reader_info(collection->shards[0]);
    collection->info = run_info_create(&only->job);
    run_info_set_progress(&collection->info, only->n_chains, only->sweeps_done);
    collection->info.has_final_spins = only->has_final_spins;
}

/* The file ends where the slowest shard stands. */
static void describe_joined(struct collection *collection)
{
    check_none_missing(collection);
    const struct job *first = &reader_info(collection->shards[0])->job;
    struct job whole = plan_job(first->config, first->size, WHOLE_RUN);
    uint64_t slowest = whole.total_sweeps, fastest = 0, n_chains = 0;
    bool has_final_spins = true;
    for (size_t i = 0; i < collection->count; i++) {
        const struct run_info *shard = reader_info(collection->shards[i]);
        if (shard->n_chains == 0)
            continue;
        if (shard->job.first_chain != n_chains)
            fail("%s does not begin where the shard before it ends: they were cut from configs "
                 "with different sizes",
                 shard->path);
        if (shard->n_chains < shard->job.n_chains)
            fail("%s runs in waves, and not all of its chains are equally far; collect it alone, "
                 "or when it is finished",
                 shard->path);
        n_chains += shard->n_chains;
        slowest = least(slowest, shard->sweeps_done);
        fastest = greatest(fastest, shard->sweeps_done);
        has_final_spins &= shard->has_final_spins;
    }
    if (n_chains != whole.n_chains)
        fail("L = %d: the shards hold %" PRIu64 " of %zu chains: they were cut from configs with "
             "different sizes",
             whole.size->side, n_chains, whole.n_chains);
    collection->info = run_info_create(&whole);
    run_info_set_progress(&collection->info, whole.n_chains, slowest);
    collection->info.has_final_spins = has_final_spins && slowest == fastest;
}

static void describe(struct collection *collection)
{
    const struct run_info *first = reader_info(collection->shards[0]);
    for (size_t i = 1; i < collection->count; i++)
        check_same_run(first, reader_info(collection->shards[i - 1]),
                       reader_info(collection->shards[i]));
    if (collection->count == 1 && first->state != RUN_FINISHED)
        describe_single(collection);
    else
        describe_joined(collection);

    struct run_info *info = &collection->info;
    collection->build = text_format("%s", first->build);
    double flips = 0;
    for (size_t i = 0, row = 0; i < collection->count; i++) {
        const struct run_info *shard = reader_info(collection->shards[i]);
        memcpy(info->chains + row, shard->chains, shard->n_chains * sizeof *info->chains);
        row += shard->n_chains;
        if (!strstr(collection->build, shard->build))
            text_append(&collection->build, " and %s", shard->build);
        flips += shard->flips_per_ns * shard->run_seconds;
        info->run_seconds += shard->run_seconds;
    }
    info->flips_per_ns = flips > 0 ? flips / info->run_seconds : 0;
    info->config = first->config;
    info->build = collection->build;
    info->hardware = first->hardware;
    info->trajectory_version = first->trajectory_version;
}

/* An item is a band of `span` columns: several, where a shard's chunks are wider than ours. */
struct copy_task {
    const struct collection *collection;
    struct array_file *file;
    enum array array;
    size_t span;
};

/* Fills a row of `row_bytes` for each chain of the block, from whichever shards hold them. */
static void gather(const struct copy_task *task, struct block block, char *rows, size_t row_bytes)
{
    bool is_signs = task->file->layout.of[task->array].element == ELEMENT_SIGN;
    size_t top = 0;
    for (size_t i = 0; i < task->collection->count; i++) {
        struct reader *shard = task->collection->shards[i];
        size_t bottom = top + reader_info(shard)->n_chains;
        size_t from = greatest(top, block.chain), to = least(bottom, block.chain + block.n_chains);
        if (from < to) {
            struct block share = {from - top, to - from, block.first, block.count};
            char *place = rows + (from - block.chain) * row_bytes;
            if (is_signs)
                source_read_lattices(shard, task->array, share.first, share.chain, share.n_chains,
                                     (uint8_t *)place);
            else
                source_read_numbers(shard, task->array, share, place);
        }
        top = bottom;
    }
}

static void copy_item(const void *context, size_t item)
{
    const struct copy_task *task = context;
    const struct array_shape *shape = &task->file->layout.of[task->array];
    struct chunk_place place = {.array = task->array,
                                .band = item % shape_bands(shape),
                                .column = item / shape_bands(shape) * task->span};
    size_t width = shape->has_columns ? shape->chunk[1] : 1;
    struct block block = {place.band * shape->chunk[0], shape_band_rows(shape, place.band),
                          place.column * width, 1};
    if (shape->has_columns)
        block.count = least(task->span * width, shape->extent[1] - block.first);
    size_t cell = shape->element == ELEMENT_SIGN
                      ? packed_bytes(task->file->layout.side)
                      : shape_chunk_bytes(shape) / (shape->chunk[0] * width);
    char *rows = allocate(block.n_chains, block.count * cell);
    gather(task, block, rows, block.count * cell);

    if (shape->element == ELEMENT_SIGN)
        array_file_write_lattices(task->file, place, (uint8_t *)rows);
    for (size_t done = 0; shape->element != ELEMENT_SIGN && done < block.count; done += width) {
        char *chunk = allocate(shape_chunk_bytes(shape), 1);
        for (size_t c = 0; c < block.n_chains; c++)
            memcpy(chunk + c * width * cell, rows + (c * block.count + done) * cell,
                   least(width, block.count - done) * cell);
        array_file_write(task->file, place, chunk);
        place.column++;
        free(chunk);
    }
    free(rows);
}

static size_t series_span(const struct collection *collection, const struct layout *layout)
{
    size_t widest = 0;
    for (size_t i = 0; i < collection->count; i++)
        widest = greatest(widest, collection->shards[i]->layout.width);
    return clamped(widest / layout->width, 1,
                   MOST_BLOCK_BYTES / shape_chunk_bytes(&layout->of[SERIES_BOND_ENERGY]));
}

static void check_output(const struct collection *collection, bool overwrite)
{
    const char *path = collection->output;
    struct file_identity output = header_identify(path);
    if (output.kind == FILE_FOREIGN)
        fail("%s exists and is not an output file of ising; choose another output with -o", path);
    for (size_t i = 0; i < collection->count; i++)
        if (output.id == reader_info(collection->shards[i])->id)
            fail("%s is one of the inputs; choose another output with -o", path);
    if (output.kind != FILE_ABSENT && !overwrite)
        fail("%s exists; choose another output with -o, or pass --overwrite to replace it", path);
    struct reader *running = source_open_checkpoint(path);
    if (running)
        fail("%s belongs to the unfinished run in %s; choose another output with -o", path,
             running->folder.path);
}

static void write_collection(const struct collection *collection, bool overwrite)
{
    const struct run_info *info = &collection->info;
    struct folder folder = folder_of(collection->output);
    folder_lock(&folder);
    check_output(collection, overwrite);
    struct array_file *file = output_create(&folder, info);
    struct workers *workers = workers_create(workers_suited(info->side));
    for (int array = 0; array < CHAIN_ARRAYS; array++) {
        const struct array_shape *shape = &file->layout.of[array];
        struct copy_task task = {collection, file, array,
                                 array < SERIES_COUNT ? series_span(collection, &file->layout) : 1};
        size_t n_items = shape_bands(shape) * divide_up(shape_columns(shape), task.span);
        if (shape->is_present)
            workers_give(workers, (struct task){copy_item, &task, sizeof task, .n_items = n_items});
    }
    output_publish(file, &folder, info, workers);
    workers_free(workers);
    folder_free(&folder);

    fprintf(stderr, "L = %d: wrote %s", info->side, collection->output);
    if (info->state != RUN_FINISHED)
        fprintf(stderr, ", unfinished: %zu of %zu chains, at sweep %" PRIu64 " of %" PRIu64 "%s",
                info->n_chains, info->job.n_chains, info->sweeps_done, info->job.total_sweeps,
                info->has_final_spins ? "" : ", without final_spins");
    fputc('\n', stderr);
}

/* A run that is replacing a file is what the user wants to see, not the old file. */
static struct reader *open_input(const char *path)
{
    struct reader *reader = reader_open(path);
    if (reader_info(reader)->state != RUN_BEING_REPLACED)
        return reader;
    struct reader *replacement = source_open_checkpoint(path);
    if (!replacement)
        fail("%s is being replaced by a run that has not reached its first checkpoint", path);
    reader_close(reader);
    return replacement;
}

/* A pattern such as data/run_shard* gives both a file and its folder. */
static size_t open_inputs(char **arguments, size_t count, struct reader **inputs)
{
    size_t n_inputs = 0;
    for (size_t i = 0; i < count; i++) {
        char *path = folder_output_path(arguments[i]);
        bool is_folder_of_last = strcmp(path, arguments[i]) != 0 && n_inputs > 0 &&
                                 strcmp(path, inputs[n_inputs - 1]->path) == 0;
        if (!is_folder_of_last)
            inputs[n_inputs++] = open_input(path);
        free(path);
    }
    qsort((void *)inputs, n_inputs, sizeof(struct reader *), compare_inputs);
    return n_inputs;
}

static char *output_path(const struct collection *collection, char *output, bool has_other_sizes)
{
    if (!has_other_sizes)
        return text_format("%s", output);
    struct config named = *collection->info.job.config;
    named.output_file = output;
    named.n_sizes = greatest(named.n_sizes, 2); /* so that the name gets its size */
    struct job job = collection->info.job;
    job.config = &named;
    job.shard = WHOLE_RUN;
    return job_output_path(&job);
}

int command_collect(int argc, char **argv)
{
    static const struct option known[] = {
        {"output", required_argument, NULL, 'o'}, {"overwrite", no_argument, NULL, 'w'}, {0}};
    char *output = NULL;
    bool overwrite = false;
    for (int option; (option = getopt_long(argc, argv, "o:", known, NULL)) != -1;) {
        if (option == '?')
            fail("see `ising --help`");
        if (option == 'o')
            output = optarg;
        overwrite |= option == 'w';
    }
    if (!output || !*output || optind == argc)
        fail("collect needs its inputs and an output: ising collect FILE... -o FILE");

    allow_many_open_files();
    struct reader **inputs = allocate((size_t)argc, sizeof(struct reader *));
    size_t n_inputs = open_inputs(argv + optind, (size_t)(argc - optind), inputs), n_sizes = 0;
    struct collection *sizes = allocate(n_inputs, sizeof *sizes);
    for (size_t i = 0; i < n_inputs; i++) {
        if (i == 0 || inputs[i]->layout.side != inputs[i - 1]->layout.side)
            sizes[n_sizes++].shards = &inputs[i];
        sizes[n_sizes - 1].count++;
    }
    for (size_t i = 0; i < n_sizes; i++) {
        describe(&sizes[i]);
        sizes[i].output = output_path(&sizes[i], output, n_sizes > 1);
        check_output(&sizes[i], overwrite);
    }
    for (size_t i = 0; i < n_sizes; i++) {
        write_collection(&sizes[i], overwrite);
        run_info_free(&sizes[i].info);
        free(sizes[i].output);
        free(sizes[i].build);
    }
    for (size_t i = 0; i < n_inputs; i++)
        reader_close(inputs[i]);
    free(sizes);
    free((void *)inputs);
    return EXIT_DONE;
}
