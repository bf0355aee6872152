#include "output/run_info.h"

#include "number.h"
#include "text.h"

void run_info_free(struct run_info *info)
{
    void *texts[] = {info->path,  info->flaw,     info->config,
                     info->build, info->hardware, info->protocol};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        free(texts[i]);
    free(info->chains);
    free(info->disorder_of);
    free(info->chain_with);
    free((void *)info->measurements.listed);
    free((void *)info->snapshots.listed);
}

unsigned run_disorder(const struct run_info *info)
{
    unsigned set = 0;
    for (enum parameter_id id = 0; id < PARAMETER_COUNT; id++)
        if (parameters[id].is_disorder &&
            (info->varied & PARAMETER_BIT(id) ||
             parameter_of(&info->common, id) != parameters[id].fallback))
            set |= PARAMETER_BIT(id);
    return set;
}

/* By the first parameter whose difference alone gives other disorder, and then by sample. */
static int compare_disorders(const void *first, const void *second, void *chains)
{
    const struct ising_chain *a = (struct ising_chain *)chains + *(const uint32_t *)first;
    const struct ising_chain *b = (struct ising_chain *)chains + *(const uint32_t *)second;
    for (enum parameter_id id = 0; id < PARAMETER_COUNT; id++) {
        if (!parameters[id].is_disorder || parameter_of(a, id) == parameter_of(b, id))
            continue;
        struct ising_chain changed = *a;
        parameter_set(&changed, id, parameter_of(b, id));
        if (!chains_share_disorder(a, &changed))
            return parameter_of(a, id) < parameter_of(b, id) ? -1 : 1;
    }
    return (a->sample > b->sample) - (a->sample < b->sample);
}

void run_info_index_disorder(struct run_info *info)
{
    size_t n_chains = run_disorder(info) ? info->n_chains : 0, count = 0;
    const struct ising_chain *chains = info->chains;
    uint32_t *of = info->disorder_of = allocate(n_chains, sizeof *of);
    uint32_t *with = info->chain_with = allocate(n_chains, sizeof *with);
    /* Neighbours mostly share theirs, so only the first of each such stretch is sorted. */
    for (uint32_t c = 0; c < n_chains; c++)
        if (c == 0 || !chains_share_disorder(&chains[c], &chains[c - 1]))
            with[count++] = c;
    qsort_r(with, count, sizeof *with, compare_disorders, info->chains);
    info->n_disorders = 0;
    for (size_t i = 0; i < count; i++) {
        const struct ising_chain *first = &chains[with[i]];
        if (i == 0 || !chains_share_disorder(first, &chains[with[info->n_disorders - 1]]))
            with[info->n_disorders++] = with[i];
        for (size_t c = with[i]; c < n_chains && chains_share_disorder(first, &chains[c]); c++)
            of[c] = (uint32_t)info->n_disorders - 1;
    }
}

void run_info_cut(struct run_info *info, size_t n_chains, uint64_t sweeps_done)
{
    info->n_chains = n_chains;
    info->sweeps_done = sweeps_done;
    bool is_whole = n_chains == info->share_size && sweeps_done == run_total_sweeps(info);
    info->state = is_whole ? RUN_FINISHED : RUN_UNFINISHED;
    info->measurements.count = schedule_count_saved(&info->measurements, sweeps_done);
    info->snapshots.count = schedule_count_saved(&info->snapshots, sweeps_done);
}

char *chain_text(const struct ising_chain *chain, unsigned set, bool is_exact)
{
    char *text = text_format("%s", "");
    for (enum parameter_id id = 0; id < PARAMETER_COUNT; id++) {
        double value = parameter_of(chain, id);
        if (id == PARAMETER_BETA || !(set & PARAMETER_BIT(id)))
            continue;
        if (is_exact)
            text_append(&text, "%s = %s, ", parameters[id].name, number_format(value).text);
        else
            text_append(&text, "%s = %.12g, ", parameters[id].name, value);
    }
    return text;
}
