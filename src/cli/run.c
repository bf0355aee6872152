/* `ising CONFIG`: reads the options, checks that the work can be done, and does it size by size. */
#include "cli/cli.h"
#include "fail.h"
#include "integers.h"
#include "run/loop.h"
#include "run/progress.h"
#include "run/start.h"
#include "run/stop.h"
#include "run/survey.h"
#include "stats/summary.h"
#include "store/output.h"
#include "store/unfinished.h"
#include "text.h"

#include <getopt.h>
#include <inttypes.h>
#include <malloc.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

struct choice {
    enum ising_backend backend;
    struct ising_hardware hardware;
    char why_no_gpu[ISING_ERROR_SIZE]; /* empty unless the CPU stands in for one */
};

/* A target that has work to do. */
struct work {
    struct target *target;
    struct memory_plan memory;
    struct disk_plan disk;
};

static struct run_options read_options(int argc, char **argv)
{
    enum { SET = 256, SHARD, OVERWRITE, DRY_RUN, QUIET };
    static const struct option known[] = {
        {"set", required_argument, NULL, SET},
        {"output", required_argument, NULL, 'o'},
        {"shard", required_argument, NULL, SHARD},
        {"overwrite", no_argument, NULL, OVERWRITE},
        {"dry-run", no_argument, NULL, DRY_RUN},
        {"quiet", no_argument, NULL, QUIET},
        {0},
    };
    struct run_options options = {.sets = allocate((size_t)argc, sizeof *options.sets)};
    struct error error;
    for (int option; (option = getopt_long(argc, argv, "o:", known, NULL)) != -1;) {
        if (option == SET)
            options.sets[options.n_sets++] = optarg;
        else if (option == 'o' && options.output)
            fail("-o is given twice: %s and %s", options.output, optarg);
        else if (option == 'o')
            options.output = optarg;
        else if (option == SHARD && !shard_parse(optarg, &options.shard, &error))
            fail("%s", error.text);
        else if (option == '?')
            fail("see `ising --help`");
        options.overwrite |= option == OVERWRITE;
        options.dry_run |= option == DRY_RUN;
        options.quiet |= option == QUIET;
    }
    if (argc - optind != 1)
        fail("a run takes one config file, and %d were given; see `ising --help`", argc - optind);
    options.config_path = argv[optind];
    return options;
}

static struct choice choose_backend(enum ising_backend asked)
{
    struct choice choice = {.backend = ISING_CUDA};
    if (asked != ISING_CPU && ising_hardware(ISING_CUDA, &choice.hardware, choice.why_no_gpu))
        return choice;
    if (asked == ISING_CUDA)
        fail("run.backend = cuda, but %s. Use run.backend = auto or cpu: the results are the same",
             choice.why_no_gpu);
    char error[ISING_ERROR_SIZE];
    if (!ising_hardware(choice.backend = ISING_CPU, &choice.hardware, error))
        fail("%s", error);
    return choice;
}

static void print_backend(FILE *stream, const char *prefix, const struct choice *choice)
{
    fprintf(stream, "%sback end: %s, %s%s%s\n", prefix,
            choice->backend == ISING_CUDA ? "cuda" : "cpu", choice->hardware.name,
            *choice->why_no_gpu ? "; no GPU is used: " : "", choice->why_no_gpu);
}

/* It lists every chain, so only one size has it at a time. */
static struct run_info describe_run(const struct target *target, const struct choice *choice)
{
    struct run_info info = run_info_create(&target->job);
    info.path = target->path;
    info.build = build_name();
    info.hardware = choice->hardware.name;
    const struct run_info *saved = target->saved ? reader_info(target->saved) : NULL;
    if (saved) {
        info.id = target->saved->is_checkpoint ? saved->id : info.id;
        info.flips_per_ns = saved->flips_per_ns;
        info.run_seconds = saved->run_seconds;
    }
    for (size_t c = 0; c < info.n_chains; c++)
        info.chains[c].key = saved ? saved->chains[c].key : job_chain_key(&target->job, c, NULL);
    return info;
}

