/* Stands in for the CUDA back end in a build without nvcc. */
#include "backend.h"

static bool hardware(struct ising_hardware *found, char *error)
{
    (void)found;
    return refuse(error, "this build has no CUDA support");
}

const struct backend_operations *cuda_operations(void)
{
    static const struct backend_operations operations = {.hardware = hardware};
    return &operations;
}
