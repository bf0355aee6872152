#include "config/plan.h"

#include "config/shares.h"
#include "fail.h"
#include "system/hash.h"
#include "system/packed.h"

#include <assert.h>
#include <stdlib.h>

static bool measures_overlap(const struct config *config, const struct size_config *size)
{
    return config->observables & OBSERVE_OVERLAP && size->replicas > 1;
}

static unsigned series_of(const struct config *config, const struct size_config *size)
{
    unsigned series = SERIES_BIT(SERIES_BOND_ENERGY) | SERIES_BIT(SERIES_MAGNETIZATION);
    if (config->disorder.random_field != 0)
        series |= SERIES_BIT(SERIES_FIELD_ALIGNMENT);
    if (config->observables & OBSERVE_XI)
        series |= SERIES_BIT(SERIES_STRUCTURE_FACTOR);
    if (measures_overlap(config, size))
        series |= SERIES_BIT(SERIES_OVERLAP) | SERIES_BIT(SERIES_OVERLAP_STRUCTURE_FACTOR);
    if (config->exchange_every)
        series |= SERIES_BIT(SERIES_SWAPS) | SERIES_BIT(SERIES_ROUND_TRIPS);
    return series;
}

/* Also the distance between a chain and its next replica. */
static size_t ladder_length(const struct config *config, const struct size_config *size)
{
    return config->exchange_every ? size->T.count : 1;
}

static size_t group_chains(const struct config *config, const struct size_config *size)
{
    return ladder_length(config, size) * (measures_overlap(config, size) ? size->replicas : 1);
}

static size_t run_chains(const struct config *config, const struct size_config *size)
{
    return size->T.count * config->h.count * config->samples * size->replicas;
}

static struct schedule schedule_of(const struct config *config, const struct size_config *size,
                                   uint64_t every)
{
    if (!every)
        return (struct schedule){0};
    if (!config->log_times)
        return (struct schedule){size->sweeps / every, size->thermalize + every, every, NULL};
    struct schedule endless = {(config->log_sweeps.count + every - 1) / every, 0, every,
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
        piles[i] = (struct pile){size->side, run_chains(config, size) / group, each};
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
        .run_chains = run_chains(config, size),
        .n_chains = run_chains(config, size),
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

struct chain_identity job_chain(const struct job *job, size_t i)
{
    assert(i < job->n_chains);
    const struct config *config = job->config;
    struct chain_identity chain = {.index = job->first_chain + i};
    size_t number = chain.index;
    size_t on_ladder = take_index(&number, ladder_length(config, job->size));
    chain.replica = (uint32_t)take_index(&number, job->size->replicas);
    chain.sample = (uint32_t)take_index(&number, config->samples);
    chain.h = config->h.of[take_index(&number, config->h.count)];
    size_t point = config->exchange_every ? on_ladder : number;
    chain.T = job->size->T.of[point];
    chain.beta = job->size->beta.of[point];
    return chain;
}

uint64_t job_chain_key(const struct job *job, size_t i, uint64_t start_hash)
{
    const struct config *config = job->config;
    assert(config->has_seed);
    struct chain_identity chain = job_chain(job, i);
    uint64_t key = hash_word(0, config->seed);
    key = hash_word(key, (uint64_t)job->size->side);
    key = hash_real(key, chain.beta);
    key = hash_real(key, chain.h);
    key = hash_real(key, config->disorder.random_field);
    key = hash_real(key, config->disorder.negative_bonds);
    key = hash_word(key, config->disorder.seed);
    key = hash_word(key, config->update);
    key = hash_word(key, config->start);
    key = hash_word(key, start_hash);
    key = hash_word(key, chain.sample);
    return hash_word(key, chain.replica);
}

static int coldest_first(const void *left, const void *right, void *betas)
{
    double a = ((const double *)betas)[*(const size_t *)left];
    double b = ((const double *)betas)[*(const size_t *)right];
    return (a < b) - (a > b);
}

/* Rows stay in the order in which T was typed; the rungs go by value. */
static void link_ladders(struct values beta, struct chain *chains, size_t count)
{
    size_t *on_rung = allocate(beta.count, sizeof *on_rung);
    for (size_t i = 0; i < beta.count; i++)
        on_rung[i] = i;
    qsort_r(on_rung, beta.count, sizeof *on_rung, coldest_first, beta.of);
    for (size_t ladder = 0; ladder < count; ladder += beta.count) {
        for (size_t rung = 0; rung < beta.count; rung++) {
            struct chain *chain = &chains[ladder + on_rung[rung]];
            chain->rung = (uint32_t)rung;
            if (rung + 1 < beta.count)
                chain->hotter = (int32_t)(ladder + on_rung[rung + 1]);
        }
    }
    free(on_rung);
}

void job_batch_chains(const struct job *job, size_t first, size_t count,
                      const uint64_t *start_hashes, struct chain *chains)
{
    size_t group = job->group_chains;
    assert(first % group == 0 && count % group == 0);
    assert((start_hashes != NULL) == (job->config->start == START_FILE));
    size_t next_replica = ladder_length(job->config, job->size);
    for (size_t i = 0; i < count; i++) {
        struct chain_identity identity = job_chain(job, first + i);
        size_t partner = i - i % group + (i + next_replica) % group;
        chains[i] = (struct chain){
            .key = job_chain_key(job, first + i, start_hashes ? start_hashes[i] : 0),
            .beta = identity.beta,
            .h = identity.h,
            .sample = identity.sample,
            .partner = measures_overlap(job->config, job->size) ? (int32_t)partner : NO_CHAIN,
            .hotter = NO_CHAIN,
        };
    }
    if (job->config->exchange_every)
        link_ladders(job->size->beta, chains, count);
}

struct batch_spec job_batch_spec(const struct job *job, const struct chain *chains, size_t count)
{
    const struct config *config = job->config;
    return (struct batch_spec){
        .side = job->size->side,
        .update = config->update,
        .disorder = config->disorder,
        .exchange_every = config->exchange_every,
        .flip_every = job->size->flip_every,
        .flips_without_field = config->flips_without_field,
        .series = job->series,
        .n_chains = count,
        .chains = chains,
        .backend = config->backend,
        .threads = (int)config->threads,
    };
}