/* Returns how many there are. Their memory is not yet planned. */
static size_t list_works(const struct survey *survey, struct work *works)
{
    size_t n_works = 0;
    for (struct target *target = survey->targets; target < survey->targets + survey->n_targets;
         target++) {
        if (target->action == ACTION_KEEP)
            continue;
        double stored = target->saved ? parts_bytes(&target->saved->parts, &target->folder) : 0;
        works[n_works++] = (struct work){target, .disk = disk_plan_of(&target->job, stored)};
    }
    return n_works;
}

static void plan_work(struct work *work, const struct reader *start, const struct choice *choice)
{
    struct run_info info = describe_run(work->target, choice);
    if (target_needs_start(work->target))
        start_check(start, &info);
    work->memory = memory_plan_of(&info, choice->backend);
    run_info_free(&info);
}

/* Sizes run in turn, so each needs its peak beside the finished files of those before it. */
static double disk_needed(const struct work *works, size_t n_works)
{
    double finished = 0, peak = 0;
    for (size_t i = 0; i < n_works; i++) {
        peak = fmax(peak, finished + works[i].disk.peak);
        finished += works[i].disk.output;
    }
    return peak;
}

static void check_disk(const struct work *works, size_t n_works)
{
    if (n_works == 0)
        return;
    const char *path = works[0].target->folder.output;
    double needed = disk_needed(works, n_works), available = disk_free_bytes(path);
    if (needed > available)
        fail("not enough disk space for %s: the run needs about %s at the peak of its merge, and "
             "%s are free. Make room, write elsewhere with -o, or store less (run.measure_every, "
             "output.snapshot_every)",
             path, phrase_bytes(needed).text, phrase_bytes(available).text);
}

static void print_work(const struct work *work)
{
    const struct job *job = &work->target->job;
    const struct memory_plan *memory = &work->memory;
    printf("#   each chain: %s, %s, %s\n", phrase_count(job->total_sweeps, "sweep").text,
           phrase_count(job->measurements.count, "measurement").text,
           phrase_count(job->snapshots.count, "snapshot").text);
    printf("#   memory: %s on the host", phrase_bytes((double)memory->host).text);
    if (memory->backend == ISING_CUDA)
        printf(" and %s on the GPU", phrase_bytes((double)memory->device).text);
    printf(", in %s\n",
           phrase_count(divide_up(job->n_chains, greatest(memory->wave_chains, 1)), "wave").text);
    printf("#   disk: about %s when finished\n", phrase_bytes(work->disk.output).text);
}

/* The output is itself a config: all else is in comments. */
static void print_dry_run(const struct survey *survey, const struct choice *choice,
                          const struct work *works, size_t n_works)
{
    static const char *const outlooks[] = {
        [ACTION_START] = "", [ACTION_RESUME] = ", to be resumed", [ACTION_KEEP] = ", finished"};
    printf("%s\n", survey->shown_config);
    print_backend(stdout, "# ", choice);
    printf("# usable cores: %d\n", omp_get_max_threads());
    for (size_t i = 0, w = 0; i < survey->n_targets; i++) {
        const struct target *target = &survey->targets[i];
        const struct job *job = &target->job;
        printf("# L = %d: %s in %s, into %s%s\n", job->size->side,
               phrase_count(job->n_chains, "chain").text,
               phrase_count(job->n_chains / job->group_chains, "group").text, target->path,
               outlooks[target->action]);
        if (target->action != ACTION_KEEP)
            print_work(&works[w++]);
    }
    printf("# disk: about %s more at the peak of the merge\n",
           phrase_bytes(disk_needed(works, n_works)).text);
}

static void announce(const struct work *work)
{
    const struct job *job = &work->target->job;
    fprintf(stderr, "L = %d: %s, %s, into %s", job->size->side,
            phrase_count(job->n_chains, "chain").text,
            phrase_count(job->total_sweeps, "sweep").text, work->target->path);
    if (work->memory.wave_chains < job->n_chains)
        fprintf(stderr, ", in waves of %s", phrase_count(work->memory.wave_chains, "chain").text);
    if (work->target->saved)
        fprintf(stderr, "; resuming from sweep %" PRIu64,
                reader_info(work->target->saved)->sweeps_done);
    fputc('\n', stderr);
}

