#include "output/header.h"

#include "fail.h"
#include "output/arrays.h"
#include "store/identity.h"
#include "text.h"

#include <hdf5_hl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A bit pattern is a uint64, and other wholes are int64. Choices and sets are stored in words. */
enum type { WHOLE, BITS, REAL, TEXT, CHOICE, SET };

#define FIELD(type, field) \
    type, offsetof(struct run_info, field), sizeof(((struct run_info *)0)->field)
#define WORDS(list, first) .words = &(first), sizeof *(list), sizeof(list) / sizeof *(list)

static const char *const updates[] = {[ISING_METROPOLIS] = "metropolis", "heatbath"};
static const char *const starts[] = {"default", [ISING_COLD] = "cold", "hot", "file"};

static const struct attribute {
    int since; /* the format */
    const char *name;
    enum type type;
    size_t offset, size;
    uint64_t least, most; /* of a WHOLE */
    const char *const *words;
    size_t word_stride, n_words;
} attributes[] = {
    {1, "trajectory_version", FIELD(WHOLE, trajectory_version), .most = INT32_MAX},
    {1, .name = "file_id", FIELD(BITS, id)},
    {1, .name = "config", FIELD(TEXT, config)},
    {1, .name = "build", FIELD(TEXT, build)},
    {1, .name = "hardware", FIELD(TEXT, hardware)},
    {1, .name = "flips_per_ns", FIELD(REAL, flips_per_ns)},
    {1, .name = "run_seconds", FIELD(REAL, run_seconds)},
    {1, "L", FIELD(WHOLE, side), ISING_MIN_L, .most = ISING_MAX_L},
    {1, .name = "seed", FIELD(BITS, seed)},
    {2, .name = "disorder_seed", FIELD(BITS, disorder_seed)},
    {2, "update", FIELD(CHOICE, update), WORDS(updates, updates[0])},
    {2, "start", FIELD(CHOICE, start), WORDS(starts, starts[0])},
    {2, "exchange_every", FIELD(WHOLE, exchange_every), .most = ISING_MAX_SWEEPS},
    {2, "flip_every", FIELD(WHOLE, flip_every), .most = ISING_MAX_SWEEPS},
    {2, .name = "protocol", FIELD(TEXT, protocol)},
    {2, "equilibrium", FIELD(WHOLE, is_equilibrium), .most = 1},
    {1, "thermalize", FIELD(WHOLE, thermalize), .most = ISING_MAX_SWEEPS},
    {2, "sweeps", FIELD(WHOLE, sweeps), .most = ISING_MAX_SWEEPS},
    {1, "sweeps_done", FIELD(WHOLE, sweeps_done), .most = ISING_MAX_SWEEPS},
    {1, "finished", FIELD(WHOLE, state), .most = RUN_FINISHED},
    {2, "series", FIELD(SET, series), WORDS(observables, observables[0].name)},
    {2, "sweep_first", FIELD(WHOLE, measurements.first), .most = 2 * ISING_MAX_SWEEPS},
    {2, "sweep_step", FIELD(WHOLE, measurements.every), .most = ISING_MAX_SWEEPS},
    {2, "snapshot_sweep_first", FIELD(WHOLE, snapshots.first), .most = 2 * ISING_MAX_SWEEPS},
    {2, "snapshot_sweep_step", FIELD(WHOLE, snapshots.every), .most = ISING_MAX_SWEEPS},
    {1, "shard", FIELD(WHOLE, shard), .most = MAX_SHARDS - 1},
    {1, "shards", FIELD(WHOLE, n_shards), 1, .most = MAX_SHARDS},
    {2, "run_chains", FIELD(WHOLE, n_run_chains), 1, .most = MAX_CHAINS},
    {2, "first_chain", FIELD(WHOLE, first_chain), .most = MAX_CHAINS},
    {2, "share_chains", FIELD(WHOLE, share_size), .most = MAX_CHAINS},
    {1, "chains", FIELD(WHOLE, n_chains), .most = MAX_CHAINS},
    {2, "rungs", FIELD(WHOLE, rungs), 1, .most = MAX_CHAINS},
    {2, "ring_ladders", FIELD(WHOLE, ring_ladders), 1, .most = MAX_CHAINS},
    {2, "varied", FIELD(SET, varied), WORDS(parameters, parameters[0].name)},
};
#define ATTRIBUTES_END (attributes + sizeof attributes / sizeof *attributes)

static hid_t number_type(enum type type)
{
    if (type == REAL)
        return H5T_NATIVE_DOUBLE;
    return type == BITS ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64;
}

