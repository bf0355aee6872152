#include "config/plan.h"

#include "config/shares.h"
#include "fail.h"
#include "integers.h"
#include "system/packed.h"

#include <assert.h>
#include <stdlib.h>

static struct ising_chain extreme_chain(const struct config *config, bool prefers_defaults)
{
    struct ising_chain chain = {0};
    FOR_EACH_LIST(id) {
        struct values list = config->lists[id];
        size_t i = list.count - 1;
        while (i > 0 && (list.of[i] == parameters[id].fallback) != prefers_defaults)
            i--;
        parameter_set(&chain, id, list.of[i]);
    }
    return chain;
}

struct ising_chain richest_chain(const struct config *config)
{
    return extreme_chain(config, false);
}

bool config_has_disorder(const struct config *config)
{
    struct ising_chain richest = richest_chain(config);
    return chain_has_disorder(&richest);
}

bool config_has_replicas(const struct config *config)
{
    FOR_EACH_SIZE(size, config)
        if (size->replicas > 1)
            return true;
    return false;
}

enum ising_start common_start(const struct config *config)
{
    struct ising_spec spec = {.start = config->start};
    struct ising_chain richest = richest_chain(config), plainest = extreme_chain(config, true);
    enum ising_start start = chain_start(&spec, &richest);
    return start == chain_start(&spec, &plainest) ? start : ISING_DEFAULT_START;
}

uint64_t common_flips(const struct config *config, const struct size_config *size)
{
    struct job job = {config, .size = size};
    uint64_t flips = job_flip_interval(&job, richest_chain(config));
    return flips == job_flip_interval(&job, extreme_chain(config, true)) ? flips : AUTOMATIC;
}

static unsigned series_of(const struct config *config, const struct size_config *size)
{
    return series_recorded(config->observables,
                           (richest_chain(config).random_field != 0 ? NEEDS_RANDOM_FIELD : 0) |
                               (size->replicas > 1 ? NEEDS_PARTNER : 0) |
                               (config->exchange_every ? NEEDS_LADDER : 0));
}

/* Also the distance between a chain and its next replica. */
static size_t ladder_length(const struct config *config, const struct size_config *size)
{
    return config->exchange_every ? size->T.count : 1;
}

static size_t group_chains(const struct config *config, const struct size_config *size)
{
    return ladder_length(config, size) *
           (config->observables & SERIES_WITH_PARTNER ? size->replicas : 1);
}

double size_chains(const struct config *config, const struct size_config *size)
{
    double chains = (double)size->T.count * (double)config->samples * (double)size->replicas;
    FOR_EACH_LIST(id)
        chains *= (double)config->lists[id].count;
    return chains;
}

static struct schedule schedule_of(const struct config *config, const struct size_config *size,
                                   uint64_t every)
{
    if (!every)
        return (struct schedule){0};
    if (!config->log_times)
        return (struct schedule){size->sweeps / every, size->thermalize + every, every, NULL};
    struct schedule endless = {divide_up(config->log_sweeps.count, every), 0, every,
                               config->log_sweeps.of};
    endless.count = schedule_count_through(&endless, size->sweeps);
    return endless;
}

static struct share job_share(const struct config *config, int side, struct shard shard)
{
    struct pile *piles = allocate(config->n_sizes, sizeof *piles);
    for (size_t i = 0; i < config->n_sizes; i++) {
        const struct size_config *size = &config->sizes[i];
        size_t group = group_chains(config, size);
        /* Sweeps do not count: an extension changes them, and must move no chain. */
        work each = (work)site_count(size->side) * group;
        piles[i] = (struct pile){size->side, (size_t)size_chains(config, size) / group, each};
    }
    struct share share = share_of(piles, config->n_sizes, side, shard);
    free(piles);
    return share;
}

struct job plan_job(const struct config *config, const struct size_config *size, struct shard shard)
{
    struct job job = {
        .config = config,
        .size = size,
        .shard = shard,
        .run_chains = (size_t)size_chains(config, size),
        .n_chains = (size_t)size_chains(config, size),
        .group_chains = group_chains(config, size),
        .series = series_of(config, size),
        .total_sweeps = size->thermalize + size->sweeps,
        .measurements = schedule_of(config, size, config->log_times ? 1 : size->measure_every),
        .snapshots = schedule_of(config, size, config->snapshot_every),
    };
    if (shard.count) {
        struct share share = job_share(config, size->side, shard);
        job.first_chain = share.first * job.group_chains;
        job.n_chains = share.count * job.group_chains;
    }
    return job;
}

/* Takes the fastest-running index off a chain's number. */
static size_t take_index(size_t *number, size_t count)
{
    size_t index = *number % count;
    *number /= count;
    return index;
}

struct ising_chain job_chain(const struct job *job, size_t i)
{
    assert(i < job->n_chains);
    const struct config *config = job->config;
    struct ising_chain chain = {0};
    size_t number = job->first_chain + i;
    size_t on_ladder = take_index(&number, ladder_length(config, job->size));
    chain.replica = (uint32_t)take_index(&number, job->size->replicas);
    chain.sample = (uint32_t)take_index(&number, config->samples);
    chain.h = config->lists[PARAMETER_H].of[take_index(&number, config->lists[PARAMETER_H].count)];
    size_t point = config->exchange_every ? on_ladder : take_index(&number, job->size->T.count);
    chain.T = job->size->T.of[point];
    chain.beta = job->size->beta.of[point];
    for (enum parameter_id id = PARAMETER_H + 1; id < PARAMETER_COUNT; id++)
        parameter_set(&chain, id,
                      config->lists[id].of[take_index(&number, config->lists[id].count)]);
    return chain;
}

/* As a spec says it, where 0 leaves it to the library. */
static uint64_t flip_every(const struct job *job)
{
    if (!job->size->flips || job->config->log_times)
        return ISING_NEVER;
    return job->size->flips == AUTOMATIC ? 0 : job->size->flips;
}

struct ising_spec job_spec(const struct job *job, const struct ising_chain *chains, size_t count)
{
    const struct config *config = job->config;
    return (struct ising_spec){
        .system = {job->size->side, config->disorder_seed},
        .n_chains = count,
        .chains = chains,
        .seed = config->seed,
        .update = config->update,
        .start = config->start,
        .exchange_every = config->exchange_every,
        .flip_every = flip_every(job),
        .cluster_every = job->size->cluster_every,
        .rungs = ladder_length(config, job->size),
        .replicas = job->group_chains / ladder_length(config, job->size),
        .recorded = job->series,
        .backend = config->backend,
        .threads = (int)config->threads,
    };
}

uint64_t job_flip_interval(const struct job *job, struct ising_chain chain)
{
    struct ising_spec spec = {.system.L = job->size->side, .flip_every = flip_every(job)};
    return ising_flip_interval(&spec, &chain);
}

uint64_t job_chain_key(const struct job *job, size_t i, const uint8_t *start)
{
    assert(job->config->has_seed);
    struct ising_chain chain = job_chain(job, i);
    struct ising_spec spec = job_spec(job, &chain, 1);
    return ising_chain_key(&spec, &chain, start);
}
