/* Swendsen-Wang steps on the CPU: their labels, their bonds' probabilities, and their bits. */
#include "unit.h"

#include <math.h>
#include <stdlib.h>

#include "moves/table.h"
#include "reference/labels.h"
#include "reference/trial.h"
#include "system/packed.h"

static void expect_equal(const char *difference)
{
    if (difference)
        fail_msg("%s", difference);
}

static void labels_equal_those_of_a_flood_fill(void **state)
{
    (void)state;
    const int sides[] = {4, 5, 16, 17, 32, 33, 50};
    for (size_t i = 0; i < sizeof sides / sizeof sides[0]; i++)
        expect_equal(labels_differ(ISING_CPU, 1, sides[i]));
    expect_equal(labels_differ(ISING_CPU, 3, 65));
}

static void steps_match_the_reference_in_every_instruction_set(void **state)
{
    (void)state;
    const char *sets[] = {"", "portable"};
    for (size_t i = 0; i < sizeof sets / sizeof sets[0]; i++) {
        setenv("ISING_SIMD", sets[i], 1);
        for (const struct trial *each = cluster_trials; each->side; each++) {
            struct trial trial = *each;
            trial.backend = ISING_CPU;
            trial.threads = 1 + 2 * (int)i;
            trial.poison = true;
            expect_equal(differs_from_reference(trial));
        }
    }
    unsetenv("ISING_SIMD");
}

/* Counts of bonds that could be active, and of those that are. */
struct trials {
    double possible, active;
};

static void count(struct trials *trials, bool is_possible, uint32_t active)
{
    assert_true(is_possible || !active);
    trials->possible += is_possible;
    trials->active += active;
}

enum { SIDE = 21, SITES = SIDE * SIDE * SIDE, ALONG_FIELD = AXES, COINS = ALONG_FIELD + 2, KINDS };

/* Bonds along each axis, within the lattice and across its wrap; to the ghost, for each sign of
 * h_i. */
static void count_site(const struct cluster_memory *memory, const struct ising_chain *chain,
                       const int8_t *spins, uint8_t disorder[4][SITES / 8 + 1], int site,
                       struct trials trials[2][KINDS])
{
    const int at[AXES] = {site % SIDE, site / SIDE % SIDE, site / SIDE / SIDE};
    const uint32_t line = line_index(memory->layout, (struct line){0, at[Y], at[Z]});
    for (int axis = 0, step = 1; axis < AXES; axis++, step *= SIDE) {
        int back = site + (at[axis] == 0 ? SIDE - 1 : -1) * step;
        count(&trials[at[axis] == 0][axis],
              packed_sign(disorder[ISING_BONDS_X + axis], back) * spins[back] == spins[site],
              memory->bonds[line].back[axis] >> at[X] & 1);
    }
    int sign = packed_sign(disorder[ISING_FIELD_SIGNS], site);
    count(&trials[site % 2][ALONG_FIELD + (sign < 0)],
          spins[site] * (chain->h + sign * chain->random_field) > 0,
          memory->marks[line].sites >> at[X] & 1);
    count(&trials[site % 2][COINS], true, memory->bonds[line].coins >> at[X] & 1);
}

/* 12 frequencies, each within 4 sigmas; and no broken bond is ever active. */
static void each_bond_is_active_with_its_probability(void **state)
{
    (void)state;
    const struct ising_chain chain = {.T = 3, .h = 0.2, .random_field = 0.7, .negative_bonds = 0.3};
    const struct ising_spec spec = {
        {.L = SIDE}, 1, &chain, .cluster_every = 1, .backend = ISING_CPU};
    char error[ISING_ERROR_SIZE];
    struct ising_batch *batch = ising_create(&spec, error);
    assert_non_null(batch);
    int8_t spins[SITES];
    uint8_t disorder[4][SITES / 8 + 1];
    assert_true(ising_get_spins(batch, 0, spins));
    for (int which = 0; which < 4; which++)
        ising_draw_disorder(&spec.system, &chain, which, disorder[which]);
    const struct cluster_plan *plan = &batch->problem.clusters;
    char *copy = malloc(plan->bytes);
    const struct cluster_memory memory =
        cluster_memory_at(&batch->problem.model.layout, plan, NULL, copy);
    struct trials trials[2][KINDS] = {0};
    for (uint64_t round = 1; round <= 1000; round++) {
        batch->backend->draw_bonds(batch->engine, round, 0, 1);
        batch->backend->read(batch->engine, REGION_CLUSTERS, 0, copy, plan->bytes);
        for (int site = 0; site < SITES; site++)
            count_site(&memory, &chain, spins, disorder, site, trials);
    }
    const double couplings[COINS] = {1, 1, 1, 0.9, 0.5};
    for (int i = 0; i < 2 * KINDS; i++) {
        const struct trials *these = &trials[i / KINDS][i % KINDS];
        double p = i % KINDS == COINS ? 0.5 : 1 - exp(-2 * couplings[i % KINDS] / chain.T);
        assert_true(these->possible > 1e5);
        assert_true(fabs(these->active - p * these->possible) <
                    4 * sqrt(these->possible * p * (1 - p)));
    }
    free(copy);
    ising_destroy(batch);
}

