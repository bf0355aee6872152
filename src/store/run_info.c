#include "store/run_info.h"

#include "fail.h"
#include "integers.h"
#include "version.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

const char *build_name(void)
{
    return ISING_VERSION "+" ISING_BUILD;
}

uint64_t random_word(void)
{
    uint64_t word;
    if (getrandom(&word, sizeof word, 0) != sizeof word)
        fail("cannot draw a random number from the operating system: %s", strerror(errno));
    return word;
}

static void list_samples(struct run_info *info)
{
    size_t run_samples = info->job.config->samples;
    bool *is_present = allocate(run_samples, sizeof *is_present);
    for (size_t c = 0; c < info->n_chains; c++)
        is_present[info->chains[c].sample] = true;
    info->samples = allocate(least(run_samples, info->n_chains), sizeof *info->samples);
    info->n_samples = 0;
    for (size_t sample = 0; sample < run_samples; sample++)
        if (is_present[sample])
            info->samples[info->n_samples++] = (uint32_t)sample;
    free(is_present);
}

struct run_info run_info_outline(const struct job *job)
{
    const struct config *config = job->config;
    struct run_info info = {
        .job = *job,
        .id = random_word() | 1, /* 0 stands for a file whose id cannot be read */
        .trajectory_version = ISING_TRAJECTORY_VERSION,
        .side = job->size->side,
        .seed = config->seed,
        .update = config->update,
        .disorder = {richest_chain(config).random_field, richest_chain(config).negative_bonds,
                     config->disorder_seed},
        .thermalize = job->size->thermalize,
        .sweeps = job->size->sweeps,
        .exchange_every = config->exchange_every,
        .is_quench = config->log_times != 0,
        .has_final_spins = true,
        .series = job->series,
        .shard = job->shard.index,
        .n_shards = (uint32_t)greatest(job->shard.count, 1),
        .n_run_chains = job->run_chains,
        .n_samples = config_has_disorder(config) ? least(config->samples, job->n_chains) : 0,
    };
    run_info_set_progress(&info, job->n_chains, 0);
    return info;
}

struct run_info run_info_create(const struct job *job)
{
    struct run_info info = run_info_outline(job);
    info.chains = allocate(job->n_chains, sizeof *info.chains);
    for (size_t c = 0; c < job->n_chains; c++)
        info.chains[c] = job_chain(job, c);
    if (config_has_disorder(job->config))
        list_samples(&info);
    return info;
}

void run_info_free(struct run_info *info)
{
    free(info->chains);
    free(info->samples);
}

void run_info_draw_disorder(const struct run_info *info, size_t row, enum ising_signs which,
                            uint8_t *packed)
{
    struct ising_chain chain = info->chains[0];
    chain.sample = info->samples[row];
    ising_draw_disorder(&(struct ising_system){.L = info->side, info->disorder.seed}, &chain, which,
                        packed);
}

uint64_t events_stored(const struct schedule *schedule, uint64_t sweep)
{
    return sweep == 0 ? 0 : schedule_count_through(schedule, sweep);
}

void run_info_set_progress(struct run_info *info, size_t n_chains, uint64_t sweeps_done)
{
    const struct job *job = &info->job;
    info->n_chains = n_chains;
    info->sweeps_done = sweeps_done;
    bool is_whole = n_chains == job->n_chains && sweeps_done == job->total_sweeps;
    info->state = is_whole ? RUN_FINISHED : RUN_UNFINISHED;
    info->measurements = job->measurements;
    info->measurements.count = events_stored(&job->measurements, sweeps_done);
    info->snapshots = job->snapshots;
    info->snapshots.count = events_stored(&job->snapshots, sweeps_done);
}
