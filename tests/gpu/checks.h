/* The part of check_gpu.c that has to be CUDA. */
#ifndef ISING_TESTS_GPU_CHECKS_H
#define ISING_TESTS_GPU_CHECKS_H

#ifdef __cplusplus
extern "C" {
#endif

/* Counted as they pass from the back end to the CUDA runtime. */
extern struct launches {
    int all, on_other_blocks;
} main_launches;

int draws_unlike_curand(void);

#ifdef __cplusplus
}
#endif

#endif
