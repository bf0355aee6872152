#include "cli/run.h"
#include "integers.h"

#include <omp.h>

static const char *backend_name(const struct survey *survey)
{
    return survey->backend == ISING_CUDA ? "cuda" : "cpu";
}

static size_t count_waves(const struct work *work)
{
    return work->budget.wave_chains ? divide_up(work->job.n_chains, work->budget.wave_chains) : 0;
}

void print_backend(FILE *stream, const char *prefix, const struct survey *survey)
{
    fprintf(stream, "%sback end: %s, %s%s%s\n", prefix, backend_name(survey), survey->hardware.name,
            *survey->why_no_gpu ? "; no GPU is used: " : "", survey->why_no_gpu);
}

void print_plan(const struct survey *survey)
{
    static const char *const outlooks[] = {[ACTION_START] = "", ", to be resumed", ", finished"};
    printf("%s\n", survey->shown_config);
    print_backend(stdout, "# ", survey);
    printf("# usable cores: %d\n", omp_get_max_threads());
    for (const struct work *work = survey->works; work < survey->works_end; work++) {
        const struct job *job = &work->job;
        printf("# L = %d: %s in %s, into %s%s\n", job->size->side,
               phrase_count(job->n_chains, "chain").text,
               phrase_count(job->n_chains / job->group_chains, "group").text, work->path,
               outlooks[work->action]);
        if (work->action == ACTION_KEEP)
            continue;
        printf("#   each chain: %s, %s, %s\n", phrase_count(job->total_sweeps, "sweep").text,
               phrase_count(job->measurements.count, "measurement").text,
               phrase_count(job->snapshots.count, "snapshot").text);
        printf("#   memory: %s on the host", phrase_bytes((double)work->budget.host).text);
        if (survey->backend == ISING_CUDA)
            printf(" and %s on the GPU", phrase_bytes((double)work->budget.device).text);
        printf(", in %s\n", phrase_count(count_waves(work), "wave").text);
        printf("#   disk: about %s when finished\n", phrase_bytes(work->budget.disk).text);
    }
    printf("# disk: about %s more at the peak of the merge\n",
           phrase_bytes(survey->disk_peak).text);
}

static void put_text(int indent, const char *name, const char *text)
{
    printf("%*s\"%s\": \"", indent, "", name);
    for (const char *at = text; *at; at++)
        if (*at == '\n')
            fputs("\\n", stdout);
        else
            printf((unsigned char)*at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    puts("\",");
}

static void put_whole(int indent, const char *name, uint64_t value)
{
    printf("%*s\"%s\": %" PRIu64 ",\n", indent, "", name, value);
}

/* A member to a line, so that a shell script can read it too. */
void print_plan_as_json(const struct survey *survey)
{
    static const char *const states[] = {[ACTION_START] = "new", "unfinished", "finished"};
    const char *file = survey->config->output_file;
    puts("{");
    put_text(2, "config", survey->shown_config);
    put_text(2, "file", file);
    SCOPED char *stem = text_format("%.*s", (int)(path_extension(file) - file), file);
    put_text(2, "stem", stem);
    if (!survey->has_drawn_seed)
        put_whole(2, "seed", survey->config->seed);
    put_text(2, "backend", backend_name(survey));
    put_text(2, "hardware", survey->hardware.name);
    put_text(2, "why_no_gpu", survey->why_no_gpu);
    put_whole(2, "cores", (uint64_t)omp_get_max_threads());
    put_whole(2, "threads", survey->config->threads);
    printf("  \"disk_peak_bytes\": %.0f,\n  \"outputs\": [\n", survey->disk_peak);
    for (const struct work *work = survey->works; work < survey->works_end; work++) {
        const struct job *job = &work->job;
        puts("    {");
        put_whole(6, "L", (uint64_t)job->size->side);
        put_text(6, "path", work->path);
        put_text(6, "state", states[work->action]);
        put_whole(6, "run_chains", job->run_chains);
        put_whole(6, "first_chain", job->first_chain);
        put_whole(6, "chains", job->n_chains);
        put_whole(6, "groups", job->n_chains / job->group_chains);
        put_whole(6, "sweeps", job->total_sweeps);
        put_whole(6, "measurements", job->measurements.count);
        put_whole(6, "snapshots", job->snapshots.count);
        put_whole(6, "waves", count_waves(work));
        put_whole(6, "host_bytes", work->budget.host);
        put_whole(6, "gpu_bytes", work->budget.device);
        printf("      \"disk_bytes\": %.0f\n    }%s\n", work->budget.disk,
               work + 1 < survey->works_end ? "," : "");
    }
    puts("  ]\n}");
}
