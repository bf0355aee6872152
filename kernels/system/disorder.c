#include "system/disorder.h"

#include <string.h>

#include "batch.h"
#include "random/bernoulli.h"
#include "system/packed.h"

/* Each 16 bytes have a stream of their own, whose tid is their number. A sign is -1 with the chance
 * `negative`; without one, it is a bit of the first draw. */
static void draw_signs(struct stream stream, const struct probability *negative, int side,
                       uint8_t *packed)
{
    size_t bytes = packed_bytes(side);
    for (size_t done = 0; done < bytes; done += sizeof(struct cell), stream.tid++) {
        struct cell signs;
        if (negative) {
            struct events events[LAYERS];
            draw_events(negative, 1, &stream, events);
            for (int layer = 0; layer < LAYERS; layer++)
                signs.layer[layer] = ~events[layer].of[0];
        } else {
            signs = stream_draw(&stream, 0);
        }
        memcpy(packed + done, &signs, bytes - done < sizeof signs ? bytes - done : sizeof signs);
    }
    packed[bytes - 1] &= (uint8_t)(0xFF << (8 * bytes - site_count(side)));
}

void hot_start_signs(uint64_t key, int side, uint8_t *packed)
{
    draw_signs((struct stream){key, 0, PURPOSE_HOT_START, 0}, NULL, side, packed);
}

/* Sizes get unrelated keys, or a small sample would be a piece of a large one. */
static struct stream disorder_stream(const struct disorder *disorder, int side, uint32_t sample,
                                     uint32_t purpose)
{
    struct stream of_size = {disorder->seed, 0, PURPOSE_DISORDER_KEY, (uint32_t)side};
    struct cell bits = stream_draw(&of_size, 0);
    return (struct stream){(uint64_t)bits.layer[1] << 32 | bits.layer[0], sample, purpose, 0};
}

void disorder_field_signs(const struct disorder *disorder, int side, uint32_t sample,
                          uint8_t *packed)
{
    draw_signs(disorder_stream(disorder, side, sample, PURPOSE_FIELD), NULL, side, packed);
}

void disorder_bonds(const struct disorder *disorder, int side, uint32_t sample, int axis,
                    uint8_t *packed)
{
    struct probability negative = probability_of(disorder->negative_bonds);
    draw_signs(disorder_stream(disorder, side, sample, PURPOSE_BONDS + (uint32_t)axis), &negative,
               side, packed);
}
