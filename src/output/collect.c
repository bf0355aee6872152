#include "output/collect.h"

#include "fail.h"
#include "integers.h"
#include "output/disorder.h"
#include "output/job.h"
#include "output/merge.h"
#include "store/identity.h"

#include <stdlib.h>
#include <string.h>

#define OTHER_DIVISION                                                                       \
    ": the shards were not all cut alike. Delete those that do not fit, and run them again " \
    "beside "                                                                                \
    "the others"

enum { MOST_NAMED_SHARDS = 20 };

/* The inputs of one size, in the order of their shards. */
struct collection {
    struct reader **shards;
    size_t count;
    struct run_info
        info; /* of the file to be; it borrows all but path, build, chains and disorders */
};

static int compare_inputs(const void *first, const void *second)
{
    const struct run_info *a = &(*(struct reader *const *)first)->info;
    const struct run_info *b = &(*(struct reader *const *)second)->info;
    return a->side != b->side ? a->side - b->side : (int)a->shard - (int)b->shard;
}

static bool check_same_run(const struct run_info *first, const struct run_info *before,
                           const struct run_info *shard, struct error *error)
{
    char *keys = stored_differences(first, shard, OVERLOOK_SHARD | OVERLOOK_SWEEPS);
    bool is_same =
        !keys || error_set(error, "%s and %s are not shards of one run: they differ in %s",
                           first->path, shard->path, keys);
    free(keys);
    if (is_same && shard->n_shards != first->n_shards)
        return error_set(error, "%s is one of %u shards and %s one of %u; collect one set only",
                         first->path, first->n_shards, shard->path, shard->n_shards);
    if (is_same && shard->shard == before->shard)
        return error_set(error, "%s and %s hold the same chains; leave one out", before->path,
                         shard->path);
    if (is_same && shard->trajectory_version != first->trajectory_version)
        return error_set(error,
                         "%s and %s have different trajectory versions; run them with one build",
                         first->path, shard->path);
    return is_same;
}

static bool check_none_missing(const struct collection *collection, struct error *error)
{
    const struct run_info *first = &collection->shards[0]->info;
    char *missing = NULL;
    size_t n_missing = 0, next = 0;
    for (uint32_t shard = 0; shard < first->n_shards; shard++) {
        if (next < collection->count && collection->shards[next]->info.shard == shard)
            next++;
        else if (++n_missing <= MOST_NAMED_SHARDS)
            text_append(&missing, "%s%u/%u", missing ? ", " : "", shard, first->n_shards);
    }
    if (missing)
        error_set(error, "L = %d: missing %s %s%s; name every shard, or run those first",
                  first->side, n_missing == 1 ? "shard" : "shards", missing,
                  n_missing > MOST_NAMED_SHARDS ? " and more" : "");
    free(missing);
    return n_missing == 0;
}

/* Makes `info` that of the whole run, which ends where the slowest shard stands. */
static bool join(const struct collection *collection, struct run_info *info, struct error *error)
{
    const struct run_info *before = NULL;
    uint64_t slowest = run_total_sweeps(info), fastest = 0;
    size_t n_chains = 0;
    info->has_final_spins = true;
    for (size_t i = 0; i < collection->count; i++) {
        const struct run_info *shard = &collection->shards[i]->info;
        if (shard->n_chains == 0)
            continue;
        if (shard->first_chain != n_chains)
            return error_set(error, "%s begins at chain %zu, and not at %zu%s%s" OTHER_DIVISION,
                             shard->path, shard->first_chain, n_chains, before ? ", after " : "",
                             before ? before->path : "");
        if (shard->n_chains < shard->share_size)
            return error_set(error,
                             "%s runs in waves, and not all of its chains are equally far; collect "
                             "it alone, or when it is finished",
                             shard->path);
        before = shard;
        n_chains += shard->n_chains;
        slowest = least(slowest, shard->sweeps_done);
        fastest = greatest(fastest, shard->sweeps_done);
        info->has_final_spins &= shard->has_final_spins;
    }
    if (n_chains != info->n_run_chains)
        return error_set(error, "L = %d: the shards hold %zu of %zu chains" OTHER_DIVISION,
                         info->side, n_chains, info->n_run_chains);
    info->has_final_spins &= slowest == fastest;
    info->shard = info->first_chain = 0;
    info->n_shards = 1;
    info->n_chains = info->share_size = n_chains;
    info->sweeps_done = slowest;
    return true;
}

/* The file has the config of the longest shard. */
static bool describe(struct collection *collection, struct error *error)
{
    const struct run_info *first = &collection->shards[0]->info, *longest = first;
    for (size_t i = 1; i < collection->count; i++) {
        const struct run_info *shard = &collection->shards[i]->info;
        if (!check_same_run(first, &collection->shards[i - 1]->info, shard, error))
            return false;
        longest = shard->sweeps > longest->sweeps ? shard : longest;
    }
    struct run_info info = *longest;
    if ((collection->count > 1 || first->state == RUN_FINISHED) &&
        !(check_none_missing(collection, error) && join(collection, &info, error)))
        return false;
    run_info_cut(&info, info.n_chains, info.sweeps_done);
    info.id = random_word() | 1;
    info.path = NULL;
    info.hardware = first->hardware;
    info.build = text_format("%s", first->build);
    info.chains = allocate(info.n_chains, sizeof *info.chains);
    double flips = info.run_seconds = 0;
    for (size_t i = 0, done = 0; i < collection->count; i++) {
        const struct run_info *shard = &collection->shards[i]->info;
        memcpy(info.chains + done, shard->chains, shard->n_chains * sizeof *info.chains);
        done += shard->n_chains;
        if (!strstr(info.build, shard->build))
            text_append(&info.build, " and %s", shard->build);
        flips += shard->flips_per_ns * shard->run_seconds;
        info.run_seconds += shard->run_seconds;
    }
    info.flips_per_ns = flips > 0 ? flips / info.run_seconds : 0;
    run_info_index_disorder(&info);
    collection->info = info;
    return true;
}

