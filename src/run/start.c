#include "run/start.h"

#include "output/disorder.h"
#include "output/header.h"
#include "store/checkpoint.h"
#include "store/identity.h"
#include "system/packed.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool check_disorder(struct reader *source, struct error *error)
{
    for (int array = ARRAY_FIELD_SIGNS; array <= ARRAY_BONDS; array++) {
        const struct shape *shape = &source->store.catalog.of[array];
        if (!shape->is_present && h5_has_dataset(&source->store.files[0]->h5, shape->name))
            return error_set(
                error,
                "%s has been edited: its config draws no %s, and ising can use no other disorder",
                source->info.path, shape->name);
    }
    return disorder_check(source, error);
}

bool start_open(const char *path, const char *output, struct reader **source, struct error *error)
{
    SCOPED_BY(folder_free) struct folder folder = folder_of(path);
    if (!folder_exists(&folder) && access(path, F_OK) != 0)
        return error_set(error, "lattice.start = %s is not cold, hot or an output file: %s", path,
                         strerror(errno));
    if (!(*source = reader_open(path, READ_SERIES, error)))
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
static bool match_chains(struct reader *source, const struct run_info *info, struct source *sources,
                         struct error *error)
{
    const struct run_info *from = &source->info;
    if (from->side != info->side)
        return error_set(
            error,
            "lattice.start = %s has L = %d, and this run has L = %d; the sizes must be equal",
            from->path, from->side, info->side);
    unsigned set = run_disorder(from) | run_disorder(info), shown = from->varied;
    if (from->varied & ~set) {
        set = ~PARAMETER_BIT(PARAMETER_BETA);
        shown |= PARAMETER_BIT(PARAMETER_T) | PARAMETER_BIT(PARAMETER_H);
    }
    SCOPED struct match *offered = allocate(from->n_chains, sizeof *offered);
    for (size_t c = 0; c < from->n_chains; c++)
        offered[c] = (struct match){&from->chains[c], set};
    qsort(offered, from->n_chains, sizeof *offered, compare_matches);
    for (const struct ising_chain *chain = info->chains; chain < info->chains + info->n_chains;
         chain++) {
        const struct match *found = bsearch(&(struct match){chain, set}, offered, from->n_chains,
                                            sizeof *offered, compare_matches);
        SCOPED char *point = found ? NULL : chain_text(chain, shown, true);
        if (!found)
            return error_set(
                error, "lattice.start = %s has no chain with %ssample %u and replica %u%s",
                from->path, point, chain->sample, chain->replica,
                shown ? ". It has several points, so chains match by all of these"
                      : "; ask for no more model.samples and run.replicas than it has");
        *sources++ = (struct source){&source->store, (size_t)(found->chain - from->chains)};
    }
    return true;
}

static uint64_t key_of(const struct job *job, const struct ising_chain *chain, struct source from,
                       struct chunk_cache *cache)
{
    struct ising_spec spec = job_spec(job, chain, 1);
    SCOPED uint8_t *packed = allocate(packed_bytes(spec.system.L), 1);
    store_read(from.store, ARRAY_FINAL_SPINS, (struct block){from.chain, 1, 0, 1}, packed, cache);
    return ising_chain_key(&spec, chain, packed);
}

bool start_check(struct reader *source, const struct run_info *info, struct error *error)
{
    SCOPED struct source *sources = allocate(info->n_chains, sizeof *sources);
    return match_chains(source, info, sources, error);
}

static bool gives_the_same_chains(struct reader *source, const struct job *job,
                                  const struct run_info *saved)
{
    SCOPED struct source *sources = allocate(saved->n_chains, sizeof *sources);
    SCOPED struct chunk_cache cache = {0};
    bool is_same = source->info.state == RUN_FINISHED &&
                   (!run_disorder(saved) || source->info.disorder_seed == saved->disorder_seed) &&
                   match_chains(source, saved, sources, &(struct error){""});
    for (size_t c = 0; is_same && c < saved->n_chains; c++)
        is_same = key_of(job, &saved->chains[c], sources[c], &cache) == saved->chains[c].key;
    return is_same;
}

bool start_check_unchanged(const struct job *job, const struct run_info *saved, struct error *error)
{
    const char *path = job->config->start_file;
    struct file_identity file = file_identify(path);
    if (file.kind == FILE_ABSENT || (file.id && file.id == file_identify(saved->path).id))
        return true;
    struct reader *source = file.id ? reader_require_sound(reader_open_output(path)) : NULL;
    bool is_same = source && gives_the_same_chains(source, job, saved);
    if (!is_same)
        error_set(error,
                  "%s was started from %s, which has changed since. To keep this run, move that "
                  "file away or put the old one back; to start from the new one, write to another "
                  "file with -o, or pass --overwrite",
                  saved->path, path);
    is_same = is_same && check_disorder(source, error);
    reader_close(source);
    return is_same;
}

static size_t first_without_state(const struct parts *parts, size_t end)
{
    size_t chain = 0;
    while (chain < end && parts_state_of(parts, chain))
        chain += parts_level_chains(parts, chain, end);
    return chain;
}

bool start_is_needed(const struct job *job, const struct reader *saved)
{
    return job->config->start == ISING_GIVEN &&
           (!saved || first_without_state(&saved->store.parts, job->n_chains) < job->n_chains);
}

void start_import(struct reader *source, const struct job *job, struct run_info *info,
                  struct store *store, struct workers *workers)
{
    SCOPED struct source *sources = allocate(info->n_chains, sizeof *sources);
    SCOPED struct chunk_cache cache = {0};
    match_chains(source, info, sources, &(struct error){""});
    for (size_t c = 0; c < info->n_chains; c++)
        info->chains[c].key = key_of(job, &info->chains[c], sources[c], &cache);
    if (info->n_disorders && !parts_have(&store->parts, CONTENT_FIXED))
        disorder_save(checkpoint_draft(store, CONTENT_FIXED), info, sources, workers);
    struct part span = {.first_chain = first_without_state(&store->parts, info->n_chains),
                        info->n_chains};
    struct checkpoint checkpoint = checkpoint_begin(store, span, true);
    array_fill(workers, (struct filling){checkpoint.state, .array = ARRAY_LADDER_STATE});
    store_copy(checkpoint.state, ARRAY_FINAL_SPINS, sources, workers);
    checkpoint_commit(store, checkpoint, header_write_checkpoint, info);
}
