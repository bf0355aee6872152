#include "reference/trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "batch_state.h"
#include "multispin/convert.h"
#include "fail.h"
#include "system/packed.h"
#include "reference/reference.h"

const struct trial size_trials[] = {
    {.side = 4, .temperatures = 3, .replicas = 3, .sweeps = 30},
    {.side = 5, .temperatures = 2, .sweeps = 30},
    {.side = 6, .sweeps = 20, .measure_every = 3},
    {.side = 7, .sweeps = 20, .measure_every = 3},
    {.side = 8, .cold = true, .sweeps = 10},
    {.side = 9, .zero_temperature = true, .temperatures = 2},
    {.side = 16, .temperatures = 2, .zero_temperature = true},
    {.side = 30},
    {.side = 31},
    {.side = 32, .temperatures = 3, .measure_every = 2},
    {.side = 32, .first_sweep = UINT32_MAX - 1},
    {.side = 12, .first_sweep = MAX_SWEEPS - 4},
    {.side = 33},
    {.side = 34},
    {.side = 35, .sweeps = 2},
    {.side = 63, .sweeps = 2},
    {.side = 64, .sweeps = 2},
    {.side = 65, .sweeps = 2},
    {.side = 70, .sweeps = 2},
    {0},
};

const struct trial model_trials[] = {
    {.side = 8, .h = 0.3, .samples = 4, .cold = true},
    {.side = 9, .h = 2, .samples = 2, .temperatures = 2, .zero_temperature = true},
    {.side = 10, .heatbath = true, .temperatures = 2, .zero_temperature = true},
    {.side = 32, .heatbath = true, .h = 0.1, .samples = 2, .sweeps = 2},
    {.side = 12, .random_field = 2, .samples = 2, .patterns = true, .replicas = 2},
    {.side = 11, .random_field = 1.5, .h = 0.5, .samples = 4},
    {.side = 34, .negative_bonds = 0.5, .patterns = true, .replicas = 2, .sweeps = 2},
    {.side = 7, .negative_bonds = 0.2, .samples = 3, .patterns = true, .replicas = 3},
    {.side = 33,
     .negative_bonds = 0.3,
     .random_field = 0.75,
     .h = 0.25,
     .heatbath = true,
     .samples = 2,
     .sweeps = 2},
    {.side = 4,
     .temperatures = 4,
     .exchange_every = 1,
     .sweeps = 200,
     .measure_every = 7,
     .replicas = 2,
     .patterns = true},
    {.side = 5,
     .temperatures = 5,
     .exchange_every = 2,
     .sweeps = 120,
     .measure_every = 3,
     .h = 0.25,
     .random_field = 1,
     .negative_bonds = 0.5,
     .samples = 2,
     .zero_temperature = true},
    /* Fields this weak take some flips and refuse others. */
    {.side = 4, .h = 0.05, .samples = 4, .flip_every = 3, .sweeps = 40, .measure_every = 2},
    {.side = 6, .flip_every = 1, .flips_without_field = true, .sweeps = 12},
    {.side = 7,
     .h = 0.0625,
     .random_field = 0.125,
     .samples = 4,
     .temperatures = 3,
     .zero_temperature = true,
     .exchange_every = 2,
     .flip_every = 2,
     .sweeps = 40},
    {.side = 34, .random_field = 0.02, .negative_bonds = 0.1, .flip_every = 1, .sweeps = 6},
    {.side = 33, .h = 0.01, .samples = 2, .flip_every = 2, .first_sweep = UINT32_MAX, .sweeps = 6},
    {0},
};

static struct trial with_defaults(struct trial trial)
{
    trial.temperatures += !trial.temperatures;
    trial.replicas += !trial.replicas;
    trial.samples += !trial.samples;
    trial.measure_every += !trial.measure_every;
    trial.sweeps = trial.sweeps ? trial.sweeps : 4;
    return trial;
}

static uint64_t scramble(uint64_t number)
{
    number = (number + 1) * 0x9E3779B97F4A7C15U;
    return (number ^ number >> 29) * 0xBF58476D1CE4E5B9U;
}

