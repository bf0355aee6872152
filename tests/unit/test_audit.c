/* The parts of the audit that no change to a header reaches: keys, the GPU's report, and the
 * checked build. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "audit/audit.h"
#include "audit/probe.h"
#include "cpu/vector_pass.h"
#include "fail.h"

static void expect_text(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" does not say \"%s\"", text, part);
}

struct outcome {
    int status;
    char message[512];
};

/* For work that may abort. */
static struct outcome outcome_of(void (*work)(void))
{
    int ends[2], status = 0;
    assert_int_equal(pipe(ends), 0);
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        work();
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    assert_int_equal(waitpid(child, &status, 0), child);
    struct outcome outcome = {WIFEXITED(status) ? WEXITSTATUS(status) : -1, ""};
    assert_true(read(ends[0], outcome.message, sizeof outcome.message - 1) >= 0);
    close(ends[0]);
    return outcome;
}

static void a_repeated_key_is_found_in_a_large_batch(void **state)
{
    (void)state;
    enum { CHAINS = 100000 };
    struct ising_chain *chains = allocate(CHAINS, sizeof *chains);
    for (uint64_t c = 0; c < CHAINS; c++)
        chains[c].key = c * c << 20;
    char verdict[ISING_ERROR_SIZE];
    assert_true(audit_before_run(8, chains, CHAINS, verdict));
    chains[CHAINS - 1].key = chains[17].key;
    assert_false(audit_before_run(8, chains, CHAINS, verdict));
    expect_text(verdict, "chains 17 and 99999 of the batch have the same key");
    free(chains);
}

static void a_batch_makes_the_check_before_it_runs(void **state)
{
    (void)state;
    struct ising_chain twins[] = {{.T = 5}, {.T = 5}};
    char error[ISING_ERROR_SIZE];
    assert_null(
        ising_create(&(struct ising_spec){{.L = 8}, 2, twins, .backend = ISING_CPU}, error));
    expect_text(error, "same key");
}

/* The word of one report that the pretended GPU gets wrong, and the bits that it flips. */
static struct {
    size_t offset;
    uint32_t bits;
} slip;

static void pretended_gpu(const struct probe *probe, struct thread_report *reports)
{
    for (uint32_t warp = 0; warp < probe_warps(probe); warp++) {
        uint32_t steps = warp_reports(probe, warp) ? probe->shape.pencil_cells * WARP_THREADS : 0;
        for (uint32_t i = 0; i < steps; i++) {
            uint32_t lane = i % WARP_THREADS, step = i / WARP_THREADS;
            struct thread_report seen = report_of(probe, warp, lane, step);
            memcpy(seen.block, (uint32_t[]){BLOCK_X, BLOCK_Y, BLOCK_Z}, sizeof seen.block);
            reports[report_index(probe, warp, lane, step)] = seen;
        }
    }
    *(uint32_t *)((char *)&reports[probe_reports(probe) - 1] + slip.offset) ^= slip.bits;
}

static void each_slip_of_a_gpu_is_named(void **state)
{
    (void)state;
    const struct {
        size_t offset;
        const char *name;
    } slips[] = {
        {offsetof(struct thread_report, block[X]), "reports nothing"},
        {offsetof(struct thread_report, block[Z]), "32 x 4 x 4"},
        {offsetof(struct thread_report, tid), "another tid"},
        {offsetof(struct thread_report, addresses), "other addresses"},
        {offsetof(struct thread_report, masks), "other masks"},
        {offsetof(struct thread_report, neighbours), "other neighbours"},
        {offsetof(struct thread_report, draws), "other random numbers"},
    };
    char verdict[ISING_ERROR_SIZE];
    for (int side = 4; side < 150; side += 29)
        assert_true(audit_device(pretended_gpu, side, verdict));
    slip.bits = BLOCK_X;
    for (size_t i = 0; i < sizeof slips / sizeof slips[0]; i++) {
        slip.offset = slips[i].offset;
        assert_false(audit_device(pretended_gpu, 65, verdict));
        expect_text(verdict, slips[i].name);
    }
}

/* Has the CPU's kernel take cells past the end of their array. The allocation has room to spare, so
 * it reads the neighbouring array, and no memory checker objects. */
static void overrun_an_array(void)
{
    struct problem problem = {.model.layout = layout_of_cube(32)};
    problem.storage = storage_by_layer(&problem.model.layout);
    struct cell_range range = {
        .problem = &problem,
        .spins = allocate(3 * (size_t)problem.storage.array_words, sizeof(uint32_t)),
        .first = problem.storage.layer_step,
        .end = problem.storage.layer_step + MAX_LANES,
    };
    struct tally_sum sum = {0};
    vector_pass_portable.tally(&range, false, &sum);
    free(range.spins);
}

static void only_a_checked_build_catches_an_overrun_into_the_next_array(void **state)
{
    (void)state;
    struct outcome outcome = outcome_of(overrun_an_array);
    assert_int_equal(outcome.status, CHECKED_BUILD ? -1 : EXIT_SUCCESS);
    if (CHECKED_BUILD)
        expect_text(outcome.message, "out of bounds");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repeated_key_is_found_in_a_large_batch),
        cmocka_unit_test(a_batch_makes_the_check_before_it_runs),
        cmocka_unit_test(each_slip_of_a_gpu_is_named),
        cmocka_unit_test(only_a_checked_build_catches_an_overrun_into_the_next_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
