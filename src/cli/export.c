/* `ising export`: for each chain, an XDMF file that lists its lattices in time, beside an HDF5 file
 * with a dataset per frame. ParaView 5.11 reads neither a slice of our five-dimensional `spins` nor
 * VTKHDF with time steps, but it reads this, as current VTK does. */
#include "cli/cli.h"
#include "fail.h"
#include "number.h"
#include "store/array_file.h"
#include "store/folder.h"
#include "store/reader.h"
#include "text.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_EXPORTED_CHAINS 10000

/* Both names are made of our own letters and digits, so the XML holds no text of the user's. */
#define FRAMES_NAME "chain%zu_frames.h5"
#define FRAME_NAME "sweep%" PRIu64

/* The snapshots, and then the final lattice unless it is the last of them. */
static uint64_t frame_count(const struct run_info *info)
{
    uint64_t count = info->snapshots.count;
    bool ends_on_snapshot =
        count && schedule_sweep(&info->snapshots, count - 1) == info->sweeps_done;
    return count + (info->has_final_spins && !ends_on_snapshot);
}

static uint64_t frame_sweep(const struct run_info *info, uint64_t frame)
{
    return frame < info->snapshots.count ? schedule_sweep(&info->snapshots, frame)
                                         : info->sweeps_done;
}

static struct array_shape frame_shape(const struct run_info *info)
{
    uint64_t side = (uint64_t)info->side;
    uint64_t slab_planes = layout_of(info).of[ARRAY_FINAL_SPINS].chunk[1];
    return (struct array_shape){.element = ELEMENT_SIGN,
                                .rank = 3,
                                .extent = {side, side, side},
                                .chunk = {slab_planes, side, side}};
}

static void write_frame(const struct h5_file *file, struct array_shape shape, uint64_t sweep,
                        const uint8_t *packed)
{
    char *name = text_format(FRAME_NAME, sweep);
    shape.name = name;
    h5_lock();
    hid_t dataset = array_create_dataset(file, &shape);
    for (uint64_t z = 0; z < shape.extent[0]; z += shape.chunk[0]) {
        struct stored_chunk chunk =
            chunk_encode(&shape, packed + z * shape.extent[1] * shape.extent[2] / 8);
        h5_check(file, H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, (hsize_t[]){z, 0, 0}, chunk.size,
                                      chunk.bytes));
        free(chunk.bytes);
    }
    h5_check(file, H5Dclose(dataset));
    h5_unlock();
    free(name);
}

static void write_frames(struct reader *reader, size_t chain, const char *path)
{
    const struct run_info *info = reader_info(reader);
    struct array_shape shape = frame_shape(info);
    /* Whole slabs, since the last is stored full-sized too. */
    uint8_t *packed = allocate(shape_bands(&shape), shape_chunk_bytes(&shape));
    struct h5_file file = h5_create(path);
    for (uint64_t frame = 0; frame < frame_count(info); frame++) {
        reader_spins(reader, frame < info->snapshots.count ? frame : FINAL_SPINS, chain, 1, packed);
        write_frame(&file, shape, frame_sweep(info, frame), packed);
    }
    h5_close(&file);
    free(packed);
}

static void print_frame(FILE *xml, int side, size_t chain, uint64_t sweep)
{
    fprintf(xml,
            "<Grid Name=\"lattice\" GridType=\"Uniform\">\n"
            "  <Time Value=\"%" PRIu64 "\"/>\n"
            "  <Topology TopologyType=\"3DCoRectMesh\" Dimensions=\"%d %d %d\"/>\n"
            "  <Geometry GeometryType=\"ORIGIN_DXDYDZ\">\n"
            "    <DataItem Format=\"XML\" Dimensions=\"3\">0 0 0</DataItem>\n"
            "    <DataItem Format=\"XML\" Dimensions=\"3\">1 1 1</DataItem>\n"
            "  </Geometry>\n",
            sweep, side, side, side);
    fprintf(xml,
            "  <Attribute Name=\"spin\" AttributeType=\"Scalar\" Center=\"Node\">\n"
            "    <DataItem Format=\"HDF\" NumberType=\"Char\" Precision=\"1\" "
            "Dimensions=\"%d %d %d\">" FRAMES_NAME ":/" FRAME_NAME "</DataItem>\n"
            "  </Attribute>\n"
            "</Grid>\n",
            side, side, side, chain, sweep);
}

static void write_index(const struct run_info *info, size_t chain, const char *path)
{
    FILE *xml = fopen(path, "we");
    if (!xml)
        fail("cannot write %s: %s", path, strerror(errno));
    fputs("<?xml version=\"1.0\"?>\n<Xdmf Version=\"2.0\"><Domain>\n"
          "<Grid Name=\"spins\" GridType=\"Collection\" CollectionType=\"Temporal\">\n",
          xml);
    for (uint64_t frame = 0; frame < frame_count(info); frame++)
        print_frame(xml, info->side, chain, frame_sweep(info, frame));
    fputs("</Grid>\n</Domain></Xdmf>\n", xml);
    h5_check_system(path, ferror(xml) ? -1 : fclose(xml));
}

static void export_chain(struct reader *reader, size_t chain, const char *folder)
{
    const struct run_info *info = reader_info(reader);
    char *index = text_format("%s/chain%zu.xdmf", folder, chain);
    char *frames = text_format("%s/" FRAMES_NAME, folder, chain);
    char *draft = text_format("%s/unfinished-%d.tmp", folder, (int)getpid());

    /* An earlier export's index goes first, so that it never describes the new frames. */
    write_frames(reader, chain, draft);
    unlink(index);
    h5_check_system(draft, rename(draft, frames));
    write_index(info, chain, draft);
    h5_check_system(draft, rename(draft, index));

    const struct ising_chain *label = &info->chains[chain];
    printf("%s  T = %.12g, h = %.12g, sample %" PRIu32 ", replica %" PRIu32 ": %" PRIu64
           " frame%s\n",
           index, label->T, label->h, label->sample, label->replica, frame_count(info),
           frame_count(info) == 1 ? "" : "s");
    free(index);
    free(frames);
    free(draft);
}

static void export_run(const char *path, const char *chosen_folder, const char *chosen_chain)
{
    struct reader *reader = reader_open_with_lattices(path);
    const struct run_info *info = reader_info(reader);
    if (!info->n_chains || !frame_count(info))
        fail("%s holds no lattices", info->path);
    if (!chosen_chain && info->n_chains > MAX_EXPORTED_CHAINS)
        fail("%s has %zu chains, and the limit is %d at once; pick one with --chain", info->path,
             info->n_chains, MAX_EXPORTED_CHAINS);
    size_t first = chosen_chain ? option_whole("--chain", chosen_chain, 0, info->n_chains - 1) : 0;
    size_t end = chosen_chain ? first + 1 : info->n_chains;
    if (info->state != RUN_FINISHED)
        fprintf(stderr, "ising: the run of %s is unfinished; exporting %s\n", info->path,
                info->state == RUN_UNFINISHED ? "what it has saved" : "the file that it replaces");

    int stem = (int)(path_extension(info->path) - info->path);
    char *folder = chosen_folder ? text_format("%s", chosen_folder)
                                 : text_format("%.*s_paraview", stem, info->path);
    path_make_directories(folder, folder);
    for (size_t chain = first; chain < end; chain++)
        export_chain(reader, chain, folder);
    free(folder);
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
