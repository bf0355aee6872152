#include "store/header.h"

#include "fail.h"
#include "text.h"

#include <errno.h>
#include <hdf5_hl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum label_type { LABEL_REAL, LABEL_SMALL, LABEL_KEY };

/* A field of struct ising_chain. */
static const struct label {
    const char *name, *meaning;
    enum label_type type;
    size_t offset;
} labels[] = {
    {"T", "temperature", LABEL_REAL, offsetof(struct ising_chain, T)},
    {"beta", "inverse temperature", LABEL_REAL, offsetof(struct ising_chain, beta)},
    {"h", "uniform field", LABEL_REAL, offsetof(struct ising_chain, h)},
    {"sample", "disorder sample", LABEL_SMALL, offsetof(struct ising_chain, sample)},
    {"replica", "replica", LABEL_SMALL, offsetof(struct ising_chain, replica)},
    {"key", "key of the random streams", LABEL_KEY, offsetof(struct ising_chain, key)},
};
enum { LABEL_COUNT = sizeof labels / sizeof *labels };

static hid_t memory_type(enum label_type type)
{
    if (type == LABEL_REAL)
        return H5T_NATIVE_DOUBLE;
    return type == LABEL_SMALL ? H5T_NATIVE_UINT32 : H5T_NATIVE_UINT64;
}

static hid_t stored_type(enum label_type type)
{
    if (type == LABEL_REAL)
        return H5T_IEEE_F64LE;
    return type == LABEL_KEY ? H5T_STD_U64LE : H5T_STD_I64LE;
}

static void write_whole(const struct h5_file *file, const char *name, uint64_t value)
{
    h5_write_attribute(file, file->id, name, H5T_NATIVE_INT64, &value);
}

static void write_word(const struct h5_file *file, const char *name, uint64_t value)
{
    h5_write_attribute(file, file->id, name, H5T_NATIVE_UINT64, &value);
}

static void write_real(const struct h5_file *file, const char *name, double value)
{
    h5_write_attribute(file, file->id, name, H5T_NATIVE_DOUBLE, &value);
}

