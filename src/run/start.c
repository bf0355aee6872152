#include "run/start.h"

#include "fail.h"
#include "output/disorder.h"
#include "store/identity.h"
#include "system/packed.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool check_disorder(struct reader *source, struct error *error)
{
    for (int array = ARRAY_FIELD_SIGNS; array <= ARRAY_BONDS; array++) {
        const struct shape *shape = &source->store.catalog.of[array];
        h5_lock();
        bool is_added =
            !shape->is_present && h5_has_dataset(&source->store.files[0]->h5, shape->name);
        h5_unlock();
        if (is_added)
            return error_set(
                error,
                "%s has been edited: its config draws no %s, and ising can use no other disorder",
                source->info.path, shape->name);
    }
    return disorder_check(source, error);
}

bool start_open(const char *path, const char *output, struct reader **source, struct error *error)
{
    struct folder folder = folder_of(path);
    bool is_there = folder_exists(&folder) || access(path, F_OK) == 0 ||
                    error_set(error, "lattice.start = %s is not cold, hot or an output file: %s",
                              path, strerror(errno));
    folder_free(&folder);
    if (!is_there || !(*source = reader_open(path, READ_SERIES, error)))
        return false;
    enum run_state state = (*source)->info.state;
    bool is_own_output = file_identify(output).id == (*source)->info.id;
    if (state == RUN_UNFINISHED || (state == RUN_BEING_REPLACED && !is_own_output))
        return error_set(error, "lattice.start = %s is %s; finish that run first", path,
                         state == RUN_UNFINISHED ? "an unfinished run"
                                                 : "being replaced by an unfinished run");
    return check_disorder(*source, error);
}

/* A chain, and the parameters that it is matched by, beside its sample and replica. */
struct match {
    const struct ising_chain *chain;
    unsigned set;
};

static int compare_matches(const void *first, const void *second)
{
    const struct match *match = first, *other = second;
    const struct ising_chain *a = match->chain, *b = other->chain;
    for (enum parameter_id id = 0; id < PARAMETER_COUNT; id++)
        if (match->set & PARAMETER_BIT(id) && parameter_of(a, id) != parameter_of(b, id))
            return parameter_of(a, id) < parameter_of(b, id) ? -1 : 1;
    if (a->sample != b->sample)
        return a->sample < b->sample ? -1 : 1;
    return (a->replica > b->replica) - (a->replica < b->replica);
}

/* Disorder must always agree. A source with one point of the other parameters serves any. */
bool start_match(struct reader *source, const struct run_info *info, struct sources sources,
                 struct error *error)
{
    const struct run_info *from = &source->info;
    if (from->side != info->side)
        return error_set(
            error,
            "lattice.start = %s has L = %d, and this run has L = %d; the sizes must be equal",
            from->path, from->side, info->side);
    unsigned disorder = run_disorder(from) | run_disorder(info), shown = from->varied;
    bool by_point = from->varied & ~disorder;
    unsigned set = by_point ? ~PARAMETER_BIT(PARAMETER_BETA) : disorder;
    struct match *offered = allocate(from->n_chains, sizeof *offered);
    for (size_t c = 0; c < from->n_chains; c++)
        offered[c] = (struct match){&from->chains[c], set};
    qsort(offered, from->n_chains, sizeof *offered, compare_matches);
    const struct ising_chain *chain = info->chains, *end = chain + info->n_chains;
    for (const struct match *found;
         chain < end && (found = bsearch(&(struct match){chain, set}, offered, from->n_chains,
                                         sizeof *offered, compare_matches));
         chain++)
        sources_set(sources, info, (size_t)(chain - info->chains), source,
                    (size_t)(found->chain - from->chains));
    free(offered);
    if (chain == end)
        return true;
    char *point = chain_text(
        chain, shown | (by_point ? PARAMETER_BIT(PARAMETER_T) | PARAMETER_BIT(PARAMETER_H) : 0),
        true);
    error_set(error, "lattice.start = %s has no chain with %ssample %u and replica %u%s",
              from->path, point, chain->sample, chain->replica,
              shown ? ". It has several points, so chains match by all of these"
                    : "; ask for no more model.samples and run.replicas than it has");
    free(point);
    return false;
}

void start_set_keys(const struct job *job, struct ising_chain *chains, size_t count,
                    struct sources sources)
{
    struct ising_spec spec = job_spec(job, chains, count);
    struct chunk_cache cache = {0};
    uint8_t *packed = allocate(packed_bytes(spec.system.L), 1);
    for (size_t c = 0; c < count; c++) {
        struct source from = sources.of_chain[c];
        store_read(from.store, ARRAY_FINAL_SPINS, (struct block){from.chain, 1, 0, 1}, packed,
                   &cache);
        chains[c].key = ising_chain_key(&spec, &chains[c], packed);
    }
    free(packed);
    free(cache.chunk);
}

static bool gives_the_same_chains(struct reader *source, const struct job *job,
                                  const struct run_info *saved)
{
    struct error error;
    struct sources sources = sources_create(saved);
    size_t size = saved->n_chains * sizeof *saved->chains;
    struct ising_chain *now = memcpy(allocate(size, 1), saved->chains, size);
    bool is_same = source->info.state == RUN_FINISHED &&
                   source->info.disorder_seed == saved->disorder_seed &&
                   start_match(source, saved, sources, &error);
    if (is_same)
        start_set_keys(job, now, saved->n_chains, sources);
    for (size_t c = 0; is_same && c < saved->n_chains; c++)
        is_same = now[c].key == saved->chains[c].key;
    free(now);
    sources_free(sources);
    return is_same;
}

bool start_check_unchanged(const struct job *job, const struct run_info *saved, struct error *error)
{
    const char *path = job->config->start_file;
    struct file_identity file = file_identify(path);
    if (file.kind == FILE_ABSENT || (file.id && file.id == file_identify(saved->path).id))
        return true;
    struct reader *source =
        file.kind == FILE_OF_A_RUN ? reader_require_sound(reader_open_output(path)) : NULL;
    bool is_same =
        source && gives_the_same_chains(source, job, saved)
            ? check_disorder(source, error)
            : error_set(error,
                        "%s was started from %s, which has changed since. To keep this run, move "
                        "that file away or put the old one back; to start from the new one, write "
                        "to another file with -o, or pass --overwrite",
                        saved->path, path);
    reader_close(source);
    return is_same;
}

size_t start_first_lacking(const struct job *job, const struct reader *saved)
{
    size_t chain = 0;
    while (saved && chain < job->n_chains && parts_state_of(&saved->store.parts, chain))
        chain += parts_level_chains(&saved->store.parts, chain, job->n_chains);
    return chain;
}