static const char *word_of(const struct attribute *attribute, size_t i)
{
    return *(const char *const *)((const char *)attribute->words + i * attribute->word_stride);
}

static void write_attribute(const struct h5_file *file, const struct attribute *attribute,
                            const char *field)
{
    uint64_t value = 0;
    memcpy(&value, field, attribute->size);
    char *words = NULL;
    for (size_t i = 0; i < attribute->n_words; i++)
        if (attribute->type == SET ? value >> i & 1 : value == i)
            text_append(&words, "%s%s", words ? " " : "", word_of(attribute, i));
    if (attribute->type == TEXT)
        h5_write_checked_text(file, attribute->name, *(char *const *)field);
    else if (attribute->words)
        h5_write_checked_text(file, attribute->name, words ? words : "");
    else
        h5_write_attribute(file, file->id, attribute->name, number_type(attribute->type), &value);
    free(words);
}

/* A later build's words are passed over. */
static uint64_t read_words(const struct h5_file *file, const struct attribute *attribute)
{
    uint64_t value = 0;
    char *words = h5_read_text(file, attribute->name);
    for (char *rest = words, *word; (word = strsep(&rest, " "));)
        for (size_t i = 0; i < attribute->n_words; i++)
            if (strcmp(word, word_of(attribute, i)) == 0)
                value |= attribute->type == SET ? UINT64_C(1) << i : i;
    free(words);
    return value;
}

static void read_attribute(const struct h5_file *file, const struct attribute *attribute,
                           char *field)
{
    uint64_t value = 0;
    if (attribute->type == TEXT) {
        free(*(char **)field);
        *(char **)field = h5_read_text(file, attribute->name);
        return;
    }
    if (attribute->words)
        value = read_words(file, attribute);
    else
        h5_read_attribute(file, attribute->name, number_type(attribute->type), &value);
    if (attribute->type == WHOLE && (value < attribute->least || value > attribute->most))
        fail("%s is damaged: its attribute %s is %" PRId64 ", and must be from %" PRIu64
             " to %" PRIu64,
             file->path, attribute->name, (int64_t)value, attribute->least, attribute->most);
    memcpy(field, &value, attribute->size);
}

/* A field of struct ising_chain, as a dataset along `chain`. */
struct label {
    const char *name, *meaning;
    size_t offset;
    hid_t type, stored_type;
};

/* Returns how many there are. The other parameters are attributes. */
static size_t list_labels(const struct run_info *info, struct label labels[PARAMETER_COUNT + 3])
{
    size_t count = 0;
    for (enum parameter_id id = 0; id < PARAMETER_COUNT; id++)
        if (id <= PARAMETER_H || info->varied & PARAMETER_BIT(id))
            labels[count++] =
                (struct label){parameters[id].name, parameters[id].meaning, parameters[id].offset,
                               H5T_NATIVE_DOUBLE, H5T_IEEE_F64LE};
#define LABEL(field, meaning) #field, meaning, offsetof(struct ising_chain, field)
    labels[count++] =
        (struct label){LABEL(sample, "disorder sample"), H5T_NATIVE_UINT32, H5T_STD_I64LE};
    labels[count++] = (struct label){LABEL(replica, "replica"), H5T_NATIVE_UINT32, H5T_STD_I64LE};
    labels[count++] =
        (struct label){LABEL(key, "key of the random streams"), H5T_NATIVE_UINT64, H5T_STD_U64LE};
    return count;
}

/* A scale that only counts, or lists the samples of the disorders, is written on first use. */
static void attach_scale(const struct h5_file *file, const struct run_info *info, hid_t dataset,
                         unsigned number, struct axis axis)
{
    hid_t scale;
    bool is_chain = strcmp(axis.scale, "chain") == 0;
    if (h5_has_dataset(file, axis.scale)) {
        scale = h5_check(file, H5Dopen2(file->id, axis.scale, H5P_DEFAULT));
    } else {
        bool is_disorder = strcmp(axis.scale, DISORDER_SCALE) == 0;
        uint64_t *values = allocate(axis.extent, sizeof *values);
        for (size_t i = 0; i < axis.extent; i++)
            values[i] = is_disorder ? info->chains[info->chain_with[i]].sample
                                    : i + is_chain * info->first_chain;
        scale =
            h5_write_list(file, axis.scale, H5T_STD_I64LE, H5T_NATIVE_UINT64, values, axis.extent);
        if (is_chain)
            h5_write_text(file, scale, "long_name", "index among the chains of the whole run");
        free(values);
    }
    if (!h5_check(file, H5DSis_scale(scale)))
        h5_check(file, H5DSset_scale(scale, axis.scale));
    h5_check(file, H5DSattach_scale(dataset, scale, number));
    h5_check(file, H5Dclose(scale));
}

