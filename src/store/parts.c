#include "store/parts.h"

#include "fail.h"
#include "integers.h"

#include <string.h>

enum { MOST_SPARES = 8, SPARE_BYTES = 16 << 20 };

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
    bool has_records = lost->content & CONTENT_RECORDS;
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
        if (part->content & CONTENT_STATE && part->first_chain <= chain && chain < part->end_chain)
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
        if (part->content != CONTENT_STATE || !share_chains(part, latest) ||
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

void parts_add(struct parts *parts, struct part added)
{
    parts->of = reallocate(parts->of, parts->count + 1, sizeof *parts->of);
    parts->of[parts->count++] = added;
    parts->last_number = added.number;
    if (added.content == CONTENT_STATE)
        thin_spares(parts);
}

bool parts_have(const struct parts *parts, enum content content)
{
    for (size_t i = 0; i < parts->count; i++)
        if (parts->of[i].content & content)
            return true;
    return false;
}

uint64_t parts_furthest(const struct parts *parts)
{
    uint64_t sweep = 0;
    for (size_t i = 0; i < parts->count; i++)
        sweep = greatest(sweep, parts->of[i].content ? parts->of[i].to : 0);
    return sweep;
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

struct block part_block(struct part part, const struct shape *shape)
{
    bool has_state = part.content & CONTENT_STATE;
    struct block block = {part.first_chain, part.end_chain - part.first_chain, 0, has_state};
    if (shape->content == CONTENT_STATE)
        return block;
    if (shape->content != CONTENT_RECORDS)
        return part.content & shape->content ? shape_whole(shape) : (struct block){0};
    uint64_t width = shape_tile(shape).count, end = schedule_count_saved(&shape->times, part.to);
    uint64_t from = part.content & CONTENT_RECORDS ? part.from : part.to;
    block.first = schedule_count_saved(&shape->times, from) / width * width;
    block.count = (has_state ? divide_up(end, width) : end / width) * width - block.first;
    return block;
}
