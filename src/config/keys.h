/* The one table of keys. It drives parsing, range checks, defaults, --help, the stored config, the
 * names of outputs and the comparison of configs. */
#ifndef ISING_KEYS_H
#define ISING_KEYS_H

#include "error.h"

#include <stdint.h>

enum key_id {
    KEY_L,
    KEY_START,
    KEY_T,
    KEY_BETA,
    KEY_H,
    KEY_RANDOM_FIELD,
    KEY_NEGATIVE_BONDS,
    KEY_SAMPLES,
    KEY_DISORDER_SEED,
    KEY_THERMALIZE,
    KEY_SWEEPS,
    KEY_MEASURE_EVERY,
    KEY_LOG_TIMES,
    KEY_REPLICAS,
    KEY_SEED,
    KEY_UPDATE,
    KEY_EXCHANGE_EVERY,
    KEY_FLIP_EVERY,
    KEY_OBSERVABLES,
    KEY_BACKEND,
    KEY_THREADS,
    KEY_TIME_LIMIT,
    KEY_FILE,
    KEY_SNAPSHOT_EVERY,
    KEY_CHECKPOINT_SECONDS,
    KEY_COUNT
};

enum key_kind {
    KIND_WHOLE,
    KIND_REAL,
    KIND_WHOLE_LIST,
    KIND_REAL_LIST,
    KIND_WORD,
    KIND_WORD_SET, /* word 0 is the empty set, and word n is bit n - 1 */
    KIND_PATH,
};

struct key {
    const char *section, *name;
    const char *words[4]; /* each stands for its index; other kinds than words may have some too */
    const char *fallback; /* the default, or NULL where there is none or it depends on other keys */
    const char *help;
    uint64_t min_whole, max_whole;
    double min_real, max_real;
    enum key_kind kind;
    bool takes_auto; /* a whole number, or "auto" for AUTOMATIC */
    bool per_size;   /* may stand in a section [L=...] */
    bool incidental; /* changes no data */
};

extern const struct key keys[KEY_COUNT];

/* Looks a key up, in any letter case. *side is that of a section [L=...], and otherwise 0. The
 * error for an unknown key names the nearest known one. */
bool key_find(const char *section, const char *name, enum key_id *id, int *side,
              struct error *error);

/* Whether `text` is one of the key's words, in any letter case, and which. */
bool key_find_word(const struct key *key, const char *text, uint64_t *index);

/* "run.sweeps", or "L=64.sweeps" where side is not 0: what --set takes. */
struct key_label {
    char text[48];
};
struct key_label key_label(enum key_id id, int side);

#endif
