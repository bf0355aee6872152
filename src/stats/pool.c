#include "stats/pool.h"

#include "fail.h"
#include "integers.h"
#include "stats/shard_roll.h"
#include "system/hash.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A chain while it is being sorted. */
struct entry {
    double T, h;
    uint64_t key;
    uint32_t file, chain, sample, replica, joint_sample;
};

/* What the chains of a file share. */
struct origin {
    const struct pool_file *file;
    int side;
    uint64_t seed;
    struct {
        double random_field, negative_bonds;
        uint64_t seed;
    } disorder;
    unsigned series;
    double *beta; /* of each chain: 1 / T would not give back a typed beta */
};

struct index {
    struct origin *origins;
    struct entry *entries;
    size_t n_entries, capacity;
};

#define RETURN_IF_ORDERED(a, b) \
    if ((a) != (b))             \
    return (a) < (b) ? -1 : 1

int point_compare(const struct point *a, const struct point *b)
{
    RETURN_IF_ORDERED(a->side, b->side);
    RETURN_IF_ORDERED(a->negative_bonds, b->negative_bonds);
    RETURN_IF_ORDERED(a->random_field, b->random_field);
    RETURN_IF_ORDERED(a->h, b->h);
    RETURN_IF_ORDERED(a->T, b->T);
    return 0;
}

struct point_name point_name(const struct point *point)
{
    const char *names[] = {"h", "random_field", "negative_bonds"};
    double values[] = {point->h, point->random_field, point->negative_bonds};
    struct point_name name;
    int length = snprintf(name.text, sizeof name.text, "L = %d, T = %.9g", point->side, point->T);
    for (size_t i = 0; i < 3; i++)
        if (values[i] != 0)
            length += snprintf(name.text + length, sizeof name.text - (size_t)length, ", %s = %.9g",
                               names[i], values[i]);
    return name;
}

static struct point entry_point(const struct entry *entry, const struct origin *origins)
{
    const struct origin *origin = &origins[entry->file];
    return (struct point){.side = origin->side,
                          .T = entry->T,
                          .h = entry->h,
                          .random_field = origin->disorder.random_field,
                          .negative_bonds = origin->disorder.negative_bonds,
                          .series = origin->series};
}

static int compare_keys(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    RETURN_IF_ORDERED(a->key, b->key);
    RETURN_IF_ORDERED(a->file, b->file);
    return 0;
}

/* The order does not depend on the files, so neither do the jackknife's blocks. */
static int compare_places(const void *left, const void *right, void *context)
{
    const struct entry *a = left, *b = right;
    const struct origin *origins = context;
    struct point point_a = entry_point(a, origins), point_b = entry_point(b, origins);
    int order = point_compare(&point_a, &point_b);
    if (order)
        return order;
    RETURN_IF_ORDERED(origins[a->file].disorder.seed, origins[b->file].disorder.seed);
    RETURN_IF_ORDERED(a->sample, b->sample);
    RETURN_IF_ORDERED(origins[a->file].seed, origins[b->file].seed);
    RETURN_IF_ORDERED(a->replica, b->replica);
    RETURN_IF_ORDERED(a->key, b->key);
    return 0;
}

static uint64_t hash_chains(const struct run_info *info)
{
    uint64_t hash = hash_word(hash_word(0, info->measurements.first), info->measurements.every);
    for (size_t c = 0; c < info->n_chains; c++)
        hash = hash_word(hash, info->chains[c].key);
    return hash;
}

static void index_add(struct index *index, const struct pool *pool, uint32_t file,
                      const struct run_info *info)
{
    struct origin *origin = &index->origins[file];
    *origin = (struct origin){
        .file = &pool->files[file],
        .side = info->side,
        .seed = info->seed,
        .disorder = {info->common.random_field, info->common.negative_bonds, info->disorder_seed},
        .series = info->series,
        .beta = allocate(info->n_chains, sizeof(double))};
    if (index->n_entries + info->n_chains > index->capacity) {
        index->capacity = index->n_entries * 2 + info->n_chains;
        index->entries = reallocate(index->entries, index->capacity, sizeof *index->entries);
    }
    for (uint32_t c = 0; c < info->n_chains; c++) {
        const struct ising_chain *label = &info->chains[c];
        origin->beta[c] = label->beta;
        index->entries[index->n_entries++] = (struct entry){
            label->T, label->h, label->key, file, c, label->sample, label->replica, 0};
    }
}