/* A spin's mean, given its neighbours, is tanh(beta F). The program follows each step by a sweep,
 * which would mend much of a wrong step; here there are steps alone. Sites of one parity are then
 * independent, so the variance of the sum is known. The tolerance is 4 sigmas. */
static void steps_alone_leave_each_spin_following_its_local_field(void **state)
{
    (void)state;
    enum { L = 18, CHAINS = 200, N = L * L * L };
    struct ising_chain chains[CHAINS];
    for (uint32_t c = 0; c < CHAINS; c++)
        chains[c] = (struct ising_chain){
            .T = 5, .h = 0.3, .random_field = 0.8, .negative_bonds = 0.2, .sample = c};
    const struct ising_spec spec = {
        {.L = L}, CHAINS, chains, .cluster_every = 1, .backend = ISING_CPU};
    char error[ISING_ERROR_SIZE];
    struct ising_batch *batch = ising_create(&spec, error);
    assert_non_null(batch);
    for (uint64_t round = 1; round <= 60; round++)
        moves[MOVE_CLUSTER].apply(batch, round, (struct slot){0});
    double excess = 0, variance = 0;
    for (size_t c = 0; c < CHAINS; c++) {
        int8_t spins[N];
        uint8_t disorder[4][N / 8];
        assert_true(ising_get_spins(batch, c, spins));
        for (int which = 0; which < 4; which++)
            ising_draw_disorder(&spec.system, &chains[c], which, disorder[which]);
        for (int site = 0; site < N; site++) {
            double field = chains[c].h +
                           chains[c].random_field * packed_sign(disorder[ISING_FIELD_SIGNS], site);
            for (int axis = 0, step = 1; axis < AXES; axis++, step *= L) {
                const int at = site / step % L, next = site + ((at + 1) % L - at) * step,
                          back = site + ((at + L - 1) % L - at) * step;
                const uint8_t *bonds = disorder[ISING_BONDS_X + axis];
                field +=
                    packed_sign(bonds, site) * spins[next] + packed_sign(bonds, back) * spins[back];
            }
            const double mean = tanh(field / chains[c].T),
                         weight = (site + site / L + site / L / L) % 2 * field;
            excess += weight * (spins[site] - mean);
            variance += weight * weight * (1 - mean * mean);
        }
    }
    assert_true(fabs(excess) < 4 * sqrt(variance));
    ising_destroy(batch);
}

static void a_step_takes_at_most_five_bytes_a_site(void **state)
{
    (void)state;
    struct ising_chain chains[8] = {0};
    for (int side = ISING_MIN_L; side <= ISING_MAX_L; side++) {
        struct ising_spec spec = {{.L = side}, side < 40 ? 8 : 1, chains,
                                  .rungs = 1,  .replicas = 1,     .backend = ISING_CPU};
        uint64_t without = ising_bytes(&spec).host;
        spec.cluster_every = 10;
        assert_in_range(ising_bytes(&spec).host - without, site_count(side),
                        5 * spec.n_chains * site_count(side));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_equal_those_of_a_flood_fill),
        cmocka_unit_test(steps_match_the_reference_in_every_instruction_set),
        cmocka_unit_test(each_bond_is_active_with_its_probability),
        cmocka_unit_test(steps_alone_leave_each_spin_following_its_local_field),
        cmocka_unit_test(a_step_takes_at_most_five_bytes_a_site),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
