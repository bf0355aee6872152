#include "config/keys.h"

#include "config/config.h"
#include "number.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define WHOLE(min, max) .kind = KIND_WHOLE, .min_whole = (min), .max_whole = (max)
#define REAL(min, max) .kind = KIND_REAL, .min_real = (min), .max_real = (max)
#define REAL_LIST(min, max) .kind = KIND_REAL_LIST, .min_real = (min), .max_real = (max)

const struct key keys[KEY_COUNT] = {
    [KEY_L] = {"lattice", "L", .kind = KIND_WHOLE_LIST, .min_whole = ISING_MIN_L,
               .max_whole = ISING_MAX_L,
               .help = "side, 4 to 2048; a list gives a file each; required"},
    [KEY_START] = {"lattice", "start", .kind = KIND_PATH, .words = {"cold", "hot"},
                   .help = "cold, hot or an output file (cold; hot with disorder)"},
    [KEY_T] = {"model", "T", REAL_LIST(0, 1e100), .per_size = true,
               .help = "temperature: a value, a list or first:last:count"},
    [KEY_BETA] = {"model", "beta", REAL_LIST(0, 1e100), .per_size = true,
                  .help = "1/T, likewise; exactly one of T and beta is required"},
    [KEY_H] = {"model", "h", REAL_LIST(-1e6, 1e6), .fallback = "0",
               .help = "uniform field, likewise"},
    [KEY_RANDOM_FIELD] = {"model", "random_field", REAL(0, 1e6), .fallback = "0",
                          .help = "each site has a field of plus or minus this"},
    [KEY_NEGATIVE_BONDS] = {"model", "negative_bonds", REAL(0, 1), .fallback = "0",
                            .help = "probability that a bond has J = -1"},
    [KEY_SAMPLES] = {"model", "samples", WHOLE(1, MAX_CHAINS), .fallback = "1",
                     .help = "disorder samples"},
    [KEY_DISORDER_SEED] = {"model", "disorder_seed", WHOLE(0, UINT64_MAX),
                           .help = "seed of the disorder (run.seed)"},
    [KEY_THERMALIZE] = {"run", "thermalize", WHOLE(0, ISING_MAX_SWEEPS), .per_size = true,
                        .help = "sweeps before measurement; required"},
    [KEY_SWEEPS] = {"run", "sweeps", WHOLE(0, ISING_MAX_SWEEPS), .per_size = true,
                    .help = "sweeps during measurement; required; raise to extend"},
    [KEY_MEASURE_EVERY] = {"run", "measure_every", WHOLE(1, ISING_MAX_SWEEPS), .per_size = true,
                           .fallback = "10", .help = "sweeps between measurements"},
    [KEY_LOG_TIMES] = {"run", "log_times", WHOLE(0, 1000), .fallback = "0",
                       .help = "a quench, with this many measurements per decade"},
    [KEY_REPLICAS] = {"run", "replicas", WHOLE(1, MAX_CHAINS), .per_size = true, .fallback = "1",
                      .help = "independent chains per point and sample"},
    [KEY_SEED] = {"run", "seed", WHOLE(0, UINT64_MAX),
                  .help = "64 bits (drawn, printed and stored)"},
    [KEY_UPDATE] = {"run", "update", .kind = KIND_WORD,
                    .words = {[ISING_METROPOLIS] = "metropolis", [ISING_HEATBATH] = "heatbath"},
                    .fallback = "metropolis", .help = "metropolis or heatbath"},
    [KEY_EXCHANGE_EVERY] = {"run", "exchange_every", WHOLE(0, ISING_MAX_SWEEPS), .fallback = "0",
                            .help = "sweeps between tempering swaps; 0 is off"},
    [KEY_FLIP_EVERY] = {"run", "flip_every", WHOLE(0, ISING_MAX_SWEEPS), .takes_auto = true,
                        .per_size = true,
                        .help = "sweeps between whole-lattice flips (auto: on in a field)"},
    [KEY_OBSERVABLES] = {"run", "observables", .kind = KIND_WORD_SET,
                         .words = {"none", "xi", "overlap"},
                         .help = "xi, overlap or none (overlap for disordered replicas)"},
    [KEY_BACKEND] =
        {"run", "backend", .kind = KIND_WORD, .incidental = true,
         .words = {[ISING_ANY_BACKEND] = "auto", [ISING_CUDA] = "cuda", [ISING_CPU] = "cpu"},
         .fallback = "auto", .help = "auto, cuda or cpu"},
    [KEY_THREADS] = {"run", "threads", WHOLE(0, 1024), .words = {"auto"}, .incidental = true,
                     .fallback = "auto", .help = "threads of the CPU back end"},
    [KEY_TIME_LIMIT] = {"run", "time_limit", REAL(0, 1e9), .incidental = true, .fallback = "0",
                        .help = "seconds; save and exit 75 before it; 0 is none"},
    [KEY_FILE] = {"output", "file", .kind = KIND_PATH, .incidental = true,
                  .help = "where to write (data/<config name><--set values>.h5)"},
    [KEY_SNAPSHOT_EVERY] = {"output", "snapshot_every", WHOLE(0, ISING_MAX_SWEEPS), .fallback = "0",
                            .help = "sweeps between snapshots; 0 is final lattices only"},
    [KEY_CHECKPOINT_SECONDS] = {"output", "checkpoint_seconds", REAL(1e-6, 1e9), .incidental = true,
                                .help = "between checkpoints (60, more if that costs over 1%)"},
};