static void publish_empty_share(struct folder *folder, struct run_info *info)
{
    run_info_set_progress(info, 0, info->job.total_sweeps);
    struct workers *workers = workers_create(1);
    output_publish(output_create(folder, info), folder, info, workers);
    workers_free(workers);
}

static bool do_work(const struct work *work, struct reader *start, const char *config,
                    const struct choice *choice, bool is_quiet)
{
    struct target *target = work->target;
    if (!is_quiet)
        announce(work);
    struct run_info info = describe_run(target, choice);
    info.config = config;
    bool is_done = info.n_chains == 0;
    if (is_done) {
        publish_empty_share(&target->folder, &info);
    } else {
        if (target_needs_start(target)) {
            start_import(start, &target->folder, &info, target->saved);
            reader_close(target->saved);
            target->saved = unfinished_open(target->path);
        }
        is_done = loop_run(&target->folder, &info, target->saved, &work->memory, is_quiet);
    }
    run_info_free(&info);
    return is_done;
}

static void print_results(const struct survey *survey)
{
    const char **paths = allocate(survey->n_targets, sizeof *paths);
    size_t n_paths = 0;
    for (size_t i = 0; i < survey->n_targets; i++)
        if (survey->targets[i].job.n_chains > 0)
            paths[n_paths++] = survey->targets[i].path;
    if (n_paths > 0)
        summary_print_closing(paths, n_paths);
    free((void *)paths);
}

static int run_all(struct survey *survey, const struct choice *choice, struct work *works,
                   size_t n_works, bool is_quiet)
{
    stop_defer(true);
    survey_claim(survey);
    for (size_t i = 0; i < survey->n_targets; i++)
        if (survey->targets[i].action == ACTION_KEEP)
            fprintf(stderr, "%s is already finished\n", survey->targets[i].path);
    if (survey->has_drawn_seed)
        fprintf(stderr, "run.seed = %" PRIu64 ", drawn from the operating system\n",
                survey->config->seed);
    if (n_works > 0 && !is_quiet)
        print_backend(stderr, "", choice);

    char *config = config_text(survey->config);
    bool is_done = true;
    for (size_t i = 0; i < n_works && is_done; i++) {
        stop_defer(true);
        is_done = (i == 0 || !stop_is_due(0)) &&
                  do_work(&works[i], survey->start, config, choice, is_quiet);
    }
    free(config);
    if (!is_done) {
        stop_report();
        return EXIT_STOPPED;
    }
    stop_defer(false);
    print_results(survey);
    return EXIT_DONE;
}

int command_run(int argc, char **argv)
{
    stop_install();
    mallopt(M_ARENA_MAX, 1); /* each further arena would take 64 MiB from a `ulimit -v` */
    allow_many_open_files();
    struct run_options options = read_options(argc, argv);
    struct survey survey = survey_take(&options);
    char *warnings = config_warnings(survey.config);
    for (char *rest = warnings; rest && *rest;)
        fprintf(stderr, "ising: warning: %s\n", strsep(&rest, "\n"));
    free(warnings);
    stop_set_time_limit(survey.config->time_limit);

    struct work *works = allocate(survey.n_targets, sizeof *works);
    size_t n_works = list_works(&survey, works);
    if (!options.dry_run)
        check_disk(works, n_works); /* first, since it costs nothing however large the job */
    struct choice choice =
        choose_backend(n_works > 0 || options.dry_run ? survey.config->backend : ISING_CPU);
    for (size_t i = 0; i < n_works; i++)
        plan_work(&works[i], survey.start, &choice);
    if (options.dry_run) {
        print_dry_run(&survey, &choice, works, n_works);
        check_disk(works, n_works);
    }
    for (size_t i = 0; i < n_works; i++)
        memory_plan_check(&works[i].memory, &works[i].target->job);
    int status =
        options.dry_run ? EXIT_DONE : run_all(&survey, &choice, works, n_works, options.quiet);

    free(works);
    survey_free(&survey);
    free((void *)options.sets);
    return status;
}
