/* cc magnetization.c $(pkg-config --cflags --libs ising) && ./a.out */
#include <ising.h>
#include <math.h>
#include <stdio.h>

int main(void)
{
    struct ising_chain chains[] = {{.T = 4.0}, {.T = 5.0}};
    struct ising_spec spec = {.system.L = 32, .n_chains = 2, .chains = chains, .seed = 1};
    char error[ISING_ERROR_SIZE];
    struct ising_batch *batch = ising_create(&spec, error);
    double M[2];
    if (!batch || !ising_advance(batch, 1000) || !ising_measure(batch, "magnetization", M)) {
        fprintf(stderr, "%s\n", batch ? ising_error(batch) : error);
        return 1;
    }
    for (int c = 0; c < 2; c++)
        printf("T = %g: |m| = %.6f\n", chains[c].T, fabs(M[c]) / (32 * 32 * 32));
    ising_destroy(batch);
}
