/* Launching a kernel with at most one attribute. */
#ifndef ISING_CUDA_LAUNCH_CUH
#define ISING_CUDA_LAUNCH_CUH

#include <cuda_runtime.h>

template <class Job> struct launch {
    void (*kernel)(Job);
    dim3 grid, block;
    cudaLaunchAttribute attribute;

    cudaLaunchConfig_t config()
    {
        return {grid, block, 0, nullptr, &attribute, attribute.id != cudaLaunchAttributeIgnore};
    }

    /* On Hopper it may then start before the last kernel is over, and must itself wait for that. */
    launch &early(bool hopper)
    {
        if (hopper) {
            attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
            attribute.val.programmaticStreamSerializationAllowed = 1;
        }
        return *this;
    }

    void run(const Job &job)
    {
        cudaLaunchConfig_t settings = config();
        cudaLaunchKernelEx(&settings, kernel, job);
    }
};

#endif
