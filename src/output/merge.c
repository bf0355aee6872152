#include "output/merge.h"

#include "output/disorder.h"
#include "output/header.h"
#include "store/checkpoint.h"
#include "system/packed.h"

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
        array_fill(workers, (struct filling){file, array, .fill = list_sweeps});
    workers_wait(workers, ALL_TASKS);
    header_write_output(file, info);
    checkpoint_publish(store, file);
}

void output_merge(struct store *store, const struct run_info *info, const struct source *sources)
{
    SCOPED struct source *own = allocate(sources ? 0 : info->n_chains, sizeof *own);
    for (size_t c = 0; !sources && c < info->n_chains; c++)
        own[c] = (struct source){store, c};
    sources = sources ? sources : own;
    struct array_file *file = checkpoint_new_file(store, "merge");
    struct workers *workers = workers_create(workers_suited(packed_bytes(info->side)));
    for (int array = 0; array < ARRAY_COUNT; array++)
        if (store->catalog.of[array].content & (CONTENT_RECORDS | CONTENT_STATE))
            store_copy(file, array, sources, workers);
    disorder_save(file, info, sources, workers);
    output_publish(store, info, file, workers);
    workers_free(workers);
}
