#include "output/job.h"

#include "integers.h"
#include "run/protocols/protocol.h"
#include "text.h"
#include "version.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

const char build_name[] = ISING_VERSION "+" ISING_BUILD;

uint64_t random_word(void)
{
    uint64_t word;
    if (getrandom(&word, sizeof word, 0) != sizeof word)
        fail("cannot draw a random number from the operating system: %s", strerror(errno));
    return word;
}

static struct schedule own_copy(struct schedule schedule)
{
    if (!schedule.listed)
        return schedule;
    double *listed = allocate(schedule.count, sizeof *listed);
    for (uint64_t k = 0; k < schedule.count; k++)
        listed[k] = (double)schedule_sweep(&schedule, k);
    return (struct schedule){schedule.count, 0, 1, listed};
}

struct run_info run_info_outline(const struct job *job)
{
    const struct protocol *protocol = protocol_of(job);
    struct ising_spec spec = job_spec(job, NULL, 0);
    struct run_info info = {
        .id = random_word() | 1, /* 0 stands for a file whose id cannot be read */
        .trajectory_version = ISING_TRAJECTORY_VERSION,
        .side = spec.system.L,
        .seed = spec.seed,
        .disorder_seed = spec.system.disorder_seed,
        .update = spec.update,
        .start = spec.start,
        .exchange_every = spec.exchange_every,
        .cluster_every = spec.cluster_every,
        .flip_every = job_flip_interval(job, richest_chain(job->config)),
        .flips_by_chain = common_flips(job->config, job->size) == AUTOMATIC,
        .protocol = text_format("%s", protocol->name),
        .is_equilibrium = protocol->is_equilibrium,
        .thermalize = job->size->thermalize,
        .sweeps = job->size->sweeps,
        .has_final_spins = true,
        .series = job->series | protocol->series,
        .measurements = own_copy(job->measurements),
        .snapshots = own_copy(job->snapshots),
        .shard = job->shard.index,
        .n_shards = (uint32_t)greatest(job->shard.count, 1),
        .n_run_chains = job->run_chains,
        .first_chain = job->first_chain,
        .share_size = job->n_chains,
        .rungs = spec.rungs,
        .ring_ladders = spec.replicas,
        .common = richest_chain(job->config),
    };
    size_t n_disorders = job->config->samples;
    for (enum parameter_id id = 0; id < PARAMETER_COUNT; id++) {
        size_t count = id < PARAMETER_H ? job->size->T.count : job->config->lists[id].count;
        info.varied |= count > 1 ? PARAMETER_BIT(id) : 0;
        n_disorders *= parameters[id].is_disorder ? count : 1;
    }
    info.n_disorders = run_disorder(&info) ? least(n_disorders, job->n_chains) : 0;
    run_info_cut(&info, job->n_chains, job->total_sweeps);
    return info;
}

struct run_info run_info_of_job(const struct job *job)
{
    struct run_info info = run_info_outline(job);
    info.chains = allocate(job->n_chains, sizeof *info.chains);
    for (size_t c = 0; c < job->n_chains; c++)
        info.chains[c] = job_chain(job, c);
    run_info_index_disorder(&info);
    return info;
}

struct job stored_job(const struct run_info *info)
{
    struct error error;
    struct config *config = config_parse(info->config, "its stored config", &error);
    if (!config)
        fail("%s is damaged: %s", info->path, error.text);
    const struct size_config *size = config_size(config, info->side);
    struct job job = size ? plan_job(config, size, WHOLE_RUN) : (struct job){0};
    if (info->n_shards > 1) { /* its file says which chains it holds, so that no rule moves any */
        job.shard = (struct shard){info->shard, info->n_shards};
        job.first_chain = info->first_chain;
        job.n_chains = info->share_size;
    }
    if (!size || !config->has_seed || job.n_chains > job.run_chains ||
        (info->n_run_chains && info->n_run_chains != job.run_chains) ||
        (job.n_chains && (job.first_chain > job.run_chains - job.n_chains ||
                          job.first_chain % job.group_chains != 0)))
        fail("%s is damaged: its attributes contradict its stored config", info->path);
    return job;
}

void stored_job_free(struct job *job)
{
    config_free((struct config *)job->config);
}

char *stored_differences(const struct run_info *a, const struct run_info *b, unsigned overlook)
{
    if (overlook & OVERLOOK_SHARD && a->side == b->side && strcmp(a->config, b->config) == 0)
        return NULL; /* as for each of thousands of shards */
    SCOPED_BY(stored_job_free) struct job first = stored_job(a), second = stored_job(b);
    return job_differences(&first, &second, overlook);
}
