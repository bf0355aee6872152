/* libFuzzer's entry to our parsers. An input is a config, then --set arguments and an argument of
 * --shard, each after a '|'. Whatever is accepted must read back from its stored text. */
#include "config/plan.h"
#include "fail.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SETS 8

static void require(bool holds, const char *what, const char *text)
{
    if (holds)
        return;
    fprintf(stderr, "%s:\n%s\n", what, text);
    abort();
}

static void check_round_trip(const struct config *config, struct shard shard)
{
    struct error error;
    char *text = config_text(config);
    struct config *back = config_parse(text, "stored", &error);
    require(back != NULL, error.text, text);
    char *text_again = config_text(back);
    require(strcmp(text, text_again) == 0, "the stored text changed", text);

    struct job a = plan_job(config, config->sizes, shard), b = plan_job(back, back->sizes, shard);
    require(!job_differences(&a, &b, OVERLOOK_START_PATH), "the job changed", text);
    require(!a.n_chains ||
                job_chain_key(&a, a.n_chains - 1, NULL) == job_chain_key(&b, b.n_chains - 1, NULL),
            "a key changed", text);
    for (size_t i = 0; i < a.n_chains; i += 1 + a.n_chains / 8)
        require(job_flip_interval(&a, job_chain(&a, i)) == job_flip_interval(&b, job_chain(&b, i)),
                "a chain's flips changed", text);
    char *path = job_output_path(&a);
    require(job_is_shard_path(&a, path, &shard) == (shard.count > 0), "misread the name", path);

    free(path);
    free(text);
    free(text_again);
    config_free(back);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *input = memcpy(allocate(size + 1, 1), data, size);
    char *rest = input;
    const char *text = strsep(&rest, "|");
    const char *sets[MAX_SETS];
    size_t n_sets = 0;
    struct shard shard = WHOLE_RUN;
    struct error error;
    while (rest && n_sets < MAX_SETS) {
        const char *argument = strsep(&rest, "|");
        struct shard given;
        if (shard_parse(argument, &given, &error))
            shard = given;
        else
            sets[n_sets++] = argument;
    }
    struct config *config = config_parse_with(text, "fuzz.ini", sets, n_sets, NULL, &error);
    if (config) {
        if (!config->has_seed)
            config_set_seed(config, 1);
        free(config_warnings(config));
        check_round_trip(config, shard);
    }
    config_free(config);
    free(input);
    return 0;
}
