#include "run/siblings.h"

#include "integers.h"
#include "output/header.h"
#include "path.h"
#include "store/folder.h"

#include <dirent.h>
#include <string.h>

bool siblings_list(const struct job *job, bool **is_listed, struct error *error)
{
    *is_listed = allocate(job->shard.count, sizeof **is_listed);
    SCOPED char *own = job_output_path(job), *directory_path = path_directory(own);
    DIR *directory = opendir(directory_path);
    bool is_fine = true;
    for (const struct dirent *entry; is_fine && directory && (entry = readdir(directory));) {
        SCOPED char *found = text_format("%.*s%s", (int)(basename(own) - own), own, entry->d_name);
        SCOPED char *path = folder_output_path(found);
        struct shard other;
        bool is_shard = job_is_shard_path(job, path, &other);
        if (is_shard && other.count == job->shard.count)
            (*is_listed)[other.index] = true;
        else if (is_shard)
            is_fine = error_set(error,
                                "%s is one of %u shards, and this would be one of %u. Use --shard "
                                "K/%u, delete those shards, or choose another output with -o",
                                found, other.count, job->shard.count, other.count);
    }
    if (directory)
        closedir(directory);
    return is_fine;
}

bool siblings_read(const struct job *job, uint32_t index, struct job *sibling)
{
    struct job planned = *job;
    planned.shard.index = index;
    SCOPED char *path = job_output_path(&planned);
    SCOPED_BY(folder_free) struct folder folder = folder_of(path);
    /* The output comes last: a run that finishes meanwhile is then found there. */
    return header_try_read_job(folder.checkpoint, sibling) ||
           header_try_read_job(folder.checkpoint_copy, sibling) ||
           header_try_read_job(path, sibling);
}

struct holding {
    enum { HOLDS_NOTHING_YET, HOLDS_ANOTHER_RUN, HOLDS_NO_CHAINS, HOLDS_RANGE } kind;
    size_t first, end;
};

static struct holding holding_of(const struct job *job, const bool *is_listed, uint32_t index)
{
    SCOPED_BY(stored_job_free) struct job held = {0};
    if (!is_listed[index] || !siblings_read(job, index, &held))
        return (struct holding){.kind = HOLDS_NOTHING_YET};
    struct holding holding = {HOLDS_RANGE, held.first_chain, held.first_chain + held.n_chains};
    SCOPED char *keys =
        job_differences(&held, job, OVERLOOK_SWEEPS | OVERLOOK_SHARD | OVERLOOK_START_PATH);
    if (keys || greatest(held.shard.count, 1) != job->shard.count)
        holding.kind = HOLDS_ANOTHER_RUN;
    else if (held.first_chain == UNKNOWN_CHAIN)
        holding.kind = HOLDS_NO_CHAINS;
    return holding;
}

/* What lies on one side of a border between two shards. */
struct side {
    size_t limit;  /* where the nearest shard with a range begins or ends */
    int64_t taker; /* the nearest before that one which has yet to take a share, or -1 */
};

/* A sibling of another run ends the search, or each shard of a sweep that is being overwritten
 * would read all the others. */
static struct side look(const struct job *job, const bool *is_listed, int64_t from, int step)
{
    struct side side = {step > 0 ? job->run_chains : 0, -1};
    for (int64_t k = from; k >= 0 && k < job->shard.count; k += step) {
        struct holding holding = holding_of(job, is_listed, (uint32_t)k);
        if (holding.kind == HOLDS_RANGE)
            side.limit = step > 0 ? holding.first : holding.end;
        else if (holding.kind != HOLDS_NO_CHAINS && side.taker < 0)
            side.taker = k;
        if (holding.kind == HOLDS_RANGE ||
            (holding.kind == HOLDS_ANOTHER_RUN && k != job->shard.index))
            break;
    }
    return side;
}

/* The first chain of shard `index`. It comes out the same however many of the shards that found
 * theirs by this rule have saved anything yet, so they may start in any order, or all at once. */
static bool find_border(const struct job *job, const bool *is_listed, int64_t index, size_t *border,
                        struct error *error)
{
    struct side below = look(job, is_listed, index - 1, -1), above = look(job, is_listed, index, 1);
    struct shard taker = {(uint32_t)above.taker, job->shard.count};
    if (above.taker < 0 || below.taker < 0)
        *border = above.taker < 0 ? above.limit : below.limit;
    else
        *border =
            clamped(plan_job(job->config, job->size, taker).first_chain, below.limit, above.limit);
    return below.limit <= above.limit ||
           error_set(error,
                     "L = %d: the shards on either side of %u/%u both hold chain %zu. Delete those "
                     "on one side, and run them again",
                     job->size->side, job->shard.index, job->shard.count, above.limit);
}

bool siblings_fit_share(struct job *job, const bool *is_listed, struct error *error)
{
    struct holding own = holding_of(job, is_listed, job->shard.index);
    if (own.kind != HOLDS_RANGE &&
        !(find_border(job, is_listed, job->shard.index, &own.first, error) &&
          find_border(job, is_listed, (int64_t)job->shard.index + 1, &own.end, error)))
        return false;
    job->first_chain = own.first;
    job->n_chains = own.end - own.first;
    return true;
}