/* Chains come in the order (sample, T, replica). The caller frees spec.chains. */
static struct batch_spec spec_of(const struct trial *trial)
{
    int count = trial->samples * trial->temperatures * trial->replicas;
    struct chain *chains = allocate((size_t)count, sizeof *chains);
    /* Rungs must be close for large lattices to swap. */
    double spacing = trial->exchange_every > 0 ? 2.4 / sqrt((double)site_count(trial->side)) : 0.3;
    for (int c = 0; c < count; c++) {
        int replica = c % trial->replicas, rung = c / trial->replicas % trial->temperatures;
        int sample = c / trial->replicas / trial->temperatures;
        bool has_hotter = trial->exchange_every > 0 && rung + 1 < trial->temperatures;
        chains[c] = (struct chain){
            .key = scramble((uint64_t)c),
            .beta = trial->zero_temperature && rung == 0 ? INFINITY : 1 / (4.2 + spacing * rung),
            .h = sample % 2 == 0   ? 0
                 : sample % 4 == 1 ? trial->h
                                   : -trial->h,
            .sample = (uint32_t)sample,
            .partner = c - replica + (replica + 1) % trial->replicas,
            .hotter = has_hotter ? c + trial->replicas : NO_CHAIN,
            .rung = (uint32_t)rung,
        };
    }
    unsigned patterns = SERIES_BIT(SERIES_STRUCTURE_FACTOR) | SERIES_BIT(SERIES_OVERLAP) |
                        SERIES_BIT(SERIES_OVERLAP_STRUCTURE_FACTOR);
    unsigned ladders = SERIES_BIT(SERIES_SWAPS) | SERIES_BIT(SERIES_ROUND_TRIPS);
    return (struct batch_spec){
        .side = trial->side,
        .update = trial->heatbath ? UPDATE_HEATBATH : UPDATE_METROPOLIS,
        .disorder = {2027, trial->random_field, trial->negative_bonds},
        .exchange_every = (uint64_t)trial->exchange_every,
        .flip_every = (uint64_t)trial->flip_every,
        .flips_without_field = trial->flips_without_field,
        .series = (trial->patterns ? patterns : 0) | (trial->exchange_every ? ladders : 0),
        .max_measurements = (size_t)(trial->sweeps / trial->measure_every) + 1,
        .n_chains = (size_t)count,
        .chains = chains,
        .backend = trial->backend,
        .threads = trial->threads,
    };
}

/* Every bit of a chain's memory that loading an all-up lattice leaves clear is padding. */
static void poison_padding(struct batch *batch, int side, uint64_t noise)
{
    const struct problem *problem = &batch->problem;
    size_t bytes = problem->region_bytes[REGION_SPINS];
    uint8_t *all_up = memset(allocate(packed_bytes(side), 1), 0xFF, packed_bytes(side));
    uint32_t *real = allocate(problem->chain_words, sizeof *real), *words = allocate(1, bytes);
    spins_from_packed(&problem->model.layout, problem->storage, all_up, real);
    batch->backend->read(batch->engine, REGION_SPINS, 0, words, bytes);
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] ^= (uint32_t)(scramble(noise + i) >> 32) & ~real[i % problem->chain_words];
    batch->backend->write(batch->engine, REGION_SPINS, 0, words, bytes);
    free(words);
    free(real);
    free(all_up);
}

/* Everything that a trial gives. Measurement 0 is of the start. */
struct outcome {
    size_t chains, measurements, distances, bytes;
    unsigned series;
    double *values; /* (series, chain, measurement) */
    int64_t *correlation;
    uint8_t *lattices;
};

static struct outcome outcome_create(const struct batch_spec *spec)
{
    struct outcome outcome = {.chains = spec->n_chains,
                              .measurements = spec->max_measurements,
                              .distances = (size_t)spec->side / 2 + 1,
                              .bytes = packed_bytes(spec->side)};
    outcome.values = allocate(SERIES_COUNT * outcome.chains * outcome.measurements, sizeof(double));
    outcome.correlation = allocate(outcome.chains * outcome.distances, sizeof(int64_t));
    outcome.lattices = allocate(outcome.chains, outcome.bytes);
    return outcome;
}

static void outcome_free(struct outcome *outcome)
{
    free(outcome->values);
    free(outcome->correlation);
    free(outcome->lattices);
}

static double *value_at(const struct outcome *outcome, int series, size_t chain, size_t k)
{
    return &outcome->values[((size_t)series * outcome->chains + chain) * outcome->measurements + k];
}

static void keep_measurements(struct outcome *outcome, struct measurements got, size_t first)
{
    for (int series = 0; series < SERIES_COUNT; series++) {
        outcome->series |= got.of[series] ? SERIES_BIT(series) : 0;
        for (size_t i = 0; got.of[series] && i < outcome->chains * got.count; i++)
            *value_at(outcome, series, i / got.count, first + i % got.count) =
                series_has_modes(series) ? got.of[series][i].real : (double)got.of[series][i].total;
    }
}

