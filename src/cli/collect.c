/* `ising collect`: one ordinary file from the shards of a size, or from a run in progress. */
#include "cli/cli.h"
#include "fail.h"
#include "integers.h"
#include "store/output.h"
#include "store/unfinished.h"
#include "system/packed.h"
#include "text.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define OTHER_DIVISION                                                                       \
    ": the shards were not all cut alike. Delete those that do not fit, and run them again " \
    "beside "                                                                                \
    "the others"

enum { MOST_NAMED_SHARDS = 20, MOST_BLOCK_BYTES = 8 << 20, BYTES_PER_OPENING = 64 << 10 };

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
    char *keys = job_differences(&first->job, &shard->job, OVERLOOK_SHARD | OVERLOOK_SWEEPS);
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
    collection->info.config = only->config;
    run_info_set_progress(&collection->info, only->n_chains, only->sweeps_done);
    collection->info.has_final_spins = only->has_final_spins;
}

/* The file ends where the slowest shard stands, and has the config of the longest. */
static void describe_joined(struct collection *collection)
{
    check_none_missing(collection);
    const struct run_info *longest = reader_info(collection->shards[0]), *before = NULL;
    for (size_t i = 1; i < collection->count; i++)
        if (reader_info(collection->shards[i])->sweeps > longest->sweeps)
            longest = reader_info(collection->shards[i]);
    struct job whole = plan_job(longest->job.config, longest->job.size, WHOLE_RUN);
    uint64_t slowest = whole.total_sweeps, fastest = 0, n_chains = 0;
    bool has_final_spins = true;
    for (size_t i = 0; i < collection->count; i++) {
        const struct run_info *shard = reader_info(collection->shards[i]);
        if (shard->n_chains == 0)
            continue;
        if (shard->job.first_chain != n_chains)
            fail("%s begins at chain %zu, and not at %" PRIu64 "%s%s" OTHER_DIVISION, shard->path,
                 shard->job.first_chain, n_chains, before ? ", after " : "",
                 before ? before->path : "");
        before = shard;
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
        fail("L = %d: the shards hold %" PRIu64 " of %zu chains" OTHER_DIVISION, whole.size->side,
             n_chains, whole.n_chains);
    collection->info = run_info_create(&whole);
    collection->info.config = longest->config;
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
    info->build = collection->build;
    info->hardware = first->hardware;
    info->trajectory_version = first->trajectory_version;
}

/* An item is a band of `span` columns, for which its shards are opened once. */
struct copy_task {
    const struct collection *collection;
    struct array_file *file;
    enum array array;
    size_t span;
};

/* Fills the block from whichever shards hold its chains: numbers chain by chain, and lattices
 * column by column. `cell` is the bytes of one chain in one column. */
static void gather(const struct copy_task *task, struct block block, char *rows, size_t cell)
{
    bool is_signs = task->file->layout.of[task->array].element == ELEMENT_SIGN;
    size_t top = 0;
    for (size_t i = 0; i < task->collection->count; i++) {
        struct reader *shard = task->collection->shards[i];
        size_t bottom = top + reader_info(shard)->n_chains;
        size_t from = greatest(top, block.chain), to = least(bottom, block.chain + block.n_chains);
        if (from < to) {
            struct block share = {from - top, to - from, block.first, block.count};
            for (size_t k = 0; is_signs && k < share.count; k++)
                source_read_lattices(
                    shard, task->array, share.first + k, share.chain, share.n_chains,
                    (uint8_t *)rows + (k * block.n_chains + from - block.chain) * cell);
            if (!is_signs)
                source_read_numbers(shard, task->array, share,
                                    rows + (from - block.chain) * block.count * cell);
            reader_rest(shard);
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
    gather(task, block, rows, cell);

    for (size_t done = 0; done < block.count; done += width, place.column++) {
        if (shape->element == ELEMENT_SIGN) {
            array_file_write_lattices(task->file, place,
                                      (uint8_t *)rows + done * block.n_chains * cell);
            continue;
        }
        char *chunk = allocate(shape_chunk_bytes(shape), 1);
        for (size_t c = 0; c < block.n_chains; c++)
            memcpy(chunk + c * width * cell, rows + (c * block.count + done) * cell,
                   least(width, block.count - done) * cell);
        array_file_write(task->file, place, chunk);
        free(chunk);
    }
    free(rows);
}

/* Enough to be worth opening the shards for. A power of two, so that a series' wider chunk in a
 * shard is not decompressed twice. */
static size_t column_span(const struct array_shape *shape, size_t n_shards)
{
    size_t span = 1, most = MOST_BLOCK_BYTES;
    if (shape->element == ELEMENT_SIGN)
        most = least(most, n_shards * BYTES_PER_OPENING);
    while (2 * span * shape_chunk_bytes(shape) * shape_slabs(shape) <= most)
        span *= 2;
    return span;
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
    struct folder folder = folder_of(path);
    if (folder_exists(&folder) && folder_has_other_parts(&folder, output.id))
        fail("%s belongs to the unfinished run in %s; choose another output with -o", path,
             folder.path);
    folder_free(&folder);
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
        struct copy_task task = {collection, file, array, column_span(shape, collection->count)};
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
    struct reader *reader = reader_open_with_lattices(path);
    if (reader_info(reader)->state == RUN_BEING_REPLACED) {
        reader_close(reader);
        reader = unfinished_open(path);
        if (!reader || !unfinished_show_intact(reader, true))
            fail("%s is being replaced by a run that has not reached its first checkpoint", path);
    }
    if (!reader->is_checkpoint)
        output_check_disorder(reader);
    reader_rest(reader);
    return reader;
}

/* A pattern such as data/run_shard* gives both a file and its folder. */
static size_t open_inputs(char **arguments, size_t count, struct reader **inputs)
{
    size_t n_inputs = 0, lender = 0;
    for (size_t i = 0; i < count; i++) {
        char *path = folder_output_path(arguments[i]);
        bool is_folder_of_last = strcmp(path, arguments[i]) != 0 && n_inputs > 0 &&
                                 strcmp(path, inputs[n_inputs - 1]->path) == 0;
        if (!is_folder_of_last) {
            inputs[n_inputs] = open_input(path);
            if (!header_borrow_config(&inputs[n_inputs]->header, &inputs[lender]->header))
                lender = n_inputs;
            n_inputs++;
        }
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
