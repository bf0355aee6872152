/* The longest-first rule: groups are dealt from the costliest down, each to the shard with the
 * least work so far. Equal groups are dealt a pile at a time, so the cost does not grow with them.
 */
#include "config/shares.h"

#include "fail.h"
#include "number.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

struct hand {
    work load;
    size_t dealt; /* from the latest pile */
    uint32_t shard;
};

static int costliest_first(const void *left, const void *right)
{
    const struct pile *a = left, *b = right;
    return a->each != b->each ? (a->each < b->each ? 1 : -1) : b->side - a->side;
}

static int lightest_first(const void *left, const void *right)
{
    const struct hand *a = left, *b = right;
    return a->load != b->load ? (a->load < b->load ? -1 : 1) : (int)a->shard - (int)b->shard;
}

/* The level that the pile would reach if it could be poured over the sorted hands like water. */
static work water_level(const struct hand *hands, size_t n_hands, const struct pile *pile)
{
    work volume = pile->each * pile->groups + hands[0].load;
    size_t flooded = 1;
    while (flooded < n_hands && hands[flooded].load * flooded < volume)
        volume += hands[flooded++].load;
    return volume / flooded;
}

static void deal(struct hand *hands, size_t n_hands, const struct pile *pile)
{
    qsort(hands, n_hands, sizeof *hands, lightest_first);
    work level = water_level(hands, n_hands, pile);
    size_t left = pile->groups;
    for (struct hand *hand = hands; hand < hands + n_hands; hand++) {
        hand->dealt = hand->load < level ? (size_t)((level - hand->load) / pile->each) : 0;
        hand->load += hand->dealt * pile->each;
        left -= hand->dealt;
    }
    /* Rounding down left less than one group for each flooded hand. */
    qsort(hands, n_hands, sizeof *hands, lightest_first);
    for (size_t i = 0; i < left; i++) {
        hands[i].dealt++;
        hands[i].load += pile->each;
    }
}

struct share share_of(struct pile *piles, size_t n_piles, int side, struct shard shard)
{
    struct hand *hands = allocate(shard.count, sizeof *hands);
    for (uint32_t i = 0; i < shard.count; i++)
        hands[i].shard = i;
    qsort(piles, n_piles, sizeof *piles, costliest_first);
    for (size_t i = 0; i < n_piles; i++) {
        deal(hands, shard.count, &piles[i]);
        if (piles[i].side == side)
            break;
    }
    struct share share = {0, 0};
    for (const struct hand *hand = hands; hand < hands + shard.count; hand++) {
        share.first += hand->shard < shard.index ? hand->dealt : 0;
        share.count += hand->shard == shard.index ? hand->dealt : 0;
    }
    free(hands);
    return share;
}

bool shard_parse(const char *text, struct shard *shard, struct error *error)
{
    const char *slash = strchr(text, '/');
    if (!slash)
        return error_set(error, "--shard %.60s: write it as K/N, with K from 0 to N-1", text);
    char *index_text = text_format("%.*s", (int)(slash - text), text);
    uint64_t index = 0, count = 0;
    bool accepted = (number_parse_whole(slash + 1, 1, MAX_SHARDS, &count, error) ||
                     error_prefix(error, "--shard %.60s: N = ", text)) &&
                    (number_parse_whole(index_text, 0, count - 1, &index, error) ||
                     error_prefix(error, "--shard %.60s: K = ", text));
    free(index_text);
    *shard = (struct shard){(uint32_t)index, (uint32_t)count};
    return accepted;
}