struct key_label key_label(enum key_id id, int side)
{
    struct key_label label;
    if (side)
        snprintf(label.text, sizeof label.text, "L=%d.%s", side, keys[id].name);
    else
        snprintf(label.text, sizeof label.text, "%s.%s", keys[id].section, keys[id].name);
    return label;
}

bool key_find_word(const struct key *key, const char *text, uint64_t *index)
{
    for (uint64_t i = 0; key->words[i]; i++) {
        if (strcasecmp(text, key->words[i]) == 0) {
            *index = i;
            return true;
        }
    }
    return false;
}

#define LONGEST_COMPARED 32

/* Levenshtein's, ignoring letter case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t length_a = strnlen(a, LONGEST_COMPARED), length_b = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1] = {0};
    for (size_t j = 0; j <= length_b; j++)
        row[j] = j;
    for (size_t i = 0; i < length_a; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < length_b; j++) {
            size_t replace =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            size_t skip = 1 + (row[j] < row[j + 1] ? row[j] : row[j + 1]);
            diagonal = row[j + 1];
            row[j + 1] = replace < skip ? replace : skip;
        }
    }
    return row[length_b];
}

static enum key_id nearest_key(const char *section, const char *name)
{
    /* Spelling cannot lead from these to the symbols that stand for them. */
    static const struct {
        const char *word;
        enum key_id id;
    } meanings[] = {{"temperature", KEY_T}, {"temp", KEY_T},           {"size", KEY_L},
                    {"side", KEY_L},        {"length", KEY_L},         {"field", KEY_H},
                    {"steps", KEY_SWEEPS},  {"warmup", KEY_THERMALIZE}};
    enum key_id nearest = KEY_L;
    size_t least = SIZE_MAX;
    for (enum key_id id = 0; id < KEY_COUNT; id++) {
        size_t distance =
            2 * edit_distance(name, keys[id].name) + (strcasecmp(section, keys[id].section) != 0);
        if (strlen(name) >= 3 && strncasecmp(name, keys[id].name, strlen(name)) == 0 &&
            distance > 2)
            distance = 2; /* an abbreviation */
        if (distance < least) {
            least = distance;
            nearest = id;
        }
    }
    for (size_t i = 0; i < sizeof meanings / sizeof meanings[0]; i++) {
        size_t distance = 2 * edit_distance(name, meanings[i].word);
        if (distance < least) {
            least = distance;
            nearest = meanings[i].id;
        }
    }
    return nearest;
}

/* The text of the side in a section name such as "L = 64", or NULL for any other section. */
static const char *side_text(const char *section)
{
    if (tolower((unsigned char)*section) != 'l')
        return NULL;
    section += 1 + strspn(section + 1, " \t");
    return *section == '=' ? section + 1 + strspn(section + 1, " \t") : NULL;
}

bool key_find(const char *section, const char *name, enum key_id *id, int *side,
              struct error *error)
{
    uint64_t section_side = 0;
    if (side_text(section) &&
        !number_parse_whole(side_text(section), ISING_MIN_L, ISING_MAX_L, &section_side, error))
        return error_prefix(error, "section [%.60s] must name one size: ", section);
    *side = (int)section_side;

    *id = nearest_key(section, name);
    const struct key *key = &keys[*id];
    if (strcasecmp(name, key->name) != 0)
        return error_set(error, "unknown key %.60s%s%.60s; the nearest known key is %s.%s", section,
                         *section ? "." : "", name, key->section, key->name);
    if (*side ? key->per_size : strcasecmp(section, key->section) == 0)
        return true;
    if (*side)
        return error_set(error, "%s.%s cannot differ between sizes; move it from [L=%d] to [%s]",
                         key->section, key->name, *side, key->section);
    if (!*section)
        return error_set(error, "%s has no section; it is %s.%s, and belongs under [%s]", key->name,
                         key->section, key->name, key->section);
    return error_set(error, "unknown key %.60s.%s; it is %s.%s, and belongs under [%s]", section,
                     key->name, key->section, key->name, key->section);
}

void config_print_keys(FILE *stream)
{
    for (enum key_id id = 0; id < KEY_COUNT; id++) {
        fprintf(stream, "  %-26s %s", key_label(id, 0).text, keys[id].help);
        if (keys[id].fallback)
            fprintf(stream, " (%s)", keys[id].fallback);
        fputc('\n', stream);
    }
    fputs("\n  Defaults are in brackets. A section such as [L=64] holds that size's own\n ",
          stream);
    const char *separator = " ";
    for (enum key_id id = 0; id < KEY_COUNT; id++) {
        if (keys[id].per_size) {
            fprintf(stream, "%s%s", separator, keys[id].name);
            separator = ", ";
        }
    }
    fputs(": --set L=64.sweeps=1e6.\n", stream);
}
