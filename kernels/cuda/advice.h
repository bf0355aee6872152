/* Why a GPU cannot be used, and what to do about it. Plain C, so that any build can test it. */
#ifndef ISING_GPU_ADVICE_H
#define ISING_GPU_ADVICE_H

#ifdef __cplusplus
extern "C" {
#endif

struct gpu_fault {
    const char *error;           /* as cudaGetErrorName gives it */
    int driver, toolkit;         /* CUDA versions, such as 12040 for 12.4; 0 without a driver */
    int capability;              /* such as 86 for 8.6; 0 if no GPU answered */
    const char *visible_devices; /* CUDA_VISIBLE_DEVICES, or NULL */
};

struct gpu_advice {
    char text[256];
};

struct gpu_advice gpu_advice_for(struct gpu_fault fault);

#ifdef __cplusplus
}
#endif

#endif