static bool check_output(const struct collection *collection, bool overwrite, struct error *error)
{
    const char *path = collection->info.path;
    struct file_identity output = file_identify(path);
    if (output.kind == FILE_FOREIGN)
        return error_set(
            error, "%s exists and is not an output file of ising; choose another output with -o",
            path);
    for (size_t i = 0; i < collection->count; i++)
        if (output.id == collection->shards[i]->info.id)
            return error_set(error, "%s is one of the inputs; choose another output with -o", path);
    if (output.kind != FILE_ABSENT && !overwrite)
        return error_set(
            error, "%s exists; choose another output with -o, or pass --overwrite to replace it",
            path);
    struct folder folder = folder_of(path);
    bool is_free =
        !folder_exists(&folder) || !folder_has_other_parts(&folder, output.id) ||
        error_set(error, "%s belongs to the unfinished run in %s; choose another output with -o",
                  path, folder.path);
    folder_free(&folder);
    return is_free;
}

static bool write_collection(const struct collection *collection,
                             const struct collect_request *request, struct error *error)
{
    const struct run_info *info = &collection->info;
    struct folder folder = folder_of(info->path);
    bool may_write =
        folder_lock(&folder, error) && check_output(collection, request->overwrite, error);
    if (may_write) {
        struct store store = {&folder, info->id, .catalog = catalog_of(info)};
        struct sources sources = sources_create(info);
        for (size_t i = 0, c = 0; i < collection->count; i++)
            for (size_t own = 0; own < collection->shards[i]->info.n_chains; own++)
                sources_set(sources, info, c++, collection->shards[i], own);
        output_merge(&store, info, &sources);
        sources_free(sources);
        store_free(&store);
        request->on_written(info);
    }
    folder_free(&folder);
    return may_write;
}

/* A pattern such as data/run_shard* gives both a file and its folder. */
static bool open_inputs(const struct collect_request *request, struct reader **inputs,
                        size_t *count, struct error *error)
{
    for (size_t i = 0; i < request->n_paths; i++) {
        char *path = folder_output_path(request->paths[i]);
        bool is_folder_of_last = strcmp(path, request->paths[i]) != 0 && *count > 0 &&
                                 strcmp(path, inputs[*count - 1]->info.path) == 0;
        free(path);
        if (is_folder_of_last)
            continue;
        struct reader *input = inputs[(*count)++] =
            reader_open(request->paths[i], READ_ALL_OF_NEWEST, error);
        if (!input || !disorder_check(input, error))
            return false;
        reader_rest(input);
    }
    qsort((void *)inputs, *count, sizeof(struct reader *), compare_inputs);
    return true;
}

static char *sized_path(const struct run_info *info, const char *output)
{
    struct job job = stored_job(info), named_job = job;
    struct config named = *job.config;
    named.output_file = (char *)output;
    named.n_sizes = greatest(named.n_sizes, 2); /* so that the name gets its size */
    named_job.config = &named;
    named_job.shard = WHOLE_RUN;
    char *path = job_output_path(&named_job);
    stored_job_free(&job);
    return path;
}

bool collect(const struct collect_request *request, struct error *error)
{
    struct reader **inputs = allocate(request->n_paths, sizeof(struct reader *));
    size_t n_inputs = 0, n_sizes = 0;
    bool is_fine = open_inputs(request, inputs, &n_inputs, error);
    struct collection *sizes = allocate(least(n_inputs, ISING_MAX_L), sizeof *sizes);
    for (size_t i = 0; is_fine && i < n_inputs; i++) {
        if (i == 0 || inputs[i]->info.side != inputs[i - 1]->info.side)
            sizes[n_sizes++].shards = &inputs[i];
        sizes[n_sizes - 1].count++;
    }
    for (size_t i = 0; is_fine && i < n_sizes && (is_fine = describe(&sizes[i], error)); i++) {
        sizes[i].info.path = n_sizes > 1 ? sized_path(&sizes[i].shards[0]->info, request->output)
                                         : text_format("%s", request->output);
        is_fine = check_output(&sizes[i], request->overwrite, error);
    }
    for (size_t i = 0; i < n_sizes; i++) {
        struct run_info *info = &sizes[i].info;
        is_fine = is_fine && write_collection(&sizes[i], request, error);
        run_info_free(&(struct run_info){info->path, .build = info->build, .chains = info->chains,
                                         .disorder_of = info->disorder_of,
                                         .chain_with = info->chain_with});
    }
    for (size_t i = 0; i < n_inputs; i++)
        reader_close(inputs[i]);
    free(sizes);
    free((void *)inputs);
    return is_fine;
}
