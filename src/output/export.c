#include "output/export.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

uint64_t export_frame_count(const struct run_info *info)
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

static void write_frames(struct reader *reader, size_t chain, const char *path)
{
    const struct run_info *info = &reader->info;
    char name[32];
    struct shape shape = reader->store.catalog.of[ARRAY_FINAL_SPINS];
    shape.name = name;
    shape.is_present = true;
    shape.axes[AXIS_CHAINS] = NO_AXIS;
    struct catalog catalog = {&shape, 1, NULL};
    struct array_file *file = array_file_of(h5_open(path, OPEN_NEW), &catalog);
    SCOPED uint8_t *packed = allocate(shape_entry_bytes(&shape), 1);
    for (uint64_t frame = 0; frame < export_frame_count(info); frame++) {
        bool is_snapshot = frame < info->snapshots.count;
        store_read(&reader->store, is_snapshot ? ARRAY_SPINS : ARRAY_FINAL_SPINS,
                   (struct block){chain, 1, is_snapshot ? frame : 0, 1}, packed, NULL);
        snprintf(name, sizeof name, "sweep%" PRIu64, frame_sweep(info, frame));
        array_write(file, 0, shape_whole(&shape), packed);
        array_file_close_datasets(file);
    }
    array_file_close(file);
}

/* The XML holds no text of the user's, so nothing needs escaping. */
static void write_index(const struct run_info *info, size_t chain, const char *path)
{
    FILE *xml = fopen(path, "we");
    if (!xml)
        fail("cannot write %s: %s", path, strerror(errno));
    fputs("<?xml version=\"1.0\"?>\n<Xdmf Version=\"2.0\"><Domain>\n"
          "<Grid Name=\"spins\" GridType=\"Collection\" CollectionType=\"Temporal\">\n",
          xml);
    for (uint64_t frame = 0; frame < export_frame_count(info); frame++)
        fprintf(xml,
                "<Grid Name=\"lattice\" GridType=\"Uniform\">\n"
                "  <Time Value=\"%1$" PRIu64 "\"/>\n"
                "  <Topology TopologyType=\"3DCoRectMesh\" Dimensions=\"%2$d %2$d %2$d\"/>\n"
                "  <Geometry GeometryType=\"ORIGIN_DXDYDZ\">\n"
                "    <DataItem Format=\"XML\" Dimensions=\"3\">0 0 0</DataItem>\n"
                "    <DataItem Format=\"XML\" Dimensions=\"3\">1 1 1</DataItem>\n"
                "  </Geometry>\n"
                "  <Attribute Name=\"spin\" AttributeType=\"Scalar\" Center=\"Node\">\n"
                "    <DataItem Format=\"HDF\" NumberType=\"Char\" Precision=\"1\" "
                "Dimensions=\"%2$d %2$d %2$d\">chain%3$zu_frames.h5:/sweep%1$" PRIu64
                "</DataItem>\n"
                "  </Attribute>\n"
                "</Grid>\n",
                frame_sweep(info, frame), info->side, chain);
    fputs("</Grid>\n</Domain></Xdmf>\n", xml);
    h5_check_system(path, ferror(xml) ? -1 : fclose(xml));
}

char *export_chain(struct reader *reader, size_t chain, const char *folder)
{
    char *index = text_format("%s/chain%zu.xdmf", folder, chain);
    SCOPED char *frames = text_format("%s/chain%zu_frames.h5", folder, chain);
    SCOPED char *draft = text_format("%s/unfinished-%d.tmp", folder, (int)getpid());

    /* An earlier export's index goes first, so that it never describes the new frames. */
    write_frames(reader, chain, draft);
    unlink(index);
    h5_check_system(draft, rename(draft, frames));
    write_index(&reader->info, chain, draft);
    h5_check_system(draft, rename(draft, index));
    return index;
}
