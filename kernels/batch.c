/* Setting a batch up, and its lattices going in and out. */
#include <stdlib.h>
#include <string.h>

#include "audit/audit.h"
#include "batch_state.h"
#include "multispin/convert.h"
#include "fail.h"
#include "system/packed.h"
#include "observables/patterns.h"
#include "system/disorder.h"

static const struct backend_operations *operations_of(enum backend backend)
{
    return backend == BACKEND_CUDA ? cuda_operations() : cpu_operations();
}

const char *backend_unusable(enum backend backend)
{
    return operations_of(backend)->unusable();
}

const char *backend_hardware(enum backend backend)
{
    return operations_of(backend)->hardware();
}

uint64_t backend_free_bytes(enum backend backend)
{
    return operations_of(backend)->free_bytes();
}

static bool has_uniform_field(const struct batch_spec *spec)
{
    for (size_t c = 0; c < spec->n_chains; c++)
        if (spec->chains[c].h != 0)
            return true;
    return false;
}

static bool has_flips(const struct batch_spec *spec)
{
    return spec->flip_every > 0 && (spec->flips_without_field || has_uniform_field(spec) ||
                                    spec->disorder.random_field != 0);
}

static struct model model_of(const struct batch_spec *spec)
{
    bool uniform_field = has_uniform_field(spec);
    struct model model = {
        .layout = layout_of_cube(spec->side),
        .bonds = spec->disorder.negative_bonds > 0,
        .field = spec->disorder.random_field != 0,
        .heatbath = spec->update == UPDATE_HEATBATH,
    };
    model.padded = layout_is_padded(&model.layout);
    model.acceptances = model.field && uniform_field ? 2 : 1;
    bool is_general = uniform_field || model.field || model.heatbath || has_flips(spec);
    model.variant = is_general                    ? VARIANT_GENERAL
                    : model.bonds || model.padded ? VARIANT_SYMMETRIC
                                                  : VARIANT_PLAIN;
    return model;
}

/* A batch holds a sample once for each run of chains that share it. */
static bool begins_sample(const struct chain *chains, size_t c)
{
    return c == 0 || chains[c].sample != chains[c - 1].sample;
}

/* Returns how many there are in all. */
static uint32_t assign_columns(struct problem *problem)
{
    uint32_t columns = 0;
    for (int series = 0; series < SERIES_COUNT; series++) {
        problem->column[series] = columns;
        if (is_measured(problem->series, series))
            columns += series_has_modes(series) ? MODES : 1;
    }
    return columns;
}

/* Everything about a batch that takes no memory. */
static struct batch batch_outline(const struct batch_spec *spec)
{
    struct batch batch = {
        .backend = operations_of(spec->backend),
        .problem = {.model = model_of(spec),
                    .chains = (uint32_t)spec->n_chains,
                    .random_field = spec->disorder.random_field,
                    .flip_every = has_flips(spec) ? spec->flip_every : 0,
                    .flips_without_field = spec->flips_without_field,
                    .threads = spec->threads},
        .exchange_every = spec->exchange_every,
        .max_measurements = spec->max_measurements,
    };
    struct problem *problem = &batch.problem;
    const struct layout *layout = &problem->model.layout;
    problem->storage =
        batch.backend->storage_by_layer ? storage_by_layer(layout) : storage_by_cell(layout);
    problem->chain_words = (size_t)layout_arrays(layout) * problem->storage.array_words;
    problem->sample_words =
        (size_t)model_disorder_arrays(&problem->model) * problem->storage.array_words;
    problem->series = spec->series | SERIES_BIT(SERIES_BOND_ENERGY) |
                      SERIES_BIT(SERIES_MAGNETIZATION) |
                      (problem->model.field ? SERIES_BIT(SERIES_FIELD_ALIGNMENT) : 0);
    batch.columns = assign_columns(problem);

