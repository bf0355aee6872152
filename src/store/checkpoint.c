#include "store/checkpoint.h"

#include "fail.h"
#include "integers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { PART_WORDS = sizeof(struct part) / sizeof(uint64_t) };

static struct part *copy_with_room(const struct parts *parts, size_t room)
{
    struct part *copy = allocate(parts->count + room, sizeof *copy);
    if (parts->count)
        memcpy(copy, parts->of, parts->count * sizeof *copy);
    return copy;
}

struct parts parts_copy(const struct parts *parts)
{
    return (struct parts){parts->count, copy_with_room(parts, 0)};
}

const struct part *parts_state_of(const struct parts *parts, size_t chain)
{
    for (size_t i = parts->count; i-- > 0;) {
        const struct part *part = &parts->of[i];
        if (part->content & PART_STATE && part->first_chain <= chain && chain < part->end_chain)
            return part;
    }
    return NULL;
}

/* The next chain at which another part could hold the latest state. */
static uint64_t next_border(const struct parts *parts, uint64_t chain)
{
    uint64_t border = UINT64_MAX;
    for (size_t i = 0; i < parts->count; i++) {
        const struct part *part = &parts->of[i];
        if (part->first_chain > chain)
            border = least(border, part->first_chain);
        if (part->end_chain > chain)
            border = least(border, part->end_chain);
    }
    return border;
}

static bool is_superseded(const struct parts *parts, const struct part *part)
{
    for (uint64_t c = part->first_chain; c < part->end_chain; c = next_border(parts, c))
        if (parts_state_of(parts, c) == part)
            return false;
    return true;
}

static void parts_add(struct parts *parts, struct part added)
{
    struct part *grown = copy_with_room(parts, 1);
    free(parts->of);
    parts->of = grown;
    parts->of[parts->count++] = added;
    for (size_t i = parts->count - 1; i-- > 0;) {
        struct part *part = &parts->of[i];
        bool overlaps = part->first_chain < added.end_chain && added.first_chain < part->end_chain;
        if (part->content == PART_STATE && overlaps && is_superseded(parts, part))
            memmove(part, part + 1, (--parts->count - i) * sizeof *part);
    }
}

struct parts parts_of_output(const struct run_info *info)
{
    struct parts parts = {0};
    parts_add(&parts, (struct part){.content = PART_RECORDS | PART_STATE | PART_OUTPUT,
                                    .end_chain = info->n_chains,
                                    .to = info->sweeps_done,
                                    .seal = info->id});
    return parts;
}

void parts_publish(struct parts *parts, const struct folder *folder, uint64_t run_id,
                   struct part part, struct array_file *file)
{
    char *path = folder_part_path(folder, run_id, part.number);
    part.seal = array_file_publish(file, path);
    free(path);
    parts_add(parts, part);
}

double parts_bytes(const struct parts *parts, const struct folder *folder)
{
    double bytes = 0;
    struct stat output;
    for (size_t i = 0; i < parts->count; i++)
        if (!(parts->of[i].content & PART_OUTPUT))
            bytes += (double)parts->of[i].seal;
        else if (stat(folder->output, &output) == 0)
            bytes += (double)output.st_size;
    return bytes;
}

uint64_t parts_next_number(const struct parts *parts)
{
    return parts->count ? parts->of[parts->count - 1].number + 1 : 1;
}

size_t parts_level_chains(const struct parts *parts, size_t chain, size_t end)
{
    const struct part *first = parts_state_of(parts, chain);
    uint64_t reached = chain;
    while (reached < end) {
        const struct part *state = parts_state_of(parts, reached);
        if (!state != !first || (state && state->to != first->to))
            break;
        reached = next_border(parts, reached);
    }
    return least(reached, end) - chain;
}

struct listing {
    uint64_t run_id;
    const struct parts *parts;
};

static int compare_number(const void *number, const void *part)
{
    uint64_t a = *(const uint64_t *)number, b = ((const struct part *)part)->number;
    return (a > b) - (a < b);
}

static bool is_listed(const void *context, uint64_t run_id, uint64_t number)
{
    const struct listing *listing = context;
    return run_id == listing->run_id && bsearch(&number, listing->parts->of, listing->parts->count,
                                                sizeof(struct part), compare_number);
}

void checkpoint_write(const struct folder *folder, const struct run_info *info,
                      const struct parts *parts)
{
    char *temporary_path = folder_temporary_path(folder, "checkpoint");
    struct layout layout = layout_of(info);
    struct array_file *file = array_file_create(temporary_path, &layout);
    free(temporary_path);
    struct run_info unfinished = *info; /* the parts say how far it has got */
    run_info_set_progress(&unfinished, info->job.n_chains, 0);
    header_write(file, &unfinished);
    h5_lock();
    hid_t list = h5_write_list(&file->h5, "parts", H5T_STD_U64LE, H5T_NATIVE_UINT64, parts->of,
                               parts->count * PART_WORDS);
    h5_check(&file->h5, H5Dclose(list));
    h5_unlock();
    folder_sync(folder);
    array_file_publish(file, folder->checkpoint);
    folder_sync(folder);
    folder_prune(folder, is_listed, &(struct listing){info->id, parts});
}

struct parts checkpoint_read_parts(const struct h5_file *checkpoint, const struct job *job)
{
    size_t words = 0;
    h5_lock();
    struct parts parts = {.of = h5_read_list(checkpoint, "parts", H5T_NATIVE_UINT64, &words)};
    h5_unlock();
    parts.count = words / PART_WORDS;
    bool is_sound = parts.of && words % PART_WORDS == 0 && parts_state_of(&parts, 0);
    for (size_t i = 0; is_sound && i < parts.count; i++)
        is_sound = parts.of[i].end_chain <= job->n_chains && parts.of[i].to <= job->total_sweeps;
    if (!is_sound)
        fail("%s is damaged: its list of parts does not fit its config", checkpoint->path);
    return parts;
}
