/* ising audit [L...] */
#include "audit/audit.h"
#include "backend.h"
#include "commands.h"
#include "fail.h"
#include "number.h"

#include <stdio.h>
#include <unistd.h>

enum { DEFAULT_LARGEST_SIDE = 512 };

struct sizes {
    int side[MAX_SIDE]; /* rising */
    int count;
};

static void read_sizes(int argc, char **argv, struct sizes *sizes)
{
    bool wanted[MAX_SIDE + 1] = {false};
    for (int i = 1; i < argc; i++)
        wanted[number_option_whole("audit: L", argv[i], MIN_SIDE, MAX_SIDE)] = true;
    for (int side = MIN_SIDE; side <= MAX_SIDE; side++)
        if (argc > 1 ? wanted[side] : side <= DEFAULT_LARGEST_SIDE)
            sizes->side[sizes->count++] = side;
}

static bool audit_gpu(int side, struct verdict *verdict)
{
    return audit_device(cuda_operations()->probe, side, verdict);
}

/* The verdict is that of the smallest faulty size, however many threads there are. */
static bool audit_sizes(const struct sizes *sizes, bool (*audit)(int, struct verdict *),
                        bool parallel, struct verdict *verdict)
{
    _Atomic int first_faulty = sizes->count;
    bool show_progress = sizes->count > 1 && isatty(STDERR_FILENO);
#pragma omp parallel for schedule(dynamic) if (parallel)
    for (int i = 0; i < sizes->count; i++) {
        struct verdict found;
        if (i > first_faulty)
            continue;
        if (show_progress)
            fprintf(stderr, "\rL = %d\033[K", sizes->side[i]);
        if (audit(sizes->side[i], &found))
            continue;
#pragma omp critical
        if (i < first_faulty) {
            first_faulty = i;
            *verdict = found;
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

static bool audit_all(const struct sizes *sizes, struct verdict *verdict)
{
    if (!audit_sizes(sizes, audit_size, true, verdict))
        return false;
    print_sizes(sizes);
    if (!audit_limits(verdict))
        return false;
    printf("ok  random streams, and no overflow up to L = %d, %d chains and sweep 2^%d\n", MAX_SIDE,
           MAX_BATCH_CHAINS, __builtin_ctzll(MAX_SWEEPS));
    const char *unusable = backend_unusable(BACKEND_CUDA);
    if (unusable) {
        printf("--  real GPU threads were not checked: %s\n", unusable);
        return true;
    }
    if (!audit_sizes(sizes, audit_gpu, false, verdict))
        return false;
    printf("ok  real GPU threads, in blocks of 32 x 4 x 4 on %s\n", backend_hardware(BACKEND_CUDA));
    return true;
}

int command_audit(int argc, char **argv)
{
    struct sizes sizes = {.count = 0};
    read_sizes(argc, argv, &sizes);
    struct verdict verdict;
    if (audit_all(&sizes, &verdict))
        return EXIT_DONE;
    printf("FAULT  %s\n", verdict.fault);
    return EXIT_DIFFERENT;
}