/* Runs in two stretches, the first of which is `cut` sweeps long. */
static struct outcome run_batch(const struct trial *trial, const struct batch_spec *spec, int cut)
{
    struct outcome outcome = outcome_create(spec);
    struct batch *batch = batch_create(spec);
    for (size_t c = 0; c < spec->n_chains && !trial->cold; c++)
        batch_start_hot(batch, c);
    uint64_t start = trial->first_sweep, every = (uint64_t)trial->measure_every;
    uint64_t ends[] = {0, (uint64_t)cut, (uint64_t)trial->sweeps};
    for (size_t part = 0, taken = 0; part < 2; part++) {
        if (trial->poison)
            poison_padding(batch, spec->side, part);
        size_t count = ends[part + 1] / every + 1 - taken;
        batch_begin(batch, (struct stretch){start + ends[part], start + ends[part + 1],
                                            start + taken * every, every, count});
        keep_measurements(&outcome, batch_finish(batch), taken);
        taken += count;
    }
    if (trial->patterns)
        batch_correlation(batch, outcome.correlation);
    struct snapshot *snapshot = snapshot_create(batch);
    snapshot_take(snapshot);
    for (size_t c = 0; c < spec->n_chains; c++)
        snapshot_spins(snapshot, c, outcome.lattices + c * outcome.bytes);
    snapshot_free(snapshot);
    batch_free(batch);
    return outcome;
}

static void measure_reference(const struct reference *reference, struct outcome *outcome, size_t k)
{
    for (int series = 0; series < SERIES_COUNT; series++)
        for (size_t c = 0; c < outcome->chains && is_measured(outcome->series, series); c++)
            *value_at(outcome, series, c, k) = reference_measure(reference, c, series);
}

static struct outcome run_reference(const struct trial *trial, const struct batch_spec *spec)
{
    struct outcome outcome = outcome_create(spec);
    outcome.series = spec->series | SERIES_BIT(SERIES_BOND_ENERGY) |
                     SERIES_BIT(SERIES_MAGNETIZATION) |
                     (trial->random_field != 0 ? SERIES_BIT(SERIES_FIELD_ALIGNMENT) : 0);
    struct reference reference = reference_create(spec, !trial->cold);
    reference.sweeps_done = trial->first_sweep;
    for (int done = 0; done <= trial->sweeps; done++) {
        if (done > 0)
            reference_sweep(&reference);
        if (done % trial->measure_every == 0)
            measure_reference(&reference, &outcome, (size_t)(done / trial->measure_every));
    }
    for (size_t c = 0; c < outcome.chains; c++) {
        for (size_t r = 0; r < outcome.distances && trial->patterns; r++)
            outcome.correlation[c * outcome.distances + r] =
                reference_correlation(&reference, c, (int)r);
        for (uint64_t site = 0; site < site_count(spec->side); site++)
            if (reference.chains[c].spins[site] > 0)
                outcome.lattices[c * outcome.bytes + site / 8] |= 0x80 >> site % 8;
    }
    reference_free(&reference);
    return outcome;
}

/* The back ends round cosines to 2^-24, so structure factors may be allowed a `tolerance`. */
static const char *first_difference(const struct outcome *a, const struct outcome *b, int side,
                                    double tolerance)
{
    static char text[200];
    size_t per_series = a->chains * a->measurements;
    for (size_t i = 0; i < SERIES_COUNT * per_series; i++) {
        int series = (int)(i / per_series);
        double allowed = series_has_modes(series) ? tolerance * (1 + fabs(b->values[i])) : 0;
        if (!(fabs(a->values[i] - b->values[i]) <= allowed)) {
            snprintf(text, sizeof text, "L = %d: series %d, chain %zu, measurement %zu: %g for %g",
                     side, series, i % per_series / a->measurements, i % a->measurements,
                     a->values[i], b->values[i]);
            return text;
        }
    }
    const char *what =
        a->series != b->series                                   ? "sets of series"
        : memcmp(a->lattices, b->lattices, a->chains * a->bytes) ? "lattices"
        : memcmp(a->correlation, b->correlation, a->chains * a->distances * sizeof(int64_t))
            ? "correlations"
            : NULL;
    if (!what)
        return NULL;
    snprintf(text, sizeof text, "L = %d: the %s differ", side, what);
    return text;
}

static bool swapped_nothing(const struct outcome *outcome)
{
    double swaps = 0;
    for (size_t c = 0; c < outcome->chains; c++)
        swaps += *value_at(outcome, SERIES_SWAPS, c, outcome->measurements - 1);
    return swaps == 0;
}

static const char *differs(struct trial trial, bool from_reference)
{
    trial = with_defaults(trial);
    struct batch_spec spec = spec_of(&trial);
    struct outcome got = run_batch(&trial, &spec, trial.sweeps / 2);
    spec.backend = BACKEND_CPU;
    spec.threads = 0;
    trial.poison = false;
    struct outcome expected =
        from_reference ? run_reference(&trial, &spec) : run_batch(&trial, &spec, 1);
    const char *difference =
        first_difference(&got, &expected, trial.side, from_reference ? 1e-6 : 0);
    if (!difference && trial.exchange_every > 0 && swapped_nothing(&got))
        difference = "a trial of tempering accepted no swap, and so showed nothing";
    outcome_free(&got);
    outcome_free(&expected);
    free((void *)spec.chains);
    return difference;
}

const char *differs_from_reference(struct trial trial)
{
    return differs(trial, true);
}

const char *differs_from_cpu(struct trial trial)
{
    return differs(trial, false);
}
