#include "cli/cli.h"
#include "compare/exact.h"
#include "fail.h"
#include "number.h"
#include "stats/agreement.h"

#include <getopt.h>

/* A verdict on less than the whole run, or on the file that it is about to replace, would let a
 * regression job pass on what it did not compute. */
static struct reader *open_finished(const char *path)
{
    struct reader *reader = reader_open_as_is(path);
    const struct run_info *info = reader_info(reader);
    if (info->state == RUN_UNFINISHED)
        fail("%s is unfinished; finish its run before comparing it", info->path);
    if (info->state == RUN_BEING_REPLACED)
        fail("%s is due to be replaced by a run with --overwrite that is unfinished; finish that "
             "run before comparing it",
             info->path);
    return reader;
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

    struct pair pair;
    pair.a = open_finished(argv[optind]);
    pair.b = open_finished(argv[optind + 1]);
    bool is_flawed = reader_info(pair.a)->flaw || reader_info(pair.b)->flaw;
    int status = statistical && !is_flawed
                     ? agreement_check(argv[optind], argv[optind + 1], discarded)
                     : exact_check(pair);
    reader_close(pair.a);
    reader_close(pair.b);
    return status;
}