    size_t chains = spec->n_chains, samples = 0, *bytes = problem->region_bytes;
    for (size_t c = 0; c < chains; c++)
        samples += begins_sample(spec->chains, c);
    bytes[REGION_SPINS] = chains * problem->chain_words * sizeof(uint32_t);
    bytes[REGION_DISORDER] = samples * problem->sample_words * sizeof(uint32_t);
    bytes[REGION_RULES] = chains * sizeof(struct rule);
    bytes[REGION_CHAINS] = chains * sizeof(struct chain);
    bytes[REGION_LADDERS] = chains * sizeof(struct ladder_state);
    bytes[REGION_WAVE] = (size_t)layout->axis[Z].cells * LAYERS * sizeof(struct phase);
    bytes[REGION_TOTALS] = chains * batch.columns * (spec->max_measurements + 1) * sizeof(int64_t);
    bytes[REGION_CORRELATION] = chains * correlation_distances(layout) * sizeof(int64_t);
    return batch;
}

struct batch_bytes batch_bytes(const struct batch_spec *spec)
{
    struct batch batch = batch_outline(spec);
    const struct problem *problem = &batch.problem;
    const size_t *region = problem->region_bytes;
    uint64_t engine = batch.backend->scratch_bytes(problem);
    for (int r = 0; r < REGION_COUNT; r++)
        engine += region[r];
    size_t staged_words =
        problem->sample_words > problem->chain_words ? problem->sample_words : problem->chain_words;
    struct batch_bytes bytes = {
        .host = region[REGION_TOTALS] + region[REGION_CHAINS] + region[REGION_RULES],
        .staging = staged_words * sizeof(uint32_t) + packed_bytes(spec->side),
        .snapshot = region[REGION_SPINS] + region[REGION_LADDERS],
    };
    *(spec->backend == BACKEND_CUDA ? &bytes.device : &bytes.host) += engine;
    return bytes;
}

static void write_region(struct batch *batch, enum region region, const void *from)
{
    batch->backend->write(batch->engine, region, 0, from, batch->problem.region_bytes[region]);
}

static void write_rules(struct batch *batch)
{
    const struct problem *problem = &batch->problem;
    struct rule *rules = allocate(problem->chains, sizeof *rules);
    for (size_t c = 0; c < problem->chains; c++) {
        const struct chain *chain = &batch->chains[c];
        if (c > 0 && chain->beta == chain[-1].beta && chain->h == chain[-1].h)
            rules[c] = rules[c - 1];
        else
            for (uint32_t which = 0; which < problem->model.acceptances; which++)
                rules[c].acceptance[which] =
                    acceptance_of(problem->model.heatbath, chain->beta, problem->random_field,
                               which == 0 ? chain->h : -chain->h);
        rules[c].key = chain->key;
        rules[c].sample = c == 0 ? 0 : rules[c - 1].sample + begins_sample(batch->chains, c);
    }
    write_region(batch, REGION_RULES, rules);
    free(rules);
}

static void write_wave(struct batch *batch, int side)
{
    struct phase *wave = allocate(1, batch->problem.region_bytes[REGION_WAVE]);
    for (int x = 0; x < side; x++)
        wave[x] = (struct phase){(int32_t)lround(PHASE_UNIT * cos(2 * M_PI * x / side)),
                                 (int32_t)lround(PHASE_UNIT * sin(2 * M_PI * x / side))};
    write_region(batch, REGION_WAVE, wave);
    free(wave);
}

static void write_disorder(struct batch *batch, const struct disorder *disorder, int side)
{
    const struct problem *problem = &batch->problem;
    const struct layout *layout = &problem->model.layout;
    size_t bytes = problem->sample_words * sizeof(uint32_t), offset = 0;
    uint8_t *packed = allocate(packed_bytes(side), 1);
    uint32_t *words = allocate(1, bytes);
    for (size_t c = 0; c < problem->chains; c++) {
        if (!begins_sample(batch->chains, c))
            continue;
        if (problem->model.field) {
            disorder_field_signs(disorder, side, batch->chains[c].sample, packed);
            field_from_packed(layout, problem->storage, packed, words);
        }
        for (int axis = 0; axis < AXES && problem->model.bonds; axis++) {
            disorder_bonds(disorder, side, batch->chains[c].sample, axis, packed);
            bonds_from_packed(layout, problem->storage, axis, packed, words);
        }
        batch->backend->write(batch->engine, REGION_DISORDER, offset, words, bytes);
        offset += bytes;
    }
    free(words);
    free(packed);
}

