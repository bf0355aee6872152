/* What the series are called in files, and which of them hold reals. */
#ifndef ISING_STORE_SERIES_H
#define ISING_STORE_SERIES_H

#include "batch.h"

struct series_kind {
    const char *name;    /* of the dataset */
    bool is_real;        /* float64 in `real`; otherwise int64 in `total` */
    const char *meaning; /* the dataset's long_name */
};

extern const struct series_kind series_kinds[SERIES_COUNT];

#endif
