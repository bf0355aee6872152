#include "store/array_file.h"

#include "fail.h"
#include "integers.h"
#include "system/packed.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITE_BACK_BYTES = 8 << 20, FILTER_COUNT = 3 };

static void copy_sizes(hsize_t to[MAX_RANK], const uint64_t from[MAX_RANK])
{
    for (int axis = 0; axis < MAX_RANK; axis++)
        to[axis] = from[axis];
}

static void find_corner(const struct array_file *file, struct chunk_place place,
                        hsize_t corner[MAX_RANK])
{
    uint64_t found[MAX_RANK];
    shape_chunk_corner(&file->layout.of[place.array], place, found);
    copy_sizes(corner, found);
}

struct array_file *array_file_adopt(struct h5_file h5, const struct layout *layout)
{
    struct array_file *file = allocate(1, sizeof *file);
    *file = (struct array_file){.h5 = h5, .layout = *layout, .descriptor = -1};
    return file;
}

struct array_file *array_file_create(const char *temporary_path, const struct layout *layout)
{
    struct array_file *file = array_file_adopt(h5_create(temporary_path), layout);
    file->descriptor = open(temporary_path, O_WRONLY | O_CLOEXEC);
    h5_check_system(temporary_path, file->descriptor);
    return file;
}

/* On a full disk, closing a dataset can be the only call that says so. */
static void close_library_side(struct array_file *file)
{
    h5_lock();
    for (int array = 0; array < ARRAY_COUNT; array++)
        if (file->datasets[array])
            h5_check(&file->h5, H5Dclose(file->datasets[array]));
    h5_close(&file->h5);
    h5_unlock();
}

void array_file_close(struct array_file *file)
{
    close_library_side(file);
    free(file);
}

void array_file_flush(struct array_file *file)
{
    h5_check_system(file->h5.path, fdatasync(file->descriptor));
}

uint64_t array_file_publish(struct array_file *file, const char *path)
{
    char *temporary_path = text_format("%s", file->h5.path);
    close_library_side(file);
    struct stat status;
    h5_check_system(temporary_path, fsync(file->descriptor));
    h5_check_system(temporary_path, fstat(file->descriptor, &status));
    h5_check_system(temporary_path, close(file->descriptor));
    if (rename(temporary_path, path) != 0)
        fail("cannot rename %s to %s: %s", temporary_path, path, strerror(errno));
    free(temporary_path);
    free(file);
    return (uint64_t)status.st_size;
}

static hid_t stored_type(enum element element)
{
    if (element == ELEMENT_SIGN)
        return H5T_STD_I8LE;
    return element == ELEMENT_REAL ? H5T_IEEE_F64LE : H5T_STD_I64LE;
}

hid_t array_create_dataset(const struct h5_file *h5, const struct array_shape *shape)
{
    hsize_t extent[MAX_RANK], limit[MAX_RANK], chunk[MAX_RANK];
    copy_sizes(extent, shape->extent);
    copy_sizes(limit, shape->extent);
    copy_sizes(chunk, shape->chunk);
    /* Then a chunk may be wider than a short run, and a part indexes only the chunks it holds. */
    if (shape->has_columns)
        limit[1] = H5S_UNLIMITED;
    hid_t space = h5_check(h5, H5Screate_simple(shape->rank, extent, limit));
    hid_t creation = h5_check(h5, H5Pcreate(H5P_DATASET_CREATE));
    h5_check(h5, H5Pset_chunk(creation, shape->rank, chunk));
    if (shape->element == ELEMENT_SIGN) {
        const int8_t up = 1;
        h5_check(h5, H5Pset_fill_value(creation, H5T_NATIVE_INT8, &up));
        h5_check(h5, H5Pset_scaleoffset(creation, H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT));
        h5_check(h5, H5Pset_deflate(creation, SIGN_DEFLATE_LEVEL));
    } else {
        h5_check(h5, H5Pset_shuffle(creation));
        h5_check(h5, H5Pset_deflate(creation, NUMBER_DEFLATE_LEVEL));
    }
    h5_check(h5, H5Pset_fletcher32(creation));
    hid_t dataset = h5_check(h5, H5Dcreate2(h5->id, shape->name, stored_type(shape->element), space,
                                            H5P_DEFAULT, creation, H5P_DEFAULT));
    H5Pclose(creation);
    H5Sclose(space);
    return dataset;
}

