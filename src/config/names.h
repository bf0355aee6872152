/* The names of output files. */
#ifndef ISING_NAMES_H
#define ISING_NAMES_H

#include "config/settings.h"

/* For free(): data/<config name>.h5, with each --set value that makes it another run. */
char *default_output_path(const struct settings *settings);

#endif
