/* A batch's lattices, going in and out. */
#include <stdlib.h>
#include <string.h>

#include "batch.h"
#include "multispin/convert.h"
#include "system/disorder.h"
#include "system/packed.h"
#include "system/parameters.h"

/* Room for one lattice, packed, and for a chain or a sample as the back end holds it. */
struct staging {
    uint8_t *packed;
    uint32_t *words;
};

static bool staging_create(struct ising_batch *batch, size_t words, struct staging *staging)
{
    staging->words = calloc(words * sizeof(uint32_t) + packed_bytes(batch->spec.system.L), 1);
    staging->packed = (uint8_t *)(staging->words + words);
    return staging->words || refuse(batch->error, OUT_OF_MEMORY);
}

static bool staging_free(struct ising_batch *batch, struct staging staging)
{
    free(staging.words);
    return batch_is_sound(batch);
}

static void write_spins(struct ising_batch *batch, size_t chain, const uint8_t *packed,
                        uint32_t *words)
{
    const struct problem *problem = &batch->problem;
    size_t bytes = problem->chain_words * sizeof *words;
    spins_from_packed(&problem->model.layout, problem->storage, packed, words);
    batch->backend->write(batch->engine, REGION_SPINS, chain * bytes, words, bytes);
}

static void write_disorder(struct ising_batch *batch, size_t chain, size_t sample,
                           struct staging staging)
{
    const struct problem *problem = &batch->problem;
    const struct ising_system *system = &batch->spec.system;
    const struct ising_chain *is = &batch->chains[chain];
    size_t bytes = problem->sample_words * sizeof(uint32_t);
    memset(staging.words, 0, bytes);
    for (enum ising_signs which = ISING_FIELD_SIGNS; which <= ISING_BONDS_Z; which++) {
        if ((which == ISING_FIELD_SIGNS ? is->random_field : is->negative_bonds) == 0)
            continue;
        if (system->disorder)
            system->disorder(system->context, chain, which, staging.packed);
        else
            ising_draw_disorder(system, is, which, staging.packed);
        if (which == ISING_FIELD_SIGNS)
            field_from_packed(&problem->model.layout, problem->storage, staging.packed,
                              staging.words);
        else
            bonds_from_packed(&problem->model.layout, problem->storage, (int)which - ISING_BONDS_X,
                              staging.packed, staging.words);
    }
    batch->backend->write(batch->engine, REGION_DISORDER, sample * bytes, staging.words, bytes);
}

/* One fill for each run of chains that start up; the others are down already. */
static void start_cold(struct ising_batch *batch)
{
    size_t bytes = batch->problem.chain_words * sizeof(uint32_t);
    for (size_t first = 0, end = 0; first < batch->problem.chains; first = ++end) {
        while (end < batch->problem.chains && batch->chains[end].h >= 0)
            end++;
        if (end > first)
            batch->backend->fill(batch->engine, REGION_SPINS, first * bytes, 0xFF,
                                 (end - first) * bytes);
    }
}

bool batch_start(struct ising_batch *batch)
{
    const struct problem *problem = &batch->problem;
    struct staging staging = {0};
    if (!staging_create(batch, greatest(problem->chain_words, problem->sample_words), &staging))
        return false;
    start_cold(batch);
    for (size_t c = 0, samples = 0; c < problem->chains; c++) {
        const struct ising_chain *chain = &batch->chains[c];
        if (problem->sample_words > 0 && (c == 0 || !chains_share_disorder(chain, chain - 1)))
            write_disorder(batch, c, samples++, staging);
        if (chain_start(&batch->spec, chain) == ISING_HOT) {
            hot_start_signs(chain->key, batch->spec.system.L, staging.packed);
            write_spins(batch, c, staging.packed, staging.words);
        }
    }
    return staging_free(batch, staging);
}

static bool stage_chain(struct ising_batch *batch, size_t chain, struct staging *staging)
{
    if (chain >= batch->spec.n_chains)
        return refuse(batch->error, "there is no chain %zu among %zu", chain, batch->spec.n_chains);
    return staging_create(batch, batch->problem.chain_words, staging);
}

