/* ising audit [L...] */
#include "audit/audit.h"
#include "backend.h"
#include "cli/cli.h"
#include "number.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_LARGEST_SIDE = 512 };

struct sizes {
    int side[ISING_MAX_L]; /* rising */
    int count;
};

static void read_sizes(int argc, char **argv, struct sizes *sizes)
{
    bool wanted[ISING_MAX_L + 1] = {false};
    for (int i = 1; i < argc; i++)
        wanted[option_whole("audit: L", argv[i], ISING_MIN_L, ISING_MAX_L)] = true;
    for (int side = ISING_MIN_L; side <= ISING_MAX_L; side++)
        if (argc > 1 ? wanted[side] : side <= DEFAULT_LARGEST_SIDE)
            sizes->side[sizes->count++] = side;
}

static bool audit_gpu(int side, char *verdict)
{
    return audit_device(cuda_operations()->probe, side, verdict);
}

/* The verdict is that of the smallest faulty size, however many threads there are. */
static bool audit_sizes(const struct sizes *sizes, bool (*audit)(int, char *), bool parallel,
                        char *verdict)
{
    _Atomic int first_faulty = sizes->count;
    bool show_progress = sizes->count > 1 && isatty(STDERR_FILENO);
#pragma omp parallel for schedule(dynamic) if (parallel)
    for (int i = 0; i < sizes->count; i++) {
        char found[ISING_ERROR_SIZE];
        if (i > first_faulty)
            continue;
        if (show_progress)
            fprintf(stderr, "\rL = %d\033[K", sizes->side[i]);
        if (audit(sizes->side[i], found))
            continue;
#pragma omp critical
        if (i < first_faulty) {
            first_faulty = i;
            memcpy(verdict, found, sizeof found);
        }
    }
    if (show_progress)
        fputs("\r\033[K", stderr);
    return first_faulty == sizes->count;
}

static void print_sizes(const struct sizes *sizes)
{
    int first = sizes->side[0], last = sizes->side[sizes->count - 1];
    if (sizes->count > 2 && last - first + 1 == sizes->count)
        printf("ok  every L from %d to %d", first, last);
    else
        for (int i = 0; i < sizes->count; i++)
            printf("%s%d", i == 0 ? "ok  L = " : ", ", sizes->side[i]);
    puts(": tids, addresses, masks, colours and launch shapes");
}

static bool audit_all(const struct sizes *sizes, char *verdict)
{
    if (!audit_sizes(sizes, audit_size, true, verdict))
        return false;
    print_sizes(sizes);
    if (!audit_limits(verdict))
        return false;
    printf("ok  random streams, and no overflow up to L = %d, %d chains and sweep 2^%d\n",
           ISING_MAX_L, ISING_MAX_CHAINS, __builtin_ctzll(ISING_MAX_SWEEPS));
    struct ising_hardware gpu;
    if (!ising_hardware(ISING_CUDA, &gpu, verdict)) {
        printf("--  real GPU threads were not checked: %s\n", verdict);
        return true;
    }
    if (!audit_sizes(sizes, audit_gpu, false, verdict))
        return false;
    printf("ok  real GPU threads, in blocks of 32 x 4 x 4 on %s\n", gpu.name);
    return true;
}

int command_audit(int argc, char **argv)
{
    struct sizes sizes = {.count = 0};
    read_sizes(argc, argv, &sizes);
    char verdict[ISING_ERROR_SIZE];
    if (audit_all(&sizes, verdict))
        return EXIT_DONE;
    printf("FAULT  %s\n", verdict);
    return EXIT_DIFFERENT;
}
