#include "output/collect.h"
#include "cli/cli.h"

#include <getopt.h>

static void announce(const struct run_info *info)
{
    fprintf(stderr, "L = %d: wrote %s", info->side, info->path);
    if (info->state != RUN_FINISHED)
        fprintf(stderr, ", unfinished: %zu of %zu chains, at sweep %" PRIu64 " of %" PRIu64 "%s",
                info->n_chains, info->share_size, info->sweeps_done, run_total_sweeps(info),
                info->has_final_spins ? "" : ", without final_spins");
    fputc('\n', stderr);
}

int command_collect(int argc, char **argv)
{
    static const struct option known[] = {
        {"output", required_argument, NULL, 'o'}, {"overwrite", no_argument, NULL, 'w'}, {0}};
    struct collect_request request = {.on_written = announce};
    for (int option; (option = getopt_long(argc, argv, "o:", known, NULL)) != -1;) {
        if (option == '?')
            fail("see `ising --help`");
        request.output = option == 'o' ? optarg : request.output;
        request.overwrite |= option == 'w';
    }
    if (!request.output || !*request.output || optind == argc)
        fail("collect needs its inputs and an output: ising collect FILE... -o FILE");
    request.paths = argv + optind;
    request.n_paths = (size_t)(argc - optind);
    struct error error;
    require(collect(&request, &error), &error);
    return EXIT_DONE;
}
