#include "unit.h"

#include "config/plan.h"
#include "config/shares.h"
#include "configs.h"
#include "system/hash.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

static struct job first_job(const char *sets)
{
    struct config *config = must_config(PLAIN_CONFIG, sets);
    return plan_job(config, config->sizes, WHOLE_RUN);
}

static void free_job(struct job job)
{
    config_free((struct config *)job.config);
}

static uint64_t key_of(const char *sets, size_t chain, uint8_t first_spins)
{
    struct job job = first_job(sets);
    uint8_t start[32 * 32 * 32 / 8] = {first_spins};
    uint64_t key = job_chain_key(&job, chain, first_spins ? start : NULL);
    free_job(job);
    return key;
}

static void a_key_follows_the_chain_and_not_its_place(void **state)
{
    (void)state;
    uint64_t alone = key_of("", 0, 0);
    assert_int_equal(alone, key_of("model.T=3 4|model.h=1 0|run.replicas=2", 6, 0));
    assert_int_equal(alone, key_of("model.beta=0.25|run.sweeps=50|run.backend=cpu", 0, 0));
}

static void every_part_of_an_identity_changes_the_key(void **state)
{
    (void)state;
    uint64_t found[] = {
        key_of("", 0, 0),
        key_of("run.seed=8", 0, 0),
        key_of("run.replicas=2", 1, 0),
        key_of("lattice.L=33", 0, 0),
        key_of("model.T=4.000000000001", 0, 0),
        key_of("model.h=0.5", 0, 0),
        key_of("run.update=heatbath", 0, 0),
        key_of("lattice.start=hot", 0, 0),
        key_of("lattice.start=a.h5", 0, 1),
        key_of("lattice.start=a.h5", 0, 2),
        key_of("model.random_field=0.5", 0, 0),
        key_of("model.negative_bonds=0.5", 0, 0),
        key_of("model.negative_bonds=0.5|model.disorder_seed=8", 0, 0),
        key_of("model.negative_bonds=0.5|model.samples=2", 1, 0),
        key_of("model.negative_bonds=0.5|run.replicas=2", 1, 0),
    };
    for (size_t i = 0; i < COUNT(found); i++)
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(found[i], found[j]);
}

static void a_group_is_a_ring_of_ladders(void **state)
{
    (void)state;
    struct job job = first_job("model.T=2 3 1|model.negative_bonds=0.5|model.samples=3|"
                               "run.replicas=4|run.exchange_every=5");
    struct ising_spec spec = job_spec(&job, NULL, 0);
    assert_true(job.group_chains == 12 && spec.rungs == 3 && spec.replicas == 4);
    for (size_t i = 0; i < job.n_chains; i++) {
        struct ising_chain chain = job_chain(&job, i);
        assert_true(chain.T == ((double[]){2, 3, 1})[i % 3]);
        assert_true(chain.replica == i / 3 % 4 && chain.sample == i / 12);
    }
    free_job(job);
}

static void each_value_of_a_list_gives_the_chains_that_it_gives_alone(void **state)
{
    (void)state;
    static const char *const others[] = {"lattice.L=8|model.T=2 3|model.h=0 0.5|run.replicas=2",
                                         "model.T=2 3|model.h=0.5|run.exchange_every=5"};
    static const char *const fields[] = {"1", "0", "2"}, *const bonds[] = {"0", "0.5"};
    for (size_t i = 0; i < COUNT(others); i++) {
        char *sets =
            text_format("%s|model.random_field=1 0 2|model.negative_bonds=0 0.5", others[i]);
        struct job all = first_job(sets);
        struct ising_spec spec = job_spec(&all, NULL, 0);
        size_t next = 0;
        for (size_t value = 0; value < COUNT(fields) * COUNT(bonds); value++) {
            free(sets);
            sets = text_format("%s|model.random_field=%s|model.negative_bonds=%s", others[i],
                               fields[value % COUNT(fields)], bonds[value / COUNT(fields)]);
            struct job alone = first_job(sets);
            for (size_t c = 0; c < alone.n_chains; c++, next++) {
                struct ising_chain chain = job_chain(&all, next);
                assert_int_equal(job_chain_key(&all, next, NULL), job_chain_key(&alone, c, NULL));
                assert_int_equal(chain_start(&spec, &chain), alone.config->start);
                assert_int_equal(ising_flip_interval(&spec, &chain),
                                 job_flip_interval(&alone, job_chain(&alone, c)));
            }
            free_job(alone);
        }
        assert_int_equal(next, all.n_chains);
        free_job(all);
        free(sets);
    }
}