static void refuse_duplicates(const struct pool *pool, struct index *index)
{
    qsort(index->entries, index->n_entries, sizeof *index->entries, compare_keys);
    for (size_t i = 1; i < index->n_entries; i++) {
        const struct entry *a = &index->entries[i - 1], *b = &index->entries[i];
        if (a->key != b->key)
            continue;
        struct point point = entry_point(a, index->origins);
        fail("a chain is present twice, in %s and in %s (%s, sample %u, replica %u, seed %" PRIu64
             "); such duplicates would make the errors too small. Leave one file out, or run it "
             "with another run.seed",
             pool->files[a->file].path, pool->files[b->file].path, point_name(&point).text,
             a->sample, a->replica, index->origins[a->file].seed);
    }
}

static bool same_sample(const struct entry *a, const struct entry *b, const struct origin *origins)
{
    return a->sample == b->sample &&
           origins[a->file].disorder.seed == origins[b->file].disorder.seed;
}

/* Makes the next point of the pool from the entries of a part of `point`. */
static void add_part(struct pool *pool, struct point point, const struct origin *origins,
                     const struct entry *entries, size_t n_entries)
{
    point.path = pool->files[entries->file].path;
    point.series = origins[entries->file].series;
    for (size_t i = 0; i < n_entries; i++)
        point.series &= origins[entries[i].file].series;

    /* No average of a quench is made of overlaps, so there the replicas stay independent. */
    bool overlaps_tie = !pool->is_quench && (point.series & SERIES_BIT(SERIES_OVERLAP));
    const struct entry *previous = NULL;
    for (const struct entry *entry = entries; entry < entries + n_entries; entry++) {
        const struct pool_file *file = &pool->files[entry->file];
        const struct origin *origin = &origins[entry->file];
        if (!file->count)
            continue;
        bool new_sample = !previous || !same_sample(previous, entry, origins);
        point.n_samples += new_sample;
        if (new_sample || !overlaps_tie || origins[previous->file].seed != origin->seed)
            point.n_units++;
        size_t sample = pool->n_samples + point.n_samples - 1;
        file->members[entry->chain] =
            (struct member){(uint32_t)pool->n_points, (uint32_t)sample, entry->joint_sample,
                            (uint32_t)point.n_units - 1};
        pool->sample_chains[sample]++;
        point.n_chains++;
        point.n_measurements += file->count;
        previous = entry;
    }
    if (!point.n_chains)
        point.n_chains = n_entries;
    pool->n_samples += point.n_samples;
    if (!(pool->n_points & (pool->n_points - 1))) /* full at each power of two */
        pool->points = reallocate(pool->points, 2 * pool->n_points + 1, sizeof *pool->points);
    pool->points[pool->n_points++] = point;
}

/* By how the chains of one point were measured and moved; those without measurements come last. */
static int compare_dynamics(const struct entry *left, const struct entry *right,
                            const struct origin *origins)
{
    const struct pool_file *a = origins[left->file].file, *b = origins[right->file].file;
    struct point point = entry_point(left, origins);
    RETURN_IF_ORDERED(!a->count, !b->count);
    RETURN_IF_ORDERED(a->measure_every, b->measure_every);
    RETURN_IF_ORDERED(a->update, b->update);
    RETURN_IF_ORDERED(a->exchange_every, b->exchange_every);
    RETURN_IF_ORDERED(a->n_rungs, b->n_rungs);
    RETURN_IF_ORDERED(a->hottest_T, b->hottest_T);
    if (point_has_field(&point))
        RETURN_IF_ORDERED(a->flip_every, b->flip_every);
    return 0;
}

static int compare_parts(const void *left, const void *right, void *origins)
{
    int order = compare_dynamics(left, right, origins);
    return order ? order : compare_places(left, right, origins);
}

static void add_point(struct pool *pool, struct origin *origins, struct entry *entries,
                      size_t count)
{
    struct point point = entry_point(entries, origins);
    point.beta = origins[entries->file].beta[entries->chain];
    const struct entry *previous = NULL;
    for (struct entry *entry = entries; entry < entries + count; entry++) {
        if (!pool->files[entry->file].count)
            continue;
        if (!previous || !same_sample(previous, entry, origins)) {
            point.n_joint_samples++;
            point.samples_hash = hash_word(
                hash_word(point.samples_hash, origins[entry->file].disorder.seed), entry->sample);
        }
        entry->joint_sample = (uint32_t)point.n_joint_samples - 1;
        previous = entry;
    }
    if (pool->is_quench || !previous) {
        add_part(pool, point, origins, entries, count);
        return;
    }
    qsort_r(entries, count, sizeof *entries, compare_parts, origins);
    for (size_t first = 0, end = 0; first < count && pool->files[entries[first].file].count;
         first = end) {
        while (end < count && !compare_dynamics(&entries[first], &entries[end], origins))
            end++;
        add_part(pool, point, origins, entries + first, end - first);
    }
}

