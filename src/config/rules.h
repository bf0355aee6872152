/* What the keys of a config demand of one another, and the limits on the work that they ask for. */
#ifndef ISING_RULES_H
#define ISING_RULES_H

#include "config/config.h"

/* Refuses a resolved config with a key that has no effect, keys in conflict, or too much work. */
bool config_check_rules(const struct config *config, struct error *error);

#endif
