#include "unit.h"

#include "cuda/advice.h"

#include <string.h>

static void each_fault_names_its_cure(void **state)
{
    (void)state;
    static const struct {
        struct gpu_fault fault;
        const char *cure;
    } cases[] = {
        {{"cudaErrorInsufficientDriver", 0, 13000, 0, NULL}, "no NVIDIA driver"},
        {{"cudaErrorStubLibrary", 0, 13000, 0, NULL}, "`stubs` out of LD_LIBRARY_PATH"},
        {{"cudaErrorInsufficientDriver", 12040, 13000, 0, NULL},
         "CUDA 12.4 and this build for 13.0: update the driver"},
        {{"cudaErrorSystemDriverMismatch", 13000, 13000, 0, NULL}, "restart"},
        {{"cudaErrorNoDevice", 13000, 13000, 0, NULL}, "--gpus=1"},
        {{"cudaErrorNoDevice", 13000, 13000, 0, "7"}, "CUDA_VISIBLE_DEVICES=\"7\" shows no GPU"},
        {{"cudaErrorDevicesUnavailable", 13000, 13000, 70, NULL}, "pick another"},
        {{"cudaErrorUnsupportedPtxVersion", 12020, 12080, 89, NULL}, "`make CUDA_ARCH=89`"},
        {{"cudaErrorNoKernelImageForDevice", 13000, 12080, 70, NULL}, "`make CUDA_ARCH=70`"},
        {{"cudaErrorNoKernelImageForDevice", 13000, 13000, 70, NULL}, "rebuild with CUDA 12"},
        {{"cudaErrorNoKernelImageForDevice", 13000, 13000, 75, NULL}, "`make CUDA_ARCH=75`"},
        {{"cudaErrorNotSupported", 12080, 12080, 52, NULL}, "6.0 or more"},
        {{"cudaErrorUnknown", 13000, 13000, 0, NULL}, "cudaErrorUnknown: see whether"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct gpu_advice advice = gpu_advice_for(cases[i].fault);
        if (!strstr(advice.text, cases[i].cure))
            fail_msg("\"%s\" lacks \"%s\"", advice.text, cases[i].cure);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_fault_names_its_cure)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
