#include "cuda/advice.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { OLDEST_GPU_OF_CUDA_13 = 75 };

__attribute__((format(printf, 1, 2))) static struct gpu_advice advise(const char *format, ...)
{
    struct gpu_advice advice;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(advice.text, sizeof advice.text, format, arguments);
    va_end(arguments);
    return advice;
}

static bool is(struct gpu_fault fault, const char *error)
{
    return strcmp(fault.error, error) == 0;
}

struct gpu_advice gpu_advice_for(struct gpu_fault fault)
{
    if (is(fault, "cudaErrorStubLibrary"))
        return advise("libcuda is the toolkit's stub, not the driver: take the folder `stubs` out "
                      "of LD_LIBRARY_PATH");
    if (fault.driver == 0)
        return advise("no NVIDIA driver is installed (a container needs `docker run --gpus all` or "
                      "`apptainer run --nv`)");
    if (is(fault, "cudaErrorInsufficientDriver") || is(fault, "cudaErrorCallRequiresNewerDriver"))
        return advise("the driver is for CUDA %d.%d and this build for %d.%d: update the driver, "
                      "or rebuild with a toolkit no newer than it (make NVCC=path)",
                      fault.driver / 1000, fault.driver % 1000 / 10, fault.toolkit / 1000,
                      fault.toolkit % 1000 / 10);
    if (is(fault, "cudaErrorSystemDriverMismatch") ||
        is(fault, "cudaErrorCompatNotSupportedOnDevice"))
        return advise("libcuda does not match the running driver: restart the machine if the "
                      "driver was updated, or take CUDA's folder `compat` off the library path");
    if (is(fault, "cudaErrorNoDevice") || is(fault, "cudaErrorInvalidDevice"))
        return fault.visible_devices
                   ? advise("CUDA_VISIBLE_DEVICES=\"%.100s\" shows no GPU: unset it, or give a "
                            "number from `nvidia-smi -L`",
                            fault.visible_devices)
                   : advise("the driver shows no GPU: a Slurm job must ask for one, with --gpus=1");
    if (is(fault, "cudaErrorDevicesUnavailable") || is(fault, "cudaErrorMemoryAllocation"))
        return advise("the GPU is taken, or memory is short: see `nvidia-smi`, pick another with "
                      "CUDA_VISIBLE_DEVICES, and lift any `ulimit -v`");
    if (fault.capability > 0 && is(fault, "cudaErrorNotSupported"))
        return advise("the GPU has no cooperative launch: use one of compute capability 6.0 or "
                      "more, with a recent driver");
    if (fault.capability > 0 && fault.capability < OLDEST_GPU_OF_CUDA_13 && fault.toolkit >= 13000)
        return advise("CUDA 13 has dropped this GPU: rebuild with CUDA 12 (make NVCC=path)");
    if (is(fault, "cudaErrorNoKernelImageForDevice") ||
        is(fault, "cudaErrorInvalidDeviceFunction") ||
        is(fault, "cudaErrorUnsupportedPtxVersion") || is(fault, "cudaErrorJitCompilerNotFound") ||
        is(fault, "cudaErrorJitCompilationDisabled"))
        return advise("this build has no machine code for the GPU, and the driver cannot make it: "
                      "rebuild with `make CUDA_ARCH=%d`",
                      fault.capability);
    return advise("CUDA reports %s: see whether `nvidia-smi` works, and tell the machine's "
                  "administrator",
                  fault.error);
}
