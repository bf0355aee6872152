#include "output/disorder.h"

#include "system/packed.h"

#include <string.h>

static void draw(const struct filling *filling, struct block piece, void *values)
{
    const struct run_info *info = filling->source;
    struct ising_system system = {.L = info->side, .disorder_seed = info->disorder_seed};
    for (size_t i = 0; i < piece.n_chains; i++) {
        const struct ising_chain *chain = &info->chains[info->chain_with[piece.chain + i]];
        uint8_t *packed = (uint8_t *)values + i * packed_bytes(info->side);
        if (filling->array == ARRAY_BONDS)
            ising_draw_disorder(&system, chain, ISING_BONDS_X + piece.first, packed);
        else if (chain->random_field != 0)
            ising_draw_disorder(&system, chain, ISING_FIELD_SIGNS, packed);
        else /* the engine then takes all signs as +1, like the bonds of a plain chain */
            ising_draw_disorder(&system, &(struct ising_chain){0}, ISING_BONDS_X, packed);
    }
}

void disorder_save(struct array_file *file, const struct run_info *info,
                   const struct source *sources, struct workers *workers)
{
    SCOPED struct source *saved = allocate(info->n_disorders, sizeof *saved);
    for (int array = ARRAY_FIELD_SIGNS; array <= ARRAY_BONDS; array++) {
        size_t found = 0;
        for (; sources && found < info->n_disorders; found++) {
            struct source from = sources[info->chain_with[found]];
            const struct catalog *catalog = &from.store->catalog;
            if (!catalog->of[array].is_present || !parts_have(&from.store->parts, CONTENT_FIXED))
                break;
            saved[found] = (struct source){from.store, catalog->shared_of[from.chain]};
        }
        if (found == info->n_disorders)
            store_copy(file, array, saved, workers);
        else
            array_fill(workers, (struct filling){file, array, .fill = draw, info});
    }
    workers_wait(workers, ALL_TASKS);
}

static bool is_as_drawn(struct reader *output, int array, struct block piece)
{
    size_t size = piece.n_chains * packed_bytes(output->info.side);
    SCOPED uint8_t *drawn = allocate(size, 1), *stored = allocate(size, 1);
    draw(&(struct filling){.array = array, .source = &output->info}, piece, drawn);
    store_read(&output->store, array, piece, stored, NULL);
    return memcmp(drawn, stored, size) == 0;
}

bool disorder_check(struct reader *output, struct error *error)
{
    for (int array = ARRAY_FIELD_SIGNS; array <= ARRAY_BONDS && !output->is_checkpoint; array++) {
        const struct shape *shape = &output->store.catalog.of[array];
        struct block whole = shape_whole(shape), tile = shape_tile(shape);
        for (uint64_t i = 0; i < block_count_pieces(whole, tile); i++)
            if (!is_as_drawn(output, array, block_piece(whole, tile, i)))
                return error_set(error,
                                 "%s has been edited: its dataset %s is not what its config draws, "
                                 "and ising can use no other disorder. Put the original back",
                                 output->info.path, shape->name);
    }
    return true;
}

void disorder_load(void *loader, size_t chain, enum ising_signs which, uint8_t *packed)
{
    struct disorder_loader *from = loader;
    bool is_bonds = which != ISING_FIELD_SIGNS;
    struct block entry = {from->store->catalog.shared_of[from->first_chain + chain], 1,
                          is_bonds ? which - ISING_BONDS_X : 0, 1};
    store_read(from->store, is_bonds ? ARRAY_BONDS : ARRAY_FIELD_SIGNS, entry, packed,
               &from->caches[which]);
}