/* From a value that lies `stride` bytes further for each chain. */
static void write_label(const struct h5_file *file, const struct run_info *info, struct label label,
                        const void *first, size_t stride, bool is_output)
{
    size_t size = H5Tget_size(label.type);
    char *values = allocate(info->n_chains, size);
    for (size_t c = 0; c < info->n_chains; c++)
        memcpy(values + c * size, (const char *)first + c * stride + label.offset, size);
    hid_t list =
        h5_write_list(file, label.name, label.stored_type, label.type, values, info->n_chains);
    if (is_output) {
        h5_write_text(file, list, "long_name", label.meaning);
        attach_scale(file, info, list, 0, (struct axis){"chain", .extent = info->n_chains});
    }
    h5_check(file, H5Dclose(list));
    free(values);
}

static void write_header(const struct h5_file *file, struct run_info info, bool is_output)
{
    char host[256] = "", written[32];
    gethostname(host, sizeof host - 1);
    time_t now = time(NULL);
    struct tm utc;
    strftime(written, sizeof written, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
    h5_write_text(file, file->id, "host", host);
    h5_write_text(file, file->id, "written", written);
    h5_write_attribute(file, file->id, "format_version", H5T_NATIVE_INT64,
                       &(int64_t){FORMAT_VERSION});
    info.measurements.every *= !info.measurements.listed; /* a step of 0: see the dataset */
    info.snapshots.every *= !info.snapshots.listed;
    for (const struct attribute *attribute = attributes; attribute < ATTRIBUTES_END; attribute++)
        write_attribute(file, attribute, (const char *)&info + attribute->offset);
    for (enum parameter_id id = PARAMETER_H + 1; id < PARAMETER_COUNT; id++)
        if (!(info.varied & PARAMETER_BIT(id)))
            h5_write_attribute(file, file->id, parameters[id].name, H5T_NATIVE_DOUBLE,
                               &(double){parameter_of(&info.common, id)});
    struct label labels[PARAMETER_COUNT + 3];
    for (size_t i = 0, count = list_labels(&info, labels); i < count; i++)
        write_label(file, &info, labels[i], info.chains, sizeof *info.chains, is_output);
}

static void write_listed(const struct h5_file *file, const char *name, struct schedule schedule)
{
    if (schedule.listed)
        h5_check(file, H5Dclose(h5_write_list(file, name, H5T_STD_I64LE, H5T_NATIVE_DOUBLE,
                                              schedule.listed, schedule.count)));
}

void header_write_checkpoint(const struct h5_file *file, const void *info)
{
    struct run_info begun = *(const struct run_info *)info;
    begun.sweeps_done = 0;
    begun.state = RUN_UNFINISHED;
    h5_lock();
    write_header(file, begun, false);
    write_listed(file, "sweep", begun.measurements);
    write_listed(file, "snapshot_sweep", begun.snapshots);
    h5_unlock();
}

void header_write_output(struct array_file *file, const struct run_info *info)
{
    h5_lock();
    write_header(&file->h5, *info, true);
    struct label index = {"disorder_index", "its place along " DISORDER_SCALE, 0, H5T_NATIVE_UINT32,
                          H5T_STD_I64LE};
    if (info->varied & run_disorder(info))
        write_label(&file->h5, info, index, info->disorder_of, sizeof *info->disorder_of, true);
    /* Backwards, since the arrays that are scales come last. */
    for (int array = ARRAY_COUNT - 1; array >= 0; array--) {
        const struct shape *shape = &file->catalog->of[array];
        if (!shape->is_present)
            continue;
        hid_t dataset = array_file_dataset(file, array);
        h5_write_text(&file->h5, dataset, "long_name", shape->meaning);
        for (unsigned a = 0, number = 0; a < MAX_RANK && shape->content != CONTENT_OUTPUT; a++)
            if (shape->axes[a].scale)
                attach_scale(&file->h5, info, dataset, number++, shape->axes[a]);
    }
    h5_unlock();
}

/* Returns whether it has them all. */
static bool read_attributes(const struct h5_file *file, struct run_info *info)
{
    bool has_all = true;
    for (const struct attribute *attribute = attributes; attribute < ATTRIBUTES_END; attribute++)
        if (attribute->since == 1 || h5_has_attribute(file, attribute->name))
            read_attribute(file, attribute, (char *)info + attribute->offset);
        else
            has_all = false;
    return has_all;
}

static void read_schedule(const struct h5_file *file, const char *name, uint64_t last_sweep,
                          struct schedule *schedule)
{
    size_t count = 0;
    if (schedule->every == 0) {
        schedule->listed = h5_read_list(file, name, H5T_NATIVE_DOUBLE, &count);
        schedule->every = 1;
    } else if (schedule->first <= last_sweep) {
        count = (last_sweep - schedule->first) / schedule->every + 1;
    }
    schedule->count = count;
}

/* What a file of format 1 does not say follows from its config. */
static void migrate(const struct h5_file *file, struct run_info *info)
{
    size_t count = 0;
    uint64_t *numbers = h5_read_list(file, "chain", H5T_NATIVE_UINT64, &count);
    info->first_chain = count ? numbers[0] : info->first_chain;
    info->share_size = info->share_size ? info->share_size : info->n_chains;
    free(numbers);
    struct job job = stored_job(info);
    run_info_free(info);
    *info = run_info_of_job(&job);
    stored_job_free(&job);
    info->path = text_format("%s", file->path);
    struct schedule measurements = info->measurements, snapshots = info->snapshots;
    read_attributes(file, info);
    info->measurements = measurements;
    info->snapshots = snapshots;
}

static void read_labels(const struct h5_file *file, struct run_info *info)
{
    for (enum parameter_id id = 0; id < PARAMETER_COUNT; id++) {
        double value = parameters[id].fallback; /* in a file that is older than the parameter */
        if (id > PARAMETER_H && h5_has_attribute(file, parameters[id].name))
            h5_read_attribute(file, parameters[id].name, H5T_NATIVE_DOUBLE, &value);
        parameter_set(&info->common, id, value);
    }
    if (!info->chains) {
        info->chains = allocate(info->n_chains, sizeof *info->chains);
        for (size_t c = 0; c < info->n_chains; c++)
            info->chains[c] = info->common;
    }
    struct label labels[PARAMETER_COUNT + 3], *end = labels + list_labels(info, labels);
    for (const struct label *label = labels; label < end; label++) {
        size_t count = 0, size = H5Tget_size(label->type);
        char *values = h5_read_list(file, label->name, label->type, &count);
        if (values && count == info->n_chains)
            for (size_t c = 0; c < count; c++)
                memcpy((char *)&info->chains[c] + label->offset, values + c * size, size);
        else if (!info->flaw)
            info->flaw = values ? text_format("has %zu values in the dataset %s, for %zu chains",
                                              count, label->name, info->n_chains)
                                : text_format("has no dataset %s", label->name);
        free(values);
    }
}

struct run_info header_read(const struct h5_file *file)
{
    uint64_t version = 0;
    h5_lock();
    h5_read_attribute(file, "format_version", H5T_NATIVE_UINT64, &version);
    if (version > FORMAT_VERSION)
        fail("%s has format version %" PRIu64
             ", and this build reads up to version %d: use a newer ising",
             file->path, version, FORMAT_VERSION);
    if (version == 0)
        fail("%s is not an output file of ising: its format version is 0", file->path);
    struct run_info info = {text_format("%s", file->path), .first_chain = UNKNOWN_CHAIN};
    if (read_attributes(file, &info)) {
        read_schedule(file, "sweep", run_total_sweeps(&info), &info.measurements);
        read_schedule(file, "snapshot_sweep", run_total_sweeps(&info), &info.snapshots);
    } else {
        migrate(file, &info);
    }
    if (info.shard >= info.n_shards || info.n_chains > info.share_size ||
        info.share_size % (info.rungs * info.ring_ladders) != 0 ||
        (info.n_shards == 1 && info.share_size != info.n_run_chains) ||
        info.sweeps_done > run_total_sweeps(&info))
        fail("%s is damaged: its attributes contradict one another", file->path);
    info.has_final_spins = info.state == RUN_FINISHED || h5_has_dataset(file, "final_spins");
    read_labels(file, &info);
    h5_unlock();
    if (!info.disorder_of)
        run_info_index_disorder(&info);
    return info;
}

bool header_try_read_job(const char *path, struct job *job)
{
    struct h5_file file = h5_try_open(path);
    bool is_run = file_identify_open(&file).kind == FILE_OF_A_RUN;
    struct run_info info = is_run ? header_read(&file) : (struct run_info){0};
    *job = is_run ? stored_job(&info) : (struct job){0};
    run_info_free(&info);
    h5_close(&file);
    return is_run;
}