static void assert_schedule(const struct schedule *schedule, const uint64_t *sweeps, size_t count)
{
    assert_int_equal(schedule->count, count);
    for (size_t k = 0; k < count; k++) {
        assert_int_equal(schedule_sweep(schedule, k), sweeps[k]);
        assert_int_equal(schedule_count_through(schedule, sweeps[k]), k + 1);
        if (sweeps[k])
            assert_int_equal(schedule_count_through(schedule, sweeps[k] - 1), k);
    }
}

static void schedules_count_from_the_start_of_thermalisation(void **state)
{
    (void)state;
    struct job job = first_job("run.sweeps=35|output.snapshot_every=35");
    assert_schedule(&job.measurements, (uint64_t[]){110, 120, 130}, 3);
    assert_schedule(&job.snapshots, (uint64_t[]){135}, 1);
    free_job(job);

    job = first_job("run.thermalize=0|run.log_times=5|run.sweeps=100|output.snapshot_every=5");
    assert_schedule(&job.measurements, (uint64_t[]){0, 1, 2, 3, 4, 6, 10, 16, 25, 40, 63, 100}, 12);
    assert_schedule(&job.snapshots, (uint64_t[]){0, 6, 63}, 3);
    free_job(job);
}

/* The guarantee of the longest-first rule: no shard could pass a group to the lightest and gain. */
static void assert_balanced(const struct pile *piles, size_t n_piles, uint32_t n_shards)
{
    work load[16] = {0}, cheapest[16] = {0}, lightest = ~(work)0;
    for (size_t p = 0; p < n_piles; p++) {
        size_t next = 0;
        for (uint32_t k = 0; k < n_shards; k++) {
            struct pile scratch[8];
            memcpy(scratch, piles, n_piles * sizeof *piles);
            struct share share =
                share_of(scratch, n_piles, piles[p].side, (struct shard){k, n_shards});
            assert_int_equal(share.first, next);
            next += share.count;
            load[k] += share.count * piles[p].each;
            if (share.count && (!cheapest[k] || piles[p].each < cheapest[k]))
                cheapest[k] = piles[p].each;
        }
        assert_int_equal(next, piles[p].groups);
    }
    for (uint32_t k = 0; k < n_shards; k++)
        lightest = load[k] < lightest ? load[k] : lightest;
    for (uint32_t k = 0; k < n_shards; k++)
        assert_true(load[k] - cheapest[k] <= lightest);
}

static void shards_divide_any_work_whole_and_evenly(void **state)
{
    (void)state;
    for (uint64_t trial = 0; trial < 2000; trial++) {
        struct pile piles[8];
        size_t n_piles = 1 + trial % 5;
        for (size_t p = 0; p < n_piles; p++) {
            uint64_t bits = hash_word(trial, p);
            piles[p] =
                (struct pile){(int)p + 4, 1 + bits % 40, 1 + (bits >> 8) % (2U << trial % 13)};
        }
        assert_balanced(piles, n_piles, 1 + (uint32_t)(hash_word(trial, 99) % 16));
    }
}

static void a_large_chain_gets_a_shard_to_itself_whatever_the_sweeps(void **state)
{
    (void)state;
    struct config *config =
        must_config(PLAIN_CONFIG, "lattice.L=16 32|L=16.replicas=8|L=16.sweeps=1e6");
    for (uint32_t k = 0; k < 2; k++) {
        struct shard shard = {k, 2};
        assert_int_equal(plan_job(config, config_size(config, 32), shard).n_chains, k ? 0 : 1);
        assert_int_equal(plan_job(config, config_size(config, 16), shard).n_chains, k ? 8 : 0);
    }
    config_free(config);
}