static bool is_native(const struct h5_file *h5, hid_t dataset, const struct array_shape *shape)
{
    const H5Z_filter_t filters[FILTER_COUNT] = {
        shape->element == ELEMENT_SIGN ? H5Z_FILTER_SCALEOFFSET : H5Z_FILTER_SHUFFLE,
        H5Z_FILTER_DEFLATE, H5Z_FILTER_FLETCHER32};
    hid_t creation = h5_check(h5, H5Dget_create_plist(dataset));
    hid_t type = h5_check(h5, H5Dget_type(dataset));
    hsize_t chunk[MAX_RANK];
    bool is_same = H5Tequal(type, stored_type(shape->element)) > 0 &&
                   H5Pget_nfilters(creation) == FILTER_COUNT &&
                   H5Pget_chunk(creation, MAX_RANK, chunk) == shape->rank;
    for (int axis = 0; is_same && axis < shape->rank; axis++)
        is_same = chunk[axis] == shape->chunk[axis];
    for (unsigned i = 0; is_same && i < FILTER_COUNT; i++)
        is_same = H5Pget_filter2(creation, i, NULL, NULL, NULL, 0, NULL, NULL) == filters[i];
    H5Tclose(type);
    H5Pclose(creation);
    return is_same;
}

/* Negative if a stored dataset cannot be opened. */
static hid_t try_dataset(struct array_file *file, enum array array)
{
    const struct array_shape *shape = &file->layout.of[array];
    if (file->datasets[array])
        return file->datasets[array];
    if (file->h5.is_new)
        return file->datasets[array] = array_create_dataset(&file->h5, shape);
    hid_t dataset = H5Dopen2(file->h5.id, shape->name, H5P_DEFAULT);
    if (dataset >= 0) {
        file->datasets[array] = dataset;
        file->is_native[array] = is_native(&file->h5, dataset, shape);
    }
    return dataset;
}

hid_t array_file_dataset(struct array_file *file, enum array array)
{
    return h5_check(&file->h5, try_dataset(file, array));
}

static char *extent_text(int rank, const hsize_t *extent)
{
    char *text = text_format("(");
    for (int axis = 0; axis < rank; axis++)
        text_append(&text, "%s%" PRIu64, axis ? ", " : "", (uint64_t)extent[axis]);
    text_append(&text, ")");
    return text;
}

static char *array_flaw(struct array_file *file, enum array array)
{
    const struct array_shape *shape = &file->layout.of[array];
    if (!h5_has_dataset(&file->h5, shape->name))
        return text_format("has no dataset %s", shape->name);
    hsize_t found[H5S_MAX_RANK], wanted[MAX_RANK];
    hid_t space = h5_check(&file->h5, H5Dget_space(array_file_dataset(file, array)));
    int rank = (int)h5_check(&file->h5, H5Sget_simple_extent_dims(space, found, NULL));
    H5Sclose(space);
    copy_sizes(wanted, shape->extent);
    char *found_text = extent_text(rank, found), *wanted_text = extent_text(shape->rank, wanted);
    char *flaw = NULL;
    if (strcmp(found_text, wanted_text) != 0)
        flaw = text_format("has the dataset %s in the shape %s, where its config gives %s",
                           shape->name, found_text, wanted_text);
    free(found_text);
    free(wanted_text);
    return flaw;
}

char *array_file_flaw(struct array_file *file)
{
    char *flaw = NULL;
    h5_lock();
    for (int array = 0; array < ARRAY_COUNT && !flaw; array++)
        if (file->layout.of[array].is_present)
            flaw = array_flaw(file, array);
    h5_unlock();
    return flaw;
}

