#include "output/export.h"
#include "cli/cli.h"
#include "path.h"

#include <getopt.h>

#define MAX_EXPORTED_CHAINS 10000

static void export_run(const char *path, const char *chosen_folder, const char *chosen_chain)
{
    struct error error;
    struct reader *reader = reader_open(path, READ_ALL, &error);
    require(reader, &error);
    const struct run_info *info = reader_info(reader);
    if (!info->n_chains || !export_frame_count(info))
        fail("%s holds no lattices", info->path);
    if (!chosen_chain && info->n_chains > MAX_EXPORTED_CHAINS)
        fail("%s has %zu chains, and the limit is %d at once; pick one with --chain", info->path,
             info->n_chains, MAX_EXPORTED_CHAINS);
    size_t first = chosen_chain ? option_whole("--chain", chosen_chain, 0, info->n_chains - 1) : 0;
    size_t end = chosen_chain ? first + 1 : info->n_chains;
    if (info->state != RUN_FINISHED)
        notify("the run of %s is unfinished; exporting %s", info->path,
               info->state == RUN_UNFINISHED ? "what it has saved" : "the file that it replaces");

    int stem = (int)(path_extension(info->path) - info->path);
    SCOPED char *folder = chosen_folder ? text_format("%s", chosen_folder)
                                        : text_format("%.*s_paraview", stem, info->path);
    path_make_directories(folder, folder);
    unsigned shown = info->varied | PARAMETER_BIT(PARAMETER_T) | PARAMETER_BIT(PARAMETER_H);
    for (const struct ising_chain *chain = info->chains + first; chain < info->chains + end;
         chain++) {
        SCOPED char *index = export_chain(reader, (size_t)(chain - info->chains), folder);
        SCOPED char *point = chain_text(chain, shown, false);
        printf("%s  %ssample %u, replica %u: %s\n", index, point, chain->sample, chain->replica,
               phrase_count(export_frame_count(info), "frame").text);
    }
    reader_close(reader);
}

int command_export(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"chain", required_argument, NULL, 'c'}, {0}};
    const char *folder = NULL, *chain = NULL;
    for (int option; (option = getopt_long(argc, argv, "o:", options, NULL)) != -1;) {
        if (option == 'o')
            folder = optarg;
        else if (option == 'c')
            chain = optarg;
        else
            fail("see ising export --help");
    }
    if (argc - optind != 1)
        fail("export needs one file: ising export FILE [--chain N] [-o FOLDER]");
    if (folder && !*folder)
        fail("-o needs the name of a folder");
    export_run(argv[optind], folder, chain);
    return EXIT_DONE;
}