static void outputs_are_named_after_what_makes_them_differ(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"run.sweeps=50|run.threads=2|run.backend=cpu|run.time_limit=9", "data/c.h5"},
        {"model.T=4.5", "data/c_T4.5.h5"},
        {"run.seed=3|MODEL.t = \"4.0\"", "data/c_T4.0_seed3.h5"},
        {"model.h=-1:1:3, 2", "data/c_h-1..1..3_2.h5"},
        {"model.negative_bonds=0:0.5:6|model.random_field=1 2",
         "data/c_random_field1_2_negative_bonds0..0.5..6.h5"},
        {"lattice.L=64|model.T=2", "data/c_T2_L64.h5"},
        {"lattice.L=64 8|model.T=2", "data/c_T2_L64.h5"},
        {"output.file=a.b/T4.5|lattice.L=64 8|model.T=2", "a.b/T4.5_L64"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct job job = first_job(cases[i][0]);
        char *path = job_output_path(&job);
        assert_string_equal(path, cases[i][1]);
        free(path);
        free_job(job);
    }
    struct job job = first_job("lattice.L=64 8");
    struct shard shard = {0};
    assert_true(job_is_shard_path(&job, "data/c_L64_shard3of12.h5", &shard));
    assert_true(shard.index == 3 && shard.count == 12);
    assert_false(job_is_shard_path(&job, "data/c_L8_shard3of12.h5", &shard));
    assert_false(job_is_shard_path(&job, "data/c_L64_shard3of12.h5.old", &shard));
    free_job(job);
}

static void differences_name_the_keys_that_change_data(void **state)
{
    (void)state;
    static const struct {
        const char *sets;
        unsigned overlook;
        const char *expected;
    } cases[] = {
        {"run.backend=cpu|run.threads=3|run.time_limit=5|output.checkpoint_seconds=1", 0, ""},
        {"model.beta=0.25|lattice.L=32 64|lattice.start=cold|output.file=b", 0, ""},
        {"run.sweeps=2000", OVERLOOK_SWEEPS, ""},
        {"run.sweeps=2000", 0, "run.sweeps (1000 against 2000)"},
        {"run.sweeps=999|run.seed=8", OVERLOOK_SWEEPS, "run.seed (7 against 8)"},
        {"model.T=4.5|run.seed=8", 0, "model.T (4 against 4.5), run.seed (7 against 8)"},
        {"model.h=0:1:20", 0, "model.h (0 against 20 values), run.flip_every (0 against auto)"},
        {"model.negative_bonds=0 0.5", 0,
         "lattice.start (cold against auto), model.negative_bonds (0 against 0 0.5), "
         "model.disorder_seed (none against 7)"},
        {"lattice.start=auto|run.flip_every=auto", 0, ""},
        {"model.beta=0.5", 0, "model.beta (0.25 against 0.5)"},
        {"L=32.replicas=2", 0, "run.replicas (1 against 2)"},
        {"run.observables=xi", 0, "run.observables (none against xi)"},
    };
    struct job stored = first_job("");
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct job job = first_job(cases[i].sets);
        char *differences = job_differences(&stored, &job, cases[i].overlook);
        assert_string_equal(differences ? differences : "", cases[i].expected);
        free(differences);
        free_job(job);
    }
    free_job(stored);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_follows_the_chain_and_not_its_place),
        cmocka_unit_test(every_part_of_an_identity_changes_the_key),
        cmocka_unit_test(a_group_is_a_ring_of_ladders),
        cmocka_unit_test(each_value_of_a_list_gives_the_chains_that_it_gives_alone),
        cmocka_unit_test(schedules_count_from_the_start_of_thermalisation),
        cmocka_unit_test(shards_divide_any_work_whole_and_evenly),
        cmocka_unit_test(a_large_chain_gets_a_shard_to_itself_whatever_the_sweeps),
        cmocka_unit_test(outputs_are_named_after_what_makes_them_differ),
        cmocka_unit_test(differences_name_the_keys_that_change_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
