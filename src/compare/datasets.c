#include "compare/datasets.h"

#include "integers.h"
#include "number.h"

#include <math.h>
#include <string.h>

enum { BLOCK_VALUES = 1 << 18 };

struct dataset {
    const struct h5_file *file;
    hid_t id, space, type;
    bool is_there;
    int rank;
    hsize_t extent[H5S_MAX_RANK];
};

static struct dataset open_dataset(const struct h5_file *file, const char *name)
{
    struct dataset dataset = {file, .id = H5I_INVALID_HID, H5I_INVALID_HID, H5I_INVALID_HID};
    /* It is negative where a group on the way is missing. */
    if (H5Oexists_by_name(file->id, name, H5P_DEFAULT) > 0)
        dataset.id = h5_check(file, H5Oopen(file->id, name, H5P_DEFAULT));
    if ((dataset.is_there = H5Iget_type(dataset.id) == H5I_DATASET)) {
        dataset.space = h5_check(file, H5Dget_space(dataset.id));
        dataset.type = h5_check(file, H5Dget_type(dataset.id));
        dataset.rank = h5_read_extent(file, dataset.id, dataset.extent);
        if (dataset.rank == 0)
            dataset.extent[0] = (hsize_t)H5Sget_simple_extent_npoints(dataset.space);
    }
    return dataset;
}

static void close_dataset(const struct dataset *dataset)
{
    h5_release(&dataset->type);
    h5_release(&dataset->space);
    h5_release(&dataset->id);
}

static bool is_number(hid_t type)
{
    return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
}

/* Values in memory hold padding and pointers, which do not count. */
static bool are_equal(hid_t type, const char *a, const char *b)
{
    H5T_class_t class = H5Tget_class(type);
    bool is_equal = true;
    if (class == H5T_COMPOUND) {
        for (unsigned i = 0; is_equal && i < (unsigned)H5Tget_nmembers(type); i++) {
            SCOPED_ID member = H5Tget_member_type(type, i);
            size_t offset = H5Tget_member_offset(type, i);
            is_equal = are_equal(member, a + offset, b + offset);
        }
    } else if (class == H5T_ARRAY || class == H5T_VLEN) {
        SCOPED_ID element = H5Tget_super(type);
        size_t size = H5Tget_size(element);
        hvl_t x = {H5Tget_size(type) / size, (void *)a}, y = {x.len, (void *)b};
        if (class == H5T_VLEN) {
            memcpy(&x, a, sizeof x);
            memcpy(&y, b, sizeof y);
        }
        is_equal = x.len == y.len;
        for (size_t i = 0; is_equal && i < x.len; i++)
            is_equal = are_equal(element, (char *)x.p + i * size, (char *)y.p + i * size);
    } else if (H5Tis_variable_str(type) > 0) {
        const char *x, *y;
        memcpy((void *)&x, a, sizeof x);
        memcpy((void *)&y, b, sizeof y);
        is_equal = strcmp(x ? x : "", y ? y : "") == 0;
    } else {
        is_equal = memcmp(a, b, H5Tget_size(type)) == 0;
    }
    return is_equal;
}

/* Indices [first, first + count) of its first axis, into `values`. Returns their space. */
static hid_t read_slice(const struct dataset *dataset, hid_t type, hsize_t first, hsize_t count,
                        void *values)
{
    const struct h5_file *h5 = dataset->file;
    hsize_t corner[H5S_MAX_RANK] = {first}, size[H5S_MAX_RANK];
    memcpy(size, dataset->extent, sizeof size);
    size[0] = count;
    if (dataset->rank > 0)
        h5_check(h5, H5Sselect_hyperslab(dataset->space, H5S_SELECT_SET, corner, NULL, size, NULL));
    hid_t space = h5_check(h5, H5Screate_simple(dataset->rank, size, NULL));
    h5_check(h5, H5Dread(dataset->id, type, space, dataset->space, H5P_DEFAULT, values));
    return space;
}

