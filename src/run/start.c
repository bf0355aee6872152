#include "run/start.h"

#include "fail.h"
#include "number.h"
#include "store/output.h"
#include "system/packed.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void check_disorder(struct reader *source)
{
    h5_lock();
    for (int array = ARRAY_FIELD_SIGNS; array <= ARRAY_BONDS; array++) {
        const struct array_shape *shape = &source->layout.of[array];
        if (!shape->is_present && h5_has_dataset(&source->files[0]->h5, shape->name))
            fail("%s has been edited: its config draws no %s, and ising can use no other disorder",
                 source->path, shape->name);
    }
    h5_unlock();
    output_check_disorder(source);
}

struct reader *start_open(const char *path, const char *output)
{
    struct folder folder = folder_of(path);
    if (access(path, F_OK) != 0 && !folder_exists(&folder))
        fail("lattice.start = %s is not cold, hot or an output file: %s", path, strerror(errno));
    folder_free(&folder);
    struct reader *source = reader_open(path);
    enum run_state state = reader_info(source)->state;
    bool is_own_output = header_identify(output).id == reader_info(source)->id;
    if (state == RUN_UNFINISHED || (state == RUN_BEING_REPLACED && !is_own_output))
        fail("lattice.start = %s is %s; finish that run first", path,
             state == RUN_UNFINISHED ? "an unfinished run" : "being replaced by an unfinished run");
    check_disorder(source);
    return source;
}

/* What a chain is matched by, and its row. */
struct match {
    double T, h;
    uint32_t sample, replica;
    size_t row;
};

static int compare_matches(const void *first, const void *second)
{
    const struct match *a = first, *b = second;
    if (a->T != b->T)
        return a->T < b->T ? -1 : 1;
    if (a->h != b->h)
        return a->h < b->h ? -1 : 1;
    if (a->sample != b->sample)
        return a->sample < b->sample ? -1 : 1;
    return (a->replica > b->replica) - (a->replica < b->replica);
}

static struct match match_of(const struct run_info *info, size_t row, bool by_point)
{
    const struct ising_chain *chain = &info->chains[row];
    return (struct match){by_point ? chain->T : 0, by_point ? chain->h : 0, chain->sample,
                          chain->replica, row};
}

/* For free(): the source's row for each chain of the run. */
static size_t *match_rows(const struct run_info *source, const struct run_info *info)
{
    if (source->side != info->side)
        fail("lattice.start = %s has L = %d, and this run has L = %d; the sizes must be equal",
             source->path, source->side, info->side);
    bool by_point =
        source->job.size->T.count > 1 || source->job.config->lists[PARAMETER_H].count > 1;
    struct match *offered = allocate(source->n_chains, sizeof *offered);
    for (size_t c = 0; c < source->n_chains; c++)
        offered[c] = match_of(source, c, by_point);
    qsort(offered, source->n_chains, sizeof *offered, compare_matches);

    size_t *rows = allocate(info->n_chains, sizeof *rows);
    for (size_t c = 0; c < info->n_chains; c++) {
        struct match wanted = match_of(info, c, by_point);
        const struct match *found =
            bsearch(&wanted, offered, source->n_chains, sizeof *offered, compare_matches);
        if (!found && by_point)
            fail("lattice.start = %s has no chain with T = %s, h = %s, sample %" PRIu32
                 " and replica %" PRIu32 ". It has several points, so chains match by all four",
                 source->path, number_format(wanted.T).text, number_format(wanted.h).text,
                 wanted.sample, wanted.replica);
        if (!found)
            fail("lattice.start = %s has no chain with sample %" PRIu32 " and replica %" PRIu32
                 "; ask for no more model.samples and run.replicas than it has",
                 source->path, wanted.sample, wanted.replica);
        rows[c] = found->row;
    }
    free(offered);
    return rows;
}

void start_check(const struct reader *source, const struct run_info *info)
{
    free(match_rows(reader_info(source), info));
}

/* One band of the source's lattices, since tiny ones are read together. */
struct lattice_cache {
    struct reader *source;
    uint64_t band;
    uint8_t *packed;
};

