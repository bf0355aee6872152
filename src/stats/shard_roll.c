#include "stats/shard_roll.h"

#include "fail.h"
#include "output/job.h"
#include "text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct sharded_run {
    struct sharded_run *next;
    struct run_info first; /* of its shards that was seen: only what stored_job needs */
    bool *present;
    size_t n_chains; /* in the shares of those that are present */
};

struct shard_roll {
    struct sharded_run *runs;
};

struct shard_roll *shard_roll_create(void)
{
    return allocate(1, sizeof(struct shard_roll));
}

static bool same_run(const struct run_info *a, const struct run_info *b)
{
    if (a->side != b->side || a->n_shards != b->n_shards || a->seed != b->seed)
        return false;
    char *differences = stored_differences(a, b, OVERLOOK_SHARD | OVERLOOK_SWEEPS);
    bool same = !differences;
    free(differences);
    return same;
}

void shard_roll_add(struct shard_roll *roll, const struct run_info *info)
{
    if (info->state == RUN_UNFINISHED)
        fprintf(stderr,
                "ising: %s is unfinished: using %zu chains up to sweep %" PRIu64 " of %" PRIu64
                "\n",
                info->path, info->n_chains, info->sweeps_done, info->thermalize + info->sweeps);
    if (info->state == RUN_BEING_REPLACED)
        fprintf(stderr, "ising: the replacement of %s is unfinished: using the old file\n",
                info->path);
    if (info->n_shards <= 1)
        return;

    struct sharded_run **run = &roll->runs;
    while (*run && !same_run(&(*run)->first, info))
        run = &(*run)->next;
    if (!*run) {
        *run = allocate(1, sizeof **run);
        **run = (struct sharded_run){
            .first = {text_format("%s", info->path), .config = text_format("%s", info->config),
                      .side = info->side, .seed = info->seed, .n_shards = info->n_shards,
                      .n_run_chains = info->n_run_chains},
            .present = allocate(info->n_shards, sizeof(bool))};
    }
    (*run)->present[info->shard] = true;
    (*run)->n_chains += info->share_size;
}

static void name_missing(const struct sharded_run *run)
{
    char *list = NULL;
    uint32_t n_shards = run->first.n_shards, n_missing = 0;
    for (uint32_t first = 0; first < n_shards; first++) {
        if (run->present[first])
            continue;
        text_append(&list, "%s%u", list ? ", " : "", first);
        uint32_t last = first;
        while (last + 1 < n_shards && !run->present[last + 1])
            last++;
        n_missing += last - first + 1;
        if (last > first)
            text_append(&list, last == first + 1 ? ", %u" : " to %u", last);
        first = last;
    }
    if (list)
        fprintf(stderr, "ising: missing shard%s %s of %u for L = %d, the run of %s\n",
                n_missing > 1 ? "s" : "", list, n_shards, run->first.side, run->first.path);
    else if (run->n_chains < run->first.n_run_chains)
        fprintf(stderr, "ising: the shards hold only %zu of %zu chains for L = %d, the run of %s\n",
                run->n_chains, run->first.n_run_chains, run->first.side, run->first.path);
    free(list);
}

void shard_roll_finish(struct shard_roll *roll)
{
    while (roll->runs) {
        struct sharded_run *run = roll->runs;
        name_missing(run);
        roll->runs = run->next;
        run_info_free(&run->first);
        free(run->present);
        free(run);
    }
    free(roll);
}
