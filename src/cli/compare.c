#include "cli/cli.h"
#include "cli/statistics.h"
#include "compare/exact.h"

#include <getopt.h>
#include <string.h>

/* A verdict on less than the whole run, or on the file that it is about to replace, would let a
 * regression job pass on what it did not compute. */
static struct reader *open_finished(const char *path)
{
    struct error error;
    struct reader *reader = reader_open(path, READ_AS_IS, &error);
    require(reader, &error);
    const struct run_info *info = reader_info(reader);
    if (info->state == RUN_UNFINISHED)
        fail("%s is unfinished; finish its run before comparing it", info->path);
    if (info->state == RUN_BEING_REPLACED)
        fail("%s is due to be replaced by a run with --overwrite that is unfinished; finish that "
             "run before comparing it",
             info->path);
    return reader;
}

static int print_comparison(const struct run_info *a, const struct run_info *b,
                            struct comparison found)
{
    if (!found.differences) {
        printf(
            "%s and %s are equal: %s, %" PRIu64 " measured values, %" PRIu64 " sites of lattices\n",
            a->path, b->path, phrase_count(a->n_chains, "chain").text, found.numbers, found.sites);
        return EXIT_DONE;
    }
    printf("%s and %s differ\n", a->path, b->path);
    for (char *rest = found.differences, *line; (line = strsep(&rest, "\n")) && *line;)
        printf("  %s\n", line);
    if (found.first)
        printf("They first part in %s\n", found.first);
    if (a->trajectory_version != b->trajectory_version)
        printf("Trajectory versions %d and %d are meant to give other bits; use --statistical with "
               "different seeds\n",
               a->trajectory_version, b->trajectory_version);
    free(found.differences);
    free(found.first);
    return EXIT_DIFFERENT;
}

int command_compare(int argc, char **argv)
{
    static const struct option options[] = {
        {"statistical", no_argument, NULL, 's'}, {"discard", required_argument, NULL, 'd'}, {0}};
    bool statistical = false;
    const char *discard = NULL;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 's')
            statistical = true;
        else if (option == 'd')
            discard = optarg;
        else
            fail("see ising compare --help");
    }
    if (argc - optind != 2)
        fail("compare needs two files: ising compare [--statistical] A B");
    if (discard && !statistical)
        fail("--discard has no effect without --statistical");
    uint64_t discarded = discard ? option_whole("--discard", discard, 0, ISING_MAX_SWEEPS) : 0;

    struct reader *a = open_finished(argv[optind]), *b = open_finished(argv[optind + 1]);
    int status = statistical && !a->info.flaw && !b->info.flaw
                     ? agreement_check(argv[optind], argv[optind + 1], discarded)
                     : print_comparison(&a->info, &b->info, compare_exactly(a, b));
    reader_close(a);
    reader_close(b);
    return status;
}