static void sort_into_points(struct pool *pool, struct index *index)
{
    qsort_r(index->entries, index->n_entries, sizeof *index->entries, compare_places,
            index->origins);
    pool->sample_chains = allocate(index->n_entries, sizeof *pool->sample_chains);
    for (size_t first = 0, end = 0; first < index->n_entries; first = end) {
        struct point point = entry_point(&index->entries[first], index->origins);
        for (; end < index->n_entries; end++) {
            struct point next = entry_point(&index->entries[end], index->origins);
            if (point_compare(&point, &next))
                break;
        }
        add_point(pool, index->origins, index->entries + first, end - first);
    }
}

static struct reader *open_or_fail(const char *path)
{
    struct error error;
    struct reader *reader = reader_open(path, READ_SERIES, &error);
    if (!reader)
        fail("%s", error.text);
    return reader;
}

struct pool *pool_open(struct pool_request request)
{
    struct pool *pool = allocate(1, sizeof *pool);
    pool->n_files = request.n_paths;
    pool->files = allocate(request.n_paths, sizeof *pool->files);
    struct index index = {.origins = allocate(request.n_paths, sizeof *index.origins),
                          .entries = allocate(1, sizeof *index.entries)};
    struct shard_roll *roll = shard_roll_create();
    bool any_discarded = false, any_kept = false;

    for (uint32_t f = 0; f < request.n_paths; f++) {
        struct reader *reader = open_or_fail(request.paths[f]);
        const struct run_info *info = reader_info(reader);
        if (f && info->is_equilibrium == pool->is_quench)
            fail("%s is a quench and %s is not; give the two kinds of run separately",
                 request.paths[pool->is_quench ? 0 : f], request.paths[pool->is_quench ? f : 0]);
        pool->is_quench = !info->is_equilibrium;
        uint64_t discarded =
            request.discard
                ? schedule_count_through(&info->measurements, info->thermalize + request.discard)
                : 0;
        struct pool_file *file = &pool->files[f];
        *file = (struct pool_file){
            .path = request.paths[f],
            .reader = info->state == RUN_UNFINISHED || request.n_paths == 1 ? reader : NULL,
            .chains_hash = hash_chains(info),
            .first = discarded,
            .count = info->n_chains ? info->measurements.count - discarded : 0,
            .measure_every = info->measurements.every,
            .settling_sweeps =
                info->start == ISING_GIVEN
                    ? INFINITY
                    : (double)(info->measurements.first + discarded * info->measurements.every),
            .update = info->update,
            .exchange_every = info->exchange_every,
            .flip_every = info->flip_every,
            .has_cold_start = info->start == ISING_COLD,
            .n_chains = info->n_chains,
            .members = allocate(info->n_chains, sizeof *file->members)};
        file->n_rungs = info->exchange_every ? info->rungs : 0;
        for (size_t c = 0; c < file->n_rungs && c < info->n_chains; c++)
            file->hottest_T = fmax(file->hottest_T, info->chains[c].T);
        any_discarded |= discarded > 0;
        any_kept |= file->count > 0;
        index_add(&index, pool, f, info);
        if (request.names_shards)
            shard_roll_add(roll, info);
        pool_release(file, reader);
    }
    if (any_discarded && !any_kept)
        fail("--discard %" PRIu64 " leaves no measurements; it counts sweeps from the end of "
             "thermalisation, and must be less than run.sweeps",
             request.discard);
    if (pool->n_files > 1)
        refuse_duplicates(pool, &index);
    shard_roll_finish(roll);
    sort_into_points(pool, &index);

    for (size_t f = 0; f < pool->n_files; f++)
        free(index.origins[f].beta);
    free(index.origins);
    free(index.entries);
    return pool;
}

void pool_close(struct pool *pool)
{
    for (size_t f = 0; f < pool->n_files; f++) {
        if (pool->files[f].reader)
            reader_close(pool->files[f].reader);
        free(pool->files[f].members);
    }
    free(pool->files);
    free(pool->points);
    free(pool->sample_chains);
    free(pool);
}

/* Finished files are opened anew, since a sweep can have more than may be open at once. */
struct reader *pool_acquire(const struct pool_file *file)
{
    if (file->reader)
        return file->reader;
    struct reader *reader = open_or_fail(file->path);
    const struct run_info *info = reader_info(reader);
    if (hash_chains(info) != file->chains_hash ||
        info->measurements.count < file->first + file->count)
        fail("%s was replaced while it was being read; run the command again", file->path);
    return reader;
}

void pool_release(const struct pool_file *file, struct reader *reader)
{
    if (reader != file->reader)
        reader_close(reader);
    else
        reader_rest(reader);
}
