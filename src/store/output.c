#include "store/output.h"

#include "fail.h"
#include "packed.h"
#include "store/source.h"

#include <stdlib.h>

struct array_task {
    struct array_file *file;
    enum array array;
    const struct run_info *info;
    struct reader *parts;
};

/* An item is a band of a column. Items go column by column, as the parts were written. */
static struct chunk_place item_place(const struct array_task *task, size_t item)
{
    uint64_t bands = shape_bands(&task->file->layout.of[task->array]);
    return (struct chunk_place){.array = task->array, .band = item % bands, .column = item / bands};
}

static void fill_array(struct workers *workers, void (*run)(const void *, size_t),
                       struct array_task task)
{
    const struct array_shape *shape = &task.file->layout.of[task.array];
    if (shape->is_present)
        workers_give(workers, (struct task){run, &task, sizeof task,
                                            .n_items = shape_bands(shape) * shape_columns(shape)});
}

static void write_sweeps(const void *context, size_t item)
{
    const struct array_task *task = context;
    const struct array_shape *shape = &task->file->layout.of[task->array];
    const struct schedule *schedule =
        task->array == ARRAY_SWEEP ? &task->info->measurements : &task->info->snapshots;
    uint64_t *sweeps = allocate(shape_chunk_bytes(shape), 1);
    for (size_t i = 0, rows = shape_band_rows(shape, item); i < rows; i++)
        sweeps[i] = schedule_sweep(schedule, item * shape->chunk[0] + i);
    array_file_write(task->file, item_place(task, item), sweeps);
    free(sweeps);
}

static void write_disorder(const void *context, size_t item)
{
    const struct array_task *task = context;
    const struct run_info *info = task->info;
    const struct array_shape *shape = &task->file->layout.of[task->array];
    struct chunk_place place = item_place(task, item);
    size_t rows = shape_band_rows(shape, place.band), size = packed_bytes(info->side);
    uint8_t *packed = allocate(rows, size);
    for (size_t row = 0; row < rows; row++) {
        uint32_t sample = info->samples[place.band * shape->chunk[0] + row];
        if (task->array == ARRAY_BONDS)
            disorder_bonds(&info->disorder, info->side, sample, (int)place.column,
                           packed + row * size);
        else
            disorder_field_signs(&info->disorder, info->side, sample, packed + row * size);
    }
    array_file_write_lattices(task->file, place, packed);
    free(packed);
}

struct array_file *output_create(const struct folder *folder, const struct run_info *info)
{
    char *path = folder_temporary_path(folder, "merge");
    struct layout layout = layout_of(info);
    struct array_file *file = array_file_create(path, &layout);
    free(path);
    return file;
}

void output_publish(struct array_file *file, struct folder *folder, const struct run_info *info,
                    struct workers *workers)
{
    for (int array = CHAIN_ARRAYS; array < ARRAY_COUNT; array++)
        fill_array(workers, array < ARRAY_SWEEP ? write_disorder : write_sweeps,
                   (struct array_task){.file = file, .array = array, .info = info});
    workers_wait_for_all(workers);
    header_write(file, info);
    header_write_scales(file, info);
    array_file_publish(file, folder->output);
    folder_sync_output(folder);
    folder_remove(folder);
}

static void copy_chunks(const void *context, size_t item)
{
    const struct array_task *task = context;
    struct chunk_place place = item_place(task, item);
    for (; place.slab < shape_slabs(&task->file->layout.of[task->array]); place.slab++) {
        struct stored_chunk chunk = source_read_stored(task->parts, place);
        array_file_write_stored(task->file, place, chunk);
        free(chunk.bytes);
    }
}

void output_merge(struct folder *folder)
{
    struct reader *parts = source_open_checkpoint(folder->output);
    if (!parts)
        fail("%s was deleted while the run was using it", folder->checkpoint);
    struct run_info info = *reader_info(parts);
    info.state = RUN_FINISHED;
    struct array_file *file = output_create(folder, &info);
    struct workers *workers = workers_create(workers_suited(info.side));
    for (int array = 0; array < CHAIN_ARRAYS; array++)
        fill_array(workers, copy_chunks,
                   (struct array_task){.file = file, .array = array, .parts = parts});
    output_publish(file, folder, &info, workers);
    workers_free(workers);
    reader_close(parts);
}
