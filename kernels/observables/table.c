#define WITH_OBSERVABLE_FUNCTIONS
#include "observables/table.h"

#include <string.h>

#define DESCRIPTION(series, function, ...) [series] = {__VA_ARGS__},
const struct observable observables[SERIES_COUNT] = {OBSERVABLES(DESCRIPTION)};

int ising_observable(const char *name)
{
    for (int series = 0; series < SERIES_COUNT; series++)
        if (strcmp(name, observables[series].name) == 0)
            return series;
    return -1;
}

uint32_t series_length(enum series series, int side)
{
    return observables[series].length ? observables[series].length(side) : 1;
}

unsigned series_possible(unsigned met)
{
    unsigned set = 0;
    for (int series = 0; series < SERIES_COUNT; series++)
        set |= observables[series].needs & ~met ? 0 : SERIES_BIT(series);
    return set;
}

unsigned series_recorded(unsigned asked, unsigned met)
{
    for (int series = 0; series < SERIES_COUNT; series++)
        asked |= observables[series].is_usual ? SERIES_BIT(series) : 0;
    return asked & series_possible(met);
}