static const uint8_t *source_lattice(struct lattice_cache *cache, size_t row)
{
    const struct layout *layout = &cache->source->layout;
    if (cache->band != row / layout->band) {
        cache->band = row / layout->band;
        reader_spins(cache->source, FINAL_SPINS, cache->band * layout->band,
                     shape_band_rows(&layout->of[ARRAY_FINAL_SPINS], cache->band), cache->packed);
    }
    return cache->packed + row % layout->band * packed_bytes(layout->side);
}

/* Sets the keys from the source's lattices, and writes those to the file if there is one. */
static void take_lattices(struct reader *source, struct run_info *info, struct array_file *file)
{
    size_t *rows = match_rows(reader_info(source), info), size = packed_bytes(info->side);
    struct layout layout = layout_of(info);
    const struct array_shape *shape = &layout.of[ARRAY_FINAL_SPINS];
    struct lattice_cache cache = {source, UINT64_MAX, allocate(source->layout.band, size)};
    uint8_t *packed = allocate(layout.band, size);
    struct ising_ladder_state *fresh = allocate(layout.band, sizeof *fresh);
    for (uint64_t band = 0; band < shape_bands(shape); band++) {
        for (size_t row = 0; row < shape_band_rows(shape, band); row++) {
            size_t c = band * layout.band + row;
            memcpy(packed + row * size, source_lattice(&cache, rows[c]), size);
            info->chains[c].key = job_chain_key(&info->job, c, packed + row * size);
        }
        if (file)
            array_file_write_lattices(
                file, (struct chunk_place){.array = ARRAY_FINAL_SPINS, .band = band}, packed);
        if (file && layout.of[ARRAY_LADDER_STATE].is_present)
            array_file_write(file, (struct chunk_place){.array = ARRAY_LADDER_STATE, .band = band},
                             fresh);
    }
    free(fresh);
    free(packed);
    free(cache.packed);
    free(rows);
}

static bool gives_the_same_chains(struct reader *source, const struct run_info *saved)
{
    const struct run_info *offered = reader_info(source);
    if (offered->state != RUN_FINISHED || offered->side != saved->side ||
        offered->disorder.seed != saved->disorder.seed ||
        offered->disorder.random_field != saved->disorder.random_field ||
        offered->disorder.negative_bonds != saved->disorder.negative_bonds ||
        offered->job.config->samples < saved->job.config->samples)
        return false;
    check_disorder(source);
    struct run_info now = run_info_create(&saved->job);
    take_lattices(source, &now, NULL);
    size_t c = 0;
    while (c < saved->n_chains && now.chains[c].key == saved->chains[c].key)
        c++;
    run_info_free(&now);
    return c == saved->n_chains;
}

bool start_has_changed(const char *path, const struct run_info *saved, const char *output)
{
    struct file_identity file = header_identify(path);
    bool is_own_output = file.id && file.id == header_identify(output).id;
    if (file.kind == FILE_ABSENT || is_own_output)
        return false;
    if (file.kind != FILE_OF_A_RUN)
        return true;
    struct reader *source = source_require_sound(source_open_output(path));
    bool is_same = gives_the_same_chains(source, saved);
    reader_close(source);
    return !is_same;
}

size_t start_first_lacking(const struct reader *saved)
{
    size_t chain = 0, end = reader_info(saved)->job.n_chains;
    while (chain < end && parts_state_of(&saved->parts, chain))
        chain += parts_level_chains(&saved->parts, chain, end);
    return chain;
}

void start_import(struct reader *source, const struct folder *folder, struct run_info *info,
                  const struct reader *saved)
{
    struct parts parts = saved ? parts_copy(&saved->parts) : (struct parts){0};
    struct new_part state = {{.number = parts.last_number + 1,
                              .content = PART_STATE,
                              .first_chain = saved ? start_first_lacking(saved) : 0,
                              .end_chain = info->n_chains},
                             output_create(folder, info)};
    take_lattices(source, info, state.file);
    checkpoint_write(folder, info, &parts, &state, 1);
    free(parts.of);
}