/* One fill for each run of chains that start up; the others are down already. */
static void start_cold(struct batch *batch)
{
    size_t bytes = batch->problem.chain_words * sizeof(uint32_t), first = 0;
    for (size_t c = 0; c <= batch->problem.chains; c++) {
        if (c < batch->problem.chains && batch->chains[c].h >= 0)
            continue;
        if (c > first)
            batch->backend->fill(batch->engine, REGION_SPINS, first * bytes, 0xFF,
                                 (c - first) * bytes);
        first = c + 1;
    }
}

struct batch *batch_create(const struct batch_spec *spec)
{
    if (spec->side < MIN_SIDE || spec->side > MAX_SIDE || spec->n_chains < 1 ||
        spec->n_chains > MAX_BATCH_CHAINS)
        fail("a batch of %zu chains with L = %d is beyond the limits", spec->n_chains, spec->side);
    struct verdict verdict = {0};
    if (!audit_before_run(spec->side, spec->chains, spec->n_chains, &verdict))
        fail("the check before the run found a fault, so nothing was run: %s", verdict.fault);

    struct batch *batch = allocate(1, sizeof *batch);
    *batch = batch_outline(spec);
    const size_t *bytes = batch->problem.region_bytes;
    batch->chains = memcpy(allocate(1, bytes[REGION_CHAINS]), spec->chains, bytes[REGION_CHAINS]);
    batch->engine = batch->backend->create(&batch->problem);
    batch->measurements = batch->backend->buffer_create(bytes[REGION_TOTALS]);
    write_region(batch, REGION_CHAINS, batch->chains);
    write_rules(batch);
    write_wave(batch, spec->side);
    if (batch->problem.sample_words > 0)
        write_disorder(batch, &spec->disorder, spec->side);
    start_cold(batch);
    return batch;
}

void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    batch->backend->buffer_free(batch->measurements);
    batch->backend->destroy(batch->engine);
    free(batch->chains);
    free(batch);
}

void batch_load(struct batch *batch, size_t chain, const uint8_t *packed,
                const struct ladder_state *ladder)
{
    const struct problem *problem = &batch->problem;
    size_t bytes = problem->chain_words * sizeof(uint32_t);
    uint32_t *words = allocate(1, bytes);
    spins_from_packed(&problem->model.layout, problem->storage, packed, words);
    batch->backend->write(batch->engine, REGION_SPINS, chain * bytes, words, bytes);
    free(words);
    if (batch->exchange_every > 0) {
        struct ladder_state state = ladder ? *ladder : (struct ladder_state){0};
        batch->backend->write(batch->engine, REGION_LADDERS, chain * sizeof state, &state,
                              sizeof state);
    }
}

void batch_start_hot(struct batch *batch, size_t chain)
{
    int side = (int)batch->problem.model.layout.axis[X].sites;
    uint8_t *packed = allocate(packed_bytes(side), 1);
    hot_start_signs(batch->chains[chain].key, side, packed);
    batch_load(batch, chain, packed, NULL);
    free(packed);
}

struct snapshot {
    const struct batch *batch;
    uint32_t *words;
    struct ladder_state *ladders;
};

struct snapshot *snapshot_create(struct batch *batch)
{
    struct snapshot *snapshot = allocate(1, sizeof *snapshot);
    snapshot->batch = batch;
    snapshot->words = batch->backend->buffer_create(batch->problem.region_bytes[REGION_SPINS]);
    snapshot->ladders = allocate(batch->problem.chains, sizeof *snapshot->ladders);
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    snapshot->batch->backend->buffer_free(snapshot->words);
    free(snapshot->ladders);
    free(snapshot);
}

void snapshot_take(struct snapshot *snapshot)
{
    const struct batch *batch = snapshot->batch;
    const size_t *bytes = batch->problem.region_bytes;
    batch->backend->read(batch->engine, REGION_SPINS, 0, snapshot->words, bytes[REGION_SPINS]);
    batch->backend->read(batch->engine, REGION_LADDERS, 0, snapshot->ladders,
                         bytes[REGION_LADDERS]);
}

void snapshot_spins(const struct snapshot *snapshot, size_t chain, uint8_t *packed)
{
    const struct problem *problem = &snapshot->batch->problem;
    spins_to_packed(&problem->model.layout, problem->storage,
                    snapshot->words + chain_offset(problem, (uint32_t)chain), packed);
}

struct ladder_state snapshot_ladder(const struct snapshot *snapshot, size_t chain)
{
    return snapshot->ladders[chain];
}
