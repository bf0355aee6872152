#include "store/checkpoint.h"

#include "fail.h"
#include "integers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PART_WORDS = sizeof(struct part) / sizeof(uint64_t),
    MOST_SPARES = 8,
    SPARE_BYTES = 16 << 20
};

struct parts parts_copy(const struct parts *parts)
{
    struct parts copy = {0, allocate(parts->count, sizeof *copy.of), parts->last_number};
    for (size_t i = 0; i < parts->count; i++)
        if (parts->of[i].content)
            copy.of[copy.count++] = parts->of[i];
    return copy;
}

static bool share_chains(const struct part *a, const struct part *b)
{
    return a->first_chain < b->end_chain && b->first_chain < a->end_chain;
}

void parts_drop(struct parts *parts, struct part *lost)
{
    bool has_records = lost->content & PART_RECORDS;
    lost->content = 0;
    /* Backwards, so that what a later part takes with it is gone already. */
    for (size_t i = has_records ? parts->count : 0; i-- > 0;)
        if (parts->of[i].content && parts->of[i].to > lost->from &&
            share_chains(&parts->of[i], lost))
            parts_drop(parts, &parts->of[i]);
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

bool parts_is_superseded(const struct parts *parts, const struct part *state)
{
    for (uint64_t c = state->first_chain; c < state->end_chain; c = next_border(parts, c))
        if (parts_state_of(parts, c) == state)
            return false;
    return true;
}

/* Keeps the spare before the latest state and, where states are small, a few that are spread over
 * the run: a lost part takes the run back to the last state before it. */
static void thin_spares(struct parts *parts)
{
    const struct part *latest = &parts->of[parts->count - 1];
    struct part *before = NULL, *least_missed = NULL;
    uint64_t n_spares = 0, sweep_before = 0, least_gap = UINT64_MAX;
    for (struct part *part = parts->of; part < latest; part++) {
        if (part->content != PART_STATE || !share_chains(part, latest) ||
            !parts_is_superseded(parts, part))
            continue;
        if (before && part->to - sweep_before <= least_gap) {
            least_gap = part->to - sweep_before;
            least_missed = before;
        }
        sweep_before = before ? before->to : 0;
        before = part;
        n_spares++;
    }
    if (least_missed && n_spares > least(SPARE_BYTES / latest->seal, MOST_SPARES)) {
        memmove(least_missed, least_missed + 1, (size_t)(latest - least_missed) * sizeof *latest);
        parts->count--;
    }
}

static void parts_add(struct parts *parts, struct part added)
{
    parts->of = reallocate(parts->of, parts->count + 1, sizeof *parts->of);
    parts->of[parts->count++] = added;
    parts->last_number = added.number;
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

bool parts_extend_output(const struct parts *parts)
{
    return parts->count > 0 && parts->of[0].content & PART_OUTPUT;
}

uint64_t parts_furthest(const struct parts *parts)
{
    uint64_t sweep = 0;
    for (size_t i = 0; i < parts->count; i++)
        sweep = greatest(sweep, parts->of[i].content ? parts->of[i].to : 0);
    return sweep;
}

double parts_bytes(const struct parts *parts, const struct folder *folder)
{
    double bytes = 0;
    struct stat output;
    if (parts_extend_output(parts) && stat(folder->output, &output) == 0)
        bytes = (double)output.st_size;
    for (size_t i = 0; i < parts->count; i++)
        bytes += parts->of[i].number ? (double)parts->of[i].seal : 0;
    return bytes;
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

static int compare_number(const void *number, const void *part)
{
    uint64_t a = *(const uint64_t *)number, b = ((const struct part *)part)->number;
    return (a > b) - (a < b);
}

static void delete_unlisted(const struct folder *folder, uint64_t run_id, const struct parts *parts)
{
    struct folder_entry *found = folder_list_parts(folder);
    for (const struct folder_entry *entry = found; entry->run_id; entry++) {
        if (entry->run_id != run_id ||
            bsearch(&entry->number, parts->of, parts->count, sizeof *parts->of, compare_number))
            continue;
        char *path = folder_part_path(folder, run_id, entry->number);
        unlink(path);
        free(path);
    }
    free(found);
}

static void set_aside_other_run(const struct folder *folder, const char *path, uint64_t run_id)
{
    uint64_t other = header_identify(path).id;
    if (other == 0 || other == run_id)
        return;
    char *aside = folder_aside_path(folder, other);
    if (rename(path, aside) != 0)
        fail("cannot rename %s to %s: %s", path, aside, strerror(errno));
    free(aside);
}

static void write_list(const struct folder *folder, const char *path, const struct run_info *info,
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
    array_file_publish(file, path);
}

void checkpoint_write(const struct folder *folder, const struct run_info *info, struct parts *parts,
                      const struct new_part *added, size_t n_added)
{
    set_aside_other_run(folder, folder->checkpoint_copy, info->id);
    set_aside_other_run(folder, folder->checkpoint, info->id);
    if (parts->last_number == 0) { /* so that no kill leaves parts without a checkpoint */
        write_list(folder, folder->checkpoint_copy, info, parts);
        folder_sync(folder);
    }
    for (size_t i = 0; i < n_added; i++) {
        struct part part = added[i].part;
        char *path = folder_part_path(folder, info->id, part.number);
        part.seal = array_file_publish(added[i].file, path);
        free(path);
        parts_add(parts, part);
        if (part.content == PART_STATE)
            thin_spares(parts);
    }
    folder_sync(folder);
    write_list(folder, folder->checkpoint, info, parts);
    write_list(folder, folder->checkpoint_copy, info, parts);
    folder_sync(folder);
    delete_unlisted(folder, info->id, parts);
    char *aside = folder_aside_path(folder, info->id);
    unlink(aside);
    free(aside);
}

struct parts checkpoint_read_parts(const struct h5_file *checkpoint, const struct job *job)
{
    size_t words = 0;
    h5_lock();
    struct parts parts = {.of = h5_read_list(checkpoint, "parts", H5T_NATIVE_UINT64, &words)};
    h5_unlock();
    parts.count = words / PART_WORDS;
    bool is_sound = parts.of && words % PART_WORDS == 0;
    for (size_t i = 0; is_sound && i < parts.count; i++)
        is_sound = parts.of[i].end_chain <= job->n_chains && parts.of[i].to <= job->total_sweeps;
    if (!is_sound)
        fail("%s is damaged: its list of parts does not fit its config", checkpoint->path);
    parts.last_number = parts.count ? parts.of[parts.count - 1].number : 0;
    return parts;
}
