#include "output/merge.h"

#include "fail.h"
#include "output/disorder.h"
#include "output/header.h"
#include "store/checkpoint.h"
#include "system/packed.h"

#include <stdlib.h>

struct sources sources_create(const struct run_info *info)
{
    return (struct sources){allocate(info->n_chains, sizeof(struct source)),
                            allocate(info->n_disorders, sizeof(struct source))};
}

void sources_set(struct sources sources, const struct run_info *info, size_t c,
                 struct reader *reader, size_t chain)
{
    sources.of_chain[c] = (struct source){&reader->store, chain};
    if (info->n_disorders && info->chain_with[info->disorder_of[c]] == c)
        sources.of_disorder[info->disorder_of[c]] = (struct source){
            &reader->store, reader->info.n_disorders ? reader->info.disorder_of[chain] : 0};
}

void sources_free(struct sources sources)
{
    free(sources.of_chain);
    free(sources.of_disorder);
}

static void list_sweeps(const struct filling *filling, struct block piece, void *values)
{
    const struct schedule *times = &filling->file->catalog->of[filling->array].times;
    for (size_t i = 0; i < piece.n_chains; i++)
        ((uint64_t *)values)[i] = schedule_sweep(times, piece.chain + i);
}

void output_publish(struct store *store, const struct run_info *info, struct array_file *file,
                    struct workers *workers)
{
    for (int array = ARRAY_SWEEP; array <= ARRAY_SNAPSHOT_SWEEP; array++)
        array_fill(workers, (struct filling){file, array, shape_whole(&store->catalog.of[array]),
                                             list_sweeps, NULL});
    workers_wait_for_all(workers);
    header_write_output(file, info);
    checkpoint_publish(store, file);
}

void output_merge(struct store *store, const struct run_info *info, const struct sources *sources)
{
    struct source *own = allocate(sources ? 0 : info->n_chains, sizeof *own);
    for (size_t c = 0; !sources && c < info->n_chains; c++)
        own[c] = (struct source){store, c};
    struct array_file *file = checkpoint_merge_file(store);
    struct workers *workers = workers_create(workers_suited(packed_bytes(info->side)));
    for (int array = 0; array < ARRAY_COUNT; array++) {
        const struct shape *shape = &store->catalog.of[array];
        if (shape->is_present && shape->content & (CONTENT_RECORDS | CONTENT_STATE))
            store_copy(file, array, sources ? sources->of_chain : own, workers);
    }
    disorder_save(file, info, sources ? sources->of_disorder : own, workers);
    free(own);
    output_publish(store, info, file, workers);
    workers_free(workers);
}