static void write_provenance(const struct h5_file *file, const struct run_info *info)
{
    char host[256] = "", written[32];
    gethostname(host, sizeof host - 1);
    time_t now = time(NULL);
    struct tm utc;
    strftime(written, sizeof written, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
    h5_write_checked_text(file, "build", info->build);
    h5_write_checked_text(file, "hardware", info->hardware);
    h5_write_text(file, file->id, "host", host);
    h5_write_text(file, file->id, "written", written);
    write_word(file, "file_id", info->id);
    write_real(file, "flips_per_ns", info->flips_per_ns);
    write_real(file, "run_seconds", info->run_seconds);
}

static void write_label(const struct h5_file *file, const struct run_info *info,
                        const struct label *label)
{
    size_t size = H5Tget_size(memory_type(label->type));
    char *values = allocate(info->n_chains, size);
    for (size_t c = 0; c < info->n_chains; c++)
        memcpy(values + c * size, (const char *)&info->chains[c] + label->offset, size);
    hid_t list = h5_write_list(file, label->name, stored_type(label->type),
                               memory_type(label->type), values, info->n_chains);
    h5_write_text(file, list, "long_name", label->meaning);
    h5_check(file, H5Dclose(list));
    free(values);
}

static void write_chain_numbers(const struct h5_file *file, const struct run_info *info)
{
    uint64_t *numbers = allocate(info->n_chains, sizeof *numbers);
    for (size_t c = 0; c < info->n_chains; c++)
        numbers[c] = info->job.first_chain + c;
    hid_t list =
        h5_write_list(file, "chain", H5T_STD_I64LE, H5T_NATIVE_UINT64, numbers, info->n_chains);
    h5_write_text(file, list, "long_name", "index among the chains of the whole run");
    h5_check(file, H5Dclose(list));
    free(numbers);
}

void header_write(struct array_file *arrays, const struct run_info *info)
{
    const struct h5_file *file = &arrays->h5;
    h5_lock();
    write_whole(file, "format_version", FORMAT_VERSION);
    write_whole(file, "trajectory_version", (uint64_t)info->trajectory_version);
    write_whole(file, "L", (uint64_t)info->side);
    write_word(file, "seed", info->seed);
    h5_write_checked_text(file, "config", info->config);
    write_real(file, "random_field", info->disorder.random_field);
    write_real(file, "negative_bonds", info->disorder.negative_bonds);
    write_whole(file, "shard", info->shard);
    write_whole(file, "shards", info->n_shards);
    write_whole(file, "first_chain", info->job.first_chain);
    write_whole(file, "chains", info->n_chains);
    write_whole(file, "thermalize", info->thermalize);
    write_whole(file, "sweeps_done", info->sweeps_done);
    write_whole(file, "finished", info->state == RUN_FINISHED);
    write_provenance(file, info);
    write_chain_numbers(file, info);
    for (int i = 0; i < LABEL_COUNT; i++)
        write_label(file, info, &labels[i]);
    h5_unlock();
}

/* Scales that only count, or list the disorder samples, are written on first use. */
static void attach_scale(const struct h5_file *file, const struct run_info *info, hid_t dataset,
                         unsigned axis, const char *name, uint64_t extent)
{
    hid_t scale;
    if (h5_has_dataset(file, name)) {
        scale = h5_check(file, H5Dopen2(file->id, name, H5P_DEFAULT));
    } else {
        bool is_samples = strcmp(name, "disorder_sample") == 0;
        uint32_t *values = allocate(extent, sizeof *values);
        for (uint32_t i = 0; i < extent; i++)
            values[i] = is_samples ? info->samples[i] : i;
        scale = h5_write_list(file, name, H5T_STD_I64LE, H5T_NATIVE_UINT32, values, extent);
        free(values);
    }
    if (!h5_check(file, H5DSis_scale(scale)))
        h5_check(file, H5DSset_scale(scale, name));
    h5_check(file, H5DSattach_scale(dataset, scale, axis));
    h5_check(file, H5Dclose(scale));
}

void header_write_scales(struct array_file *arrays, const struct run_info *info)
{
    const struct h5_file *file = &arrays->h5;
    h5_lock();
    for (int i = 0; i < LABEL_COUNT; i++) {
        hid_t list = h5_check(file, H5Dopen2(file->id, labels[i].name, H5P_DEFAULT));
        attach_scale(file, info, list, 0, "chain", info->n_chains);
        h5_check(file, H5Dclose(list));
    }
    /* Backwards, since the arrays that are scales come last. */
    for (int array = ARRAY_COUNT - 1; array >= 0; array--) {
        const struct array_shape *shape = &arrays->layout.of[array];
        if (!shape->is_present)
            continue;
        hid_t dataset = array_file_dataset(arrays, array);
        h5_write_text(file, dataset, "long_name", shape->meaning);
        for (int axis = 0; axis < shape->rank && shape->axes[axis]; axis++)
            attach_scale(file, info, dataset, (unsigned)axis, shape->axes[axis],
                         shape->extent[axis]);
    }
    h5_unlock();
}

static struct file_identity identify_open_file(const struct h5_file *file)
{
    struct file_identity identity = {FILE_UNREADABLE, 0};
    int64_t version = 0;
    if (file->id < 0)
        return identity;
    if (H5Aexists(file->id, "format_version") == 0 ||
        H5Aexists(file->id, "trajectory_version") == 0)
        identity.kind = FILE_FOREIGN;
    else if (h5_try_read_attribute(file, "format_version", H5T_NATIVE_INT64, &version) &&
             version >= 1 && version <= FORMAT_VERSION &&
             h5_try_read_attribute(file, "file_id", H5T_NATIVE_UINT64, &identity.id))
        identity.kind = FILE_OF_A_RUN;
    return identity;
}

/* All that can be told of a file that does not open: it is empty, or it starts with the superblock
 * of the 1.10 format, closed. Most other programs write an older one. */
static bool begins_like_ours(const char *path)
{
    static const char ours[12] = "\211HDF\r\n\032\n\3\10\10";
    char found[sizeof ours];
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return false;
    size_t size = fread(found, 1, sizeof found, stream);
    fclose(stream);
    return memcmp(found, ours, size) == 0;
}

struct file_identity header_identify(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno != ENOENT)
            fail("cannot reach %s: %s", path, strerror(errno));
        return (struct file_identity){FILE_ABSENT, 0};
    }
    if (!S_ISREG(status.st_mode))
        return (struct file_identity){FILE_FOREIGN, 0};
    h5_lock();
    struct h5_file file = h5_try_open(path);
    struct file_identity identity = identify_open_file(&file);
    h5_close(&file);
    h5_unlock();
    if (identity.kind == FILE_UNREADABLE && !begins_like_ours(path))
        identity.kind = FILE_FOREIGN;
    return identity;
}

static uint64_t read_whole(const struct h5_file *file, const char *name, uint64_t most)
{
    uint64_t value = 0;
    h5_read_attribute(file, name, H5T_NATIVE_UINT64, &value);
    if (value > most)
        fail("%s is damaged: its attribute %s is %" PRIu64 ", and can be at most %" PRIu64,
             file->path, name, value, most);
    return value;
}

static void check_format(const struct h5_file *file)
{
    if (!h5_has_attribute(file, "format_version"))
        fail("%s is not an output file of ising", file->path);
    uint64_t version = read_whole(file, "format_version", UINT64_MAX);
    if (version > FORMAT_VERSION)
        fail("%s has format version %" PRIu64 ", and this build reads up to version %d: use a "
             "newer ising",
             file->path, version, FORMAT_VERSION);
    if (version == 0)
        fail("%s is not an output file of ising: its format version is 0", file->path);
}