bool ising_load(struct ising_batch *batch, size_t chain, const uint8_t *packed,
                const struct ising_ladder_state *ladder)
{
    struct staging staging = {0};
    if (!stage_chain(batch, chain, &staging))
        return false;
    write_spins(batch, chain, packed, staging.words);
    if (ladder)
        batch->backend->write(batch->engine, REGION_LADDERS, chain * sizeof *ladder, ladder,
                              sizeof *ladder);
    return staging_free(batch, staging);
}

bool ising_set_spins(struct ising_batch *batch, size_t chain, const int8_t *spins)
{
    uint64_t sites = site_count(batch->spec.system.L);
    for (uint64_t site = 0; site < sites; site++)
        if (abs(spins[site]) != 1)
            return refuse(batch->error, "a spin must be +1 or -1, not %d", spins[site]);
    struct staging staging = {0};
    if (!stage_chain(batch, chain, &staging))
        return false;
    for (uint64_t site = 0; site < sites; site++)
        staging.packed[site / 8] |= (uint8_t)((spins[site] > 0) << (7 - site % 8));
    write_spins(batch, chain, staging.packed, staging.words);
    return staging_free(batch, staging);
}

bool ising_get_spins(struct ising_batch *batch, size_t chain, int8_t *spins)
{
    const struct problem *problem = &batch->problem;
    struct staging staging = {0};
    if (!stage_chain(batch, chain, &staging))
        return false;
    size_t bytes = problem->chain_words * sizeof(uint32_t);
    batch->backend->read(batch->engine, REGION_SPINS, chain * bytes, staging.words, bytes);
    spins_to_packed(&problem->model.layout, problem->storage, staging.words, staging.packed);
    for (uint64_t site = 0; site < site_count(batch->spec.system.L); site++)
        spins[site] = (int8_t)packed_sign(staging.packed, site);
    return staging_free(batch, staging);
}

struct ising_snapshot {
    struct ising_batch *batch;
    uint32_t *words;
    struct ising_ladder_state ladders[];
};

struct ising_snapshot *ising_snapshot_create(struct ising_batch *batch)
{
    const size_t *bytes = batch->problem.region_bytes;
    struct ising_snapshot *snapshot = malloc(sizeof *snapshot + bytes[REGION_LADDERS]);
    uint32_t *words = snapshot ? batch->backend->buffer_create(bytes[REGION_SPINS]) : NULL;
    if (words) {
        *snapshot = (struct ising_snapshot){batch, words};
        return snapshot;
    }
    free(snapshot);
    if (batch_is_sound(batch))
        refuse(batch->error, OUT_OF_MEMORY);
    return NULL;
}

void ising_snapshot_free(struct ising_snapshot *snapshot)
{
    if (snapshot)
        snapshot->batch->backend->buffer_free(snapshot->words);
    free(snapshot);
}

bool ising_snapshot_take(struct ising_snapshot *snapshot)
{
    struct ising_batch *batch = snapshot->batch;
    const size_t *bytes = batch->problem.region_bytes;
    batch->backend->read(batch->engine, REGION_SPINS, 0, snapshot->words, bytes[REGION_SPINS]);
    batch->backend->read(batch->engine, REGION_LADDERS, 0, snapshot->ladders,
                         bytes[REGION_LADDERS]);
    return batch_is_sound(batch);
}

void ising_snapshot_spins(const struct ising_snapshot *snapshot, size_t chain, uint8_t *packed)
{
    const struct problem *problem = &snapshot->batch->problem;
    spins_to_packed(&problem->model.layout, problem->storage,
                    snapshot->words + chain_offset(problem, (uint32_t)chain), packed);
}

struct ising_ladder_state ising_snapshot_ladder(const struct ising_snapshot *snapshot, size_t chain)
{
    return snapshot->ladders[chain];
}