/* Numbers are read as long double, which holds those of every width exactly. */
static void note_first_difference(char **lines, const char *name, const struct dataset *a,
                                  const struct dataset *b)
{
    bool are_numbers = is_number(a->type), is_found = false;
    hid_t type = are_numbers ? H5T_NATIVE_LDOUBLE : a->type;
    hsize_t length = least(a->extent[0], b->extent[0]), each = 1;
    for (int axis = 1; axis < a->rank; axis++)
        each *= a->extent[axis];
    for (hsize_t first = 0, count; each && first < length && !is_found; first += count) {
        count = clamped(BLOCK_VALUES / each, 1, length - first);
        size_t size = H5Tget_size(type), i = 0;
        SCOPED char *x = allocate(count * each, size), *y = allocate(count * each, size);
        SCOPED_ID space = read_slice(a, type, first, count, x),
                  same = read_slice(b, type, first, count, y);
        const long double *m = (void *)x, *n = (void *)y;
        while (i < count * each && (are_numbers ? m[i] == n[i] || (isnan(m[i]) && isnan(n[i]))
                                                : are_equal(type, x + i * size, y + i * size)))
            i++;
        if ((is_found = i < count * each))
            text_append(lines, "%s: value %" PRIu64 " %s", name, (uint64_t)(first * each + i),
                        are_numbers ? "is " : "differs\n");
        if (is_found && H5Tget_class(a->type) == H5T_INTEGER)
            text_append(lines, "%.0Lf against %.0Lf\n", m[i], n[i]);
        else if (is_found && are_numbers)
            text_append(lines, "%s against %s\n", number_format((double)m[i]).text,
                        number_format((double)n[i]).text);
        H5Dvlen_reclaim(type, space, H5P_DEFAULT, x);
        H5Dvlen_reclaim(type, same, H5P_DEFAULT, y);
    }
}

struct walk {
    const struct h5_file *a, *b;
    const char *const *compared; /* NULL on the way back, which only finds what is missing */
    char **lines;
};

static void compare_dataset(struct walk *walk, const char *name, const struct dataset *a,
                            const struct dataset *b)
{
    if (H5Tget_class(a->type) != H5Tget_class(b->type) ||
        (!is_number(a->type) && H5Tequal(a->type, b->type) <= 0)) {
        text_append(walk->lines, "%s: holds another type of value\n", name);
        return;
    }
    for (const char *const *compared = walk->compared; *compared; compared++)
        if (strcmp(*compared, name) == 0)
            return;
    if (a->rank != b->rank ||
        memcmp(a->extent + 1, b->extent + 1, sizeof a->extent - sizeof *a->extent) != 0) {
        text_append(walk->lines, "%s: has another shape\n", name);
        return;
    }
    uint64_t length_a = a->extent[0], length_b = b->extent[0];
    if (length_a != length_b)
        text_append(walk->lines, "%s: %" PRIu64 " %s against %" PRIu64 "; %s is shorter\n", name,
                    length_a, a->rank > 1 ? "rows" : "values", length_b,
                    (length_a < length_b ? a : b)->file->path);
    note_first_difference(walk->lines, name, a, b);
}

static herr_t visit(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    (void)root, (void)link;
    struct walk *walk = context;
    SCOPED_BY(close_dataset)
    struct dataset a = open_dataset(walk->a, name), b = open_dataset(walk->b, name);
    if (a.is_there && !b.is_there)
        text_append(walk->lines, "%s: missing from %s\n", name, walk->b->path);
    else if (a.is_there && walk->compared)
        compare_dataset(walk, name, &a, &b);
    return 0;
}

void datasets_compare(const struct h5_file *a, const struct h5_file *b, const char *const *compared,
                      char **lines)
{
    HOLD_HDF5_LOCK;
    struct walk there = {a, b, compared, lines}, back = {b, a, NULL, lines};
    h5_check(a, H5Lvisit(a->id, H5_INDEX_NAME, H5_ITER_INC, visit, &there));
    h5_check(b, H5Lvisit(b->id, H5_INDEX_NAME, H5_ITER_INC, visit, &back));
}