/* A shard's file says which chains it holds, so that no rule for dividing them can move any. */
static void read_share(const struct h5_file *file, struct header *header, struct job *job)
{
    size_t count = 0;
    uint64_t *chains = h5_read_list(file, "chain", H5T_NATIVE_UINT64, &count);
    job->n_chains = read_whole(file, "chains", job->run_chains);
    job->first_chain = chains && count ? chains[0] : UNKNOWN_CHAIN;
    free(chains);
    if (job->n_chains == 0) {
        h5_try_read_attribute(file, "first_chain", H5T_NATIVE_UINT64, &job->first_chain);
    } else if (job->first_chain > job->run_chains - job->n_chains ||
               job->first_chain % job->group_chains != 0) {
        header->flaw = text_format("has no share of its config's chains in the dataset chain");
        job->first_chain = 0;
    }
}

static struct job read_job(const struct h5_file *file, struct header *header)
{
    struct error error;
    header->config_text = h5_read_text(file, "config");
    header->config = config_parse(header->config_text, "its stored config", &error);
    if (!header->config)
        fail("%s is damaged: %s", file->path, error.text);
    const struct size_config *size =
        config_size(header->config, (int)read_whole(file, "L", ISING_MAX_L));
    struct shard shard = {.count = (uint32_t)read_whole(file, "shards", MAX_SHARDS)};
    if (!size || !header->config->has_seed || shard.count == 0)
        fail("%s is damaged: its attributes contradict its stored config", file->path);
    shard.index = (uint32_t)read_whole(file, "shard", shard.count - 1);
    struct job job = plan_job(header->config, size, WHOLE_RUN);
    if (shard.count > 1) {
        job.shard = shard;
        read_share(file, header, &job);
    }
    return job;
}

static void read_label(const struct h5_file *file, struct header *header, const struct label *label)
{
    struct run_info *info = &header->info;
    size_t count = 0, size = H5Tget_size(memory_type(label->type));
    char *values = h5_read_list(file, label->name, memory_type(label->type), &count);
    if (values && count == info->n_chains)
        for (size_t c = 0; c < count; c++)
            memcpy((char *)&info->chains[c] + label->offset, values + c * size, size);
    else if (!header->flaw)
        header->flaw = values ? text_format("has %zu values in the dataset %s, for %zu chains",
                                            count, label->name, info->n_chains)
                              : text_format("has no dataset %s", label->name);
    free(values);
}

void header_read(const struct h5_file *file, struct header *header)
{
    h5_lock();
    check_format(file);
    *header = (struct header){0};
    struct job job = read_job(file, header);
    struct run_info *info = &header->info;
    *info = run_info_create(&job);
    info->config = header->config_text;
    info->build = header->build = h5_read_text(file, "build");
    info->hardware = header->hardware = h5_read_text(file, "hardware");
    info->id = read_whole(file, "file_id", UINT64_MAX);
    info->seed = read_whole(file, "seed", UINT64_MAX);
    info->trajectory_version = (int)read_whole(file, "trajectory_version", INT32_MAX);
    h5_read_attribute(file, "flips_per_ns", H5T_NATIVE_DOUBLE, &info->flips_per_ns);
    h5_read_attribute(file, "run_seconds", H5T_NATIVE_DOUBLE, &info->run_seconds);
    run_info_set_progress(info, read_whole(file, "chains", job.n_chains),
                          read_whole(file, "sweeps_done", job.total_sweeps));
    if (!read_whole(file, "finished", 1))
        info->state = RUN_UNFINISHED;
    info->has_final_spins = info->state == RUN_FINISHED || h5_has_dataset(file, "final_spins");
    for (int i = 0; i < LABEL_COUNT; i++)
        read_label(file, header, &labels[i]);
    h5_unlock();
}

bool header_try_read(const char *path, struct header *header)
{
    h5_lock();
    struct h5_file file = h5_try_open(path);
    bool is_run = identify_open_file(&file).kind == FILE_OF_A_RUN;
    if (is_run)
        header_read(&file, header);
    h5_close(&file);
    h5_unlock();
    return is_run;
}

bool header_borrow_config(struct header *header, const struct header *lender)
{
    struct run_info *info = &header->info;
    if (header == lender || info->side != lender->info.side ||
        strcmp(header->config_text, lender->config_text) != 0)
        return false;
    config_free(header->config);
    header->config = NULL;
    info->job.config = lender->info.job.config;
    info->job.size = lender->info.job.size;
    info->measurements.listed = info->job.measurements.listed =
        lender->info.job.measurements.listed;
    info->snapshots.listed = info->job.snapshots.listed = lender->info.job.snapshots.listed;
    return true;
}

void header_free(struct header *header)
{
    run_info_free(&header->info);
    config_free(header->config);
    free(header->config_text);
    free(header->build);
    free(header->hardware);
    free(header->flaw);
}
