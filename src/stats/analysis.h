/* What `ising analyze` found, and the two ways to print it. */
#ifndef ISING_STATS_ANALYSIS_H
#define ISING_STATS_ANALYSIS_H

#include "stats/critical.h"

/* For a quench, there is only the table. */
struct analysis {
    struct table table;
    struct curves curves;
    struct critical critical;
};

/* Why a row of equilibrium data takes no part, or NULL. */
const char *analysis_exclusion(const struct row *row);

/* How many rows from `first` on belong to its point: the times of a quench. */
size_t analysis_point_rows(const struct table *table, const struct row *first);

void analysis_print_text(const struct analysis *analysis);
void analysis_print_json(const struct analysis *analysis);

#endif
