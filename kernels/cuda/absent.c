/* Stands in for the CUDA back end in a build without nvcc. */
#include "backend.h"

static const char *unusable(void)
{
    return "this build has no CUDA support (for that, run make where it finds nvcc)";
}

const struct backend_operations *cuda_operations(void)
{
    static const struct backend_operations operations = {.unusable = unusable};
    return &operations;
}