void array_file_write_stored(struct array_file *file, struct chunk_place place,
                             struct stored_chunk chunk)
{
    hsize_t corner[MAX_RANK];
    find_corner(file, place, corner);
    h5_lock();
    h5_check(&file->h5, H5Dwrite_chunk(array_file_dataset(file, place.array), H5P_DEFAULT, 0,
                                       corner, chunk.size, chunk.bytes));
    uint64_t before = file->bytes_written, after = file->bytes_written += chunk.size;
    h5_unlock();
    /* Only a hint: the disk starts now, and the fsync that counts finds little left to do. */
    if (before / WRITE_BACK_BYTES != after / WRITE_BACK_BYTES)
        sync_file_range(file->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
}

void array_file_write(struct array_file *file, struct chunk_place place, const void *values)
{
    struct stored_chunk chunk = chunk_encode(&file->layout.of[place.array], values);
    array_file_write_stored(file, place, chunk);
    free(chunk.bytes);
}

void array_file_write_lattices(struct array_file *file, struct chunk_place place,
                               const uint8_t *packed)
{
    const struct array_shape *shape = &file->layout.of[place.array];
    int side = file->layout.side;
    size_t size = shape_chunk_bytes(shape), rows = shape_band_rows(shape, place.band);
    uint64_t slab_sites = shape_chunk_elements(shape) / shape->chunk[0];
    uint8_t *bits = allocate(size, 1);
    for (place.slab = 0; place.slab < shape_slabs(shape); place.slab++) {
        uint64_t first = place.slab * slab_sites;
        memset(bits, 0, size);
        for (size_t row = 0; row < rows; row++)
            bits_insert(bits, row * slab_sites, packed + row * packed_bytes(side) + first / 8,
                        least(slab_sites, site_count(side) - first));
        array_file_write(file, place, bits);
    }
    free(bits);
}

/* 0 if the chunk is missing, or its index is damaged. */
static size_t stored_size(const struct h5_file *h5, hid_t dataset, const hsize_t corner[MAX_RANK])
{
    hsize_t size = 0;
    return h5_succeeded(h5, H5Dget_chunk_storage_size(dataset, corner, &size)) ? size : 0;
}

struct stored_chunk array_file_read_stored(struct array_file *file, struct chunk_place place)
{
    struct stored_chunk chunk = {0};
    hsize_t corner[MAX_RANK];
    find_corner(file, place, corner);
    h5_lock();
    hid_t dataset = try_dataset(file, place.array);
    if (h5_succeeded(&file->h5, dataset) && file->is_native[place.array])
        chunk.size = stored_size(&file->h5, dataset, corner);
    if (chunk.size) {
        chunk.bytes = allocate(chunk.size, 1);
        uint32_t skipped_filters = 0;
        h5_check(&file->h5,
                 H5Dread_chunk(dataset, H5P_DEFAULT, corner, &skipped_filters, chunk.bytes));
    }
    h5_unlock();
    return chunk;
}

static void read_hyperslab(struct array_file *file, struct chunk_place place, void *elements)
{
    const struct h5_file *h5 = &file->h5;
    const struct array_shape *shape = &file->layout.of[place.array];
    hsize_t origin[MAX_RANK] = {0}, corner[MAX_RANK], chunk[MAX_RANK], count[MAX_RANK];
    hsize_t extent[H5S_MAX_RANK] = {0};
    find_corner(file, place, corner);
    copy_sizes(chunk, shape->chunk);
    h5_lock();
    hid_t dataset = array_file_dataset(file, place.array);
    /* HDF5 would read it as zeros, or as spins that are all up. */
    if (file->is_native[place.array] && stored_size(h5, dataset, corner) == 0)
        fail("%s is damaged: a chunk of %s is missing", h5->path, shape->name);
    hid_t stored = h5_check(h5, H5Dget_space(dataset));
    h5_check(h5, H5Sget_simple_extent_dims(stored, extent, NULL));
    for (int axis = 0; axis < shape->rank; axis++)
        count[axis] = least(chunk[axis], extent[axis] - corner[axis]);
    hid_t memory = h5_check(h5, H5Screate_simple(shape->rank, chunk, NULL));
    h5_check(h5, H5Sselect_hyperslab(stored, H5S_SELECT_SET, corner, NULL, count, NULL));
    h5_check(h5, H5Sselect_hyperslab(memory, H5S_SELECT_SET, origin, NULL, count, NULL));
    if (H5Dread(dataset, stored_type(shape->element), memory, stored, H5P_DEFAULT, elements) < 0)
        fail("%s is damaged: its dataset %s fails its checksum, from row %" PRIu64 " on", h5->path,
             shape->name, (uint64_t)corner[0]);
    H5Sclose(memory);
    H5Sclose(stored);
    h5_unlock();
}

void array_file_read_filtered(struct array_file *file, struct chunk_place place, void *values)
{
    const struct array_shape *shape = &file->layout.of[place.array];
    memset(values, 0, shape_chunk_bytes(shape));
    if (shape->element != ELEMENT_SIGN) {
        read_hyperslab(file, place, values);
        return;
    }
    size_t count = shape_chunk_elements(shape);
    int8_t *signs = allocate(count, 1);
    memset(signs, -1, count);
    read_hyperslab(file, place, signs);
    uint8_t *bits = values;
    for (size_t i = 0; i < count; i++) {
        if (signs[i] != 1 && signs[i] != -1)
            fail("%s is damaged: its dataset %s holds a %d", file->h5.path, shape->name, signs[i]);
        bits[i / 8] |= (uint8_t)((signs[i] > 0) << (7 - i % 8));
    }
    free(signs);
}
