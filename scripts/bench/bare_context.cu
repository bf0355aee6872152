/* Creates a CUDA context and exits: the least that any program on the GPU can take. */
#include <stdio.h>

int main()
{
    cudaError_t status = cudaFree(nullptr);
    if (status == cudaSuccess)
        return 0;
    fprintf(stderr, "creating a context: %s\n", cudaGetErrorString(status));
    return 2;
}
