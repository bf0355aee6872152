#include "store/output.h"

#include "fail.h"
#include "store/additions.h"
#include "store/unfinished.h"
#include "system/packed.h"

#include <stdlib.h>
#include <string.h>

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

/* For free(): the packed lattices of a band. */
static uint8_t *draw_disorder(const struct run_info *info, const struct array_shape *shape,
                              struct chunk_place place)
{
    size_t rows = shape_band_rows(shape, place.band), size = packed_bytes(info->side);
    uint8_t *packed = allocate(rows, size);
    for (size_t row = 0; row < rows; row++)
        run_info_draw_disorder(info, place.band * shape->chunk[0] + row,
                               place.array == ARRAY_BONDS ? ISING_BONDS_X + (int)place.column
                                                          : ISING_FIELD_SIGNS,
                               packed + row * size);
    return packed;
}

static void write_disorder(const void *context, size_t item)
{
    const struct array_task *task = context;
    struct chunk_place place = item_place(task, item);
    uint8_t *packed = draw_disorder(task->info, &task->file->layout.of[task->array], place);
    array_file_write_lattices(task->file, place, packed);
    free(packed);
}

static void check_band(struct reader *output, struct chunk_place place)
{
    const struct array_shape *shape = &output->layout.of[place.array];
    size_t rows = shape_band_rows(shape, place.band), size = packed_bytes(output->layout.side);
    uint8_t *drawn = draw_disorder(reader_info(output), shape, place),
            *stored = allocate(rows, size);
    source_read_lattices(output, place.array, place.column, place.band * shape->chunk[0], rows,
                         stored);
    if (memcmp(drawn, stored, rows * size) != 0)
        fail("%s has been edited: its dataset %s is not what its config draws, and ising can use "
             "no other disorder. Put the original back",
             output->path, shape->name);
    free(drawn);
    free(stored);
}

void output_check_disorder(struct reader *output)
{
    for (int array = ARRAY_FIELD_SIGNS; array <= ARRAY_BONDS; array++) {
        const struct array_shape *shape = &output->layout.of[array];
        for (uint64_t band = 0; shape->is_present && band < shape_bands(shape); band++)
            for (uint64_t column = 0; column < shape_columns(shape); column++)
                check_band(output, (struct chunk_place){array, band, column, 0});
    }
}

struct array_file *output_create(const struct folder *folder, const struct run_info *info)
{
    char *path = folder_temporary_path(folder, "merge");
    struct layout layout = layout_of(info);
    struct array_file *file = array_file_create(path, &layout);
    free(path);
    return file;
}

static void complete(struct array_file *file, const struct run_info *info, struct workers *workers)
{
    for (int array = CHAIN_ARRAYS; array < ARRAY_COUNT; array++)
        fill_array(workers, array < ARRAY_SWEEP ? write_disorder : write_sweeps,
                   (struct array_task){.file = file, .array = array, .info = info});
    workers_wait_for_all(workers);
    header_write(file, info);
    header_write_scales(file, info);
}

static void replace_output(struct array_file *file, struct folder *folder, uint64_t run_id)
{
    array_file_publish(file, folder->output);
    folder_sync_output(folder);
    folder_remove(folder, run_id);
}

void output_publish(struct array_file *file, struct folder *folder, const struct run_info *info,
                    struct workers *workers)
{
    complete(file, info, workers);
    replace_output(file, folder, info->id);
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
    struct reader *parts = unfinished_open(folder->output);
    if (!parts)
        fail("%s was deleted while the run was using it", folder->checkpoint);
    struct run_info info = *reader_info(parts);
    run_info_set_progress(&info, info.n_chains, info.sweeps_done);
    if (info.state != RUN_FINISHED)
        fail("a part in %s was lost during the run; run the same command again", folder->path);
    struct array_file *file = output_create(folder, &info);
    struct workers *workers = workers_create(workers_suited(info.side));
    for (int array = 0; array < CHAIN_ARRAYS; array++)
        fill_array(workers, copy_chunks,
                   (struct array_task){.file = file, .array = array, .parts = parts});
    complete(file, &info, workers);
    workers_free(workers);
    bool is_extension = parts_extend_output(&parts->parts);
    reader_close(parts);
    if (is_extension)
        additions_copy(folder->output, &file->h5);
    replace_output(file, folder, info.id);
}
