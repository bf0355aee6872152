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

static void write_start(const struct ising_batch *batch, const struct ising_chain *chain,
                        uint8_t *packed, uint32_t *words)
{
    const struct problem *problem = &batch->problem;
    const enum ising_start start = chain_start(&batch->spec, chain);
    if (start != ISING_HOT) {
        memset(words, chain->h >= 0 ? 0xFF : 0, problem->chain_words * sizeof *words);
        return;
    }
    hot_start_signs(chain->key, batch->spec.system.L, packed);
    spins_from_packed(&problem->model.layout, problem->storage, packed, words);
}

/* Each write to a GPU takes as long as a few dozen kilobytes, so small lattices go together. */
static bool write_starts(struct ising_batch *batch)
{
    const size_t words = batch->problem.chain_words, bytes = packed_bytes(batch->spec.system.L);
    const size_t together = clamped(STAGED_WORDS / words, 1, batch->problem.chains);
    uint32_t *staged = calloc(together, words * sizeof *staged + bytes);
    if (!staged)
        return refuse(batch->error, OUT_OF_MEMORY);
    uint8_t *packed = (uint8_t *)(staged + together * words);
    for (size_t first = 0, count; first < batch->problem.chains; first += count) {
        count = least(together, batch->problem.chains - first);
#pragma omp parallel for num_threads(batch_threads(batch, count > 1 ? count * words : 0))
        for (size_t i = 0; i < count; i++)
            write_start(batch, &batch->chains[first + i], packed + i * bytes, staged + i * words);
        batch->backend->write(batch->engine, REGION_SPINS, first * words * sizeof *staged, staged,
                              count * words * sizeof *staged);
    }
    free(staged);
    return true;
}

bool batch_start(struct ising_batch *batch)
{
    const struct problem *problem = &batch->problem;
    struct staging staging = {0};
    if (!write_starts(batch) || !staging_create(batch, problem->sample_words, &staging))
        return false;
    for (size_t c = 0, samples = 0; c < problem->chains && problem->sample_words > 0; c++)
        if (c == 0 || !chains_share_disorder(&batch->chains[c], &batch->chains[c - 1]))
            write_disorder(batch, c, samples++, staging);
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
