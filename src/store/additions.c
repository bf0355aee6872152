#include "store/additions.h"

#include <hdf5_hl.h>
#include <sys/stat.h>

struct copying {
    const struct h5_file *from, *to;
    hid_t object; /* in `to`, that gets attributes and scales */
    void (*step)(hid_t original, struct copying *copying);
};

static void copy_symbolic_link(const struct copying *copying, const char *name,
                               const H5L_info_t *link)
{
    SCOPED char *value = allocate(link->u.val_size, 1);
    h5_check(copying->from,
             H5Lget_val(copying->from->id, name, value, link->u.val_size, H5P_DEFAULT));
    hid_t root = copying->to->id;
    if (link->type == H5L_TYPE_SOFT)
        h5_check(copying->to, H5Lcreate_soft(value, root, name, H5P_DEFAULT, H5P_DEFAULT));
    else
        h5_check(copying->to, H5Lcreate_ud(root, name, link->type, value, link->u.val_size,
                                           H5P_DEFAULT, H5P_DEFAULT));
}

/* Attributes follow later: H5Ocopy would leave those of dimension scales pointing nowhere. */
static herr_t copy_link(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    const struct copying *copying = context;
    if (h5_has_dataset(copying->to, name))
        return 0;
    if (link->type != H5L_TYPE_HARD) {
        copy_symbolic_link(copying, name, link);
        return 0;
    }
    hid_t options = h5_check(copying->to, H5Pcreate(H5P_OBJECT_COPY));
    h5_check(copying->to, H5Pset_copy_object(options, H5O_COPY_WITHOUT_ATTR_FLAG));
    h5_check(copying->to, H5Ocopy(root, name, copying->to->id, name, options, H5P_DEFAULT));
    return H5Pclose(options);
}

static herr_t copy_attribute(hid_t object, const char *name, const H5A_info_t *info, void *context)
{
    (void)info;
    const struct copying *copying = context;
    const struct h5_file *from = copying->from, *to = copying->to;
    hid_t original = h5_check(from, H5Aopen(object, name, H5P_DEFAULT));
    SCOPED_ID stored_type = h5_check(from, H5Aget_type(original));
    SCOPED_ID type = h5_check(from, H5Tcopy(stored_type)); /* a named type belongs to its file */
    /* Ours on the root say how far the run has got. Those on datasets only describe them. */
    bool exists = h5_check(to, H5Aexists(copying->object, name));
    if ((!exists || copying->object != to->id) && !H5Tdetect_class(type, H5T_REFERENCE)) {
        if (exists)
            h5_check(to, H5Adelete(copying->object, name));
        SCOPED_ID space = h5_check(from, H5Aget_space(original));
        SCOPED void *values =
            allocate((size_t)H5Sget_simple_extent_npoints(space), H5Tget_size(type));
        h5_check(from, H5Aread(original, type, values));
        hid_t copy =
            h5_check(to, H5Acreate2(copying->object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
        h5_check(to, H5Awrite(copy, type, values));
        h5_check(to, H5Aclose(copy));
        H5Dvlen_reclaim(type, space, H5P_DEFAULT, values);
    }
    return H5Aclose(original);
}

/* A scale that has grown no longer describes the axis of a dataset that has not. */
static herr_t attach_scale(hid_t dataset, unsigned axis, hid_t old_scale, void *context)
{
    (void)dataset;
    const struct copying *copying = context;
    size_t size = (size_t)h5_check(copying->from, H5Iget_name(old_scale, NULL, 0)) + 1;
    SCOPED char *name = allocate(size, 1);
    H5Iget_name(old_scale, name, size);
    hid_t scale = h5_check(copying->to, H5Dopen2(copying->to->id, name, H5P_DEFAULT));
    hsize_t length[H5S_MAX_RANK] = {0}, extent[H5S_MAX_RANK] = {0};
    h5_read_extent(copying->to, scale, length);
    h5_read_extent(copying->to, copying->object, extent);
    if (length[0] == extent[axis] && H5DSis_attached(copying->object, scale, axis) <= 0)
        h5_check(copying->to, H5DSattach_scale(copying->object, scale, axis));
    return H5Dclose(scale);
}

static void copy_attributes(hid_t original, struct copying *copying)
{
    h5_check(copying->from,
             H5Aiterate2(original, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, copy_attribute, copying));
}

static void attach_scales(hid_t original, struct copying *copying)
{
    /* It is negative past the last axis, and for a group. */
    for (unsigned axis = 0; axis < H5S_MAX_RANK && H5DSget_num_scales(original, axis) >= 0; axis++)
        H5DSiterate_scales(original, axis, NULL, attach_scale, copying);
}

static herr_t copy_from_object(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    if (link->type != H5L_TYPE_HARD)
        return 0;
    struct copying copying = *(const struct copying *)context;
    hid_t original = h5_check(copying.from, H5Oopen(root, name, H5P_DEFAULT));
    copying.object = h5_check(copying.to, H5Oopen(copying.to->id, name, H5P_DEFAULT));
    copying.step(original, &copying);
    h5_check(copying.to, H5Oclose(copying.object));
    return H5Oclose(original);
}

void additions_copy(const char *old_path, const struct h5_file *to)
{
    HOLD_HDF5_LOCK;
    SCOPED_BY(h5_close) struct h5_file from = h5_open(old_path, OPEN_OR_FAIL);
    struct copying copying = {&from, to, to->id, copy_attributes};
    h5_check(&from, H5Literate(from.id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, copy_link, &copying));
    copy_attributes(from.id, &copying);
    h5_check(&from, H5Lvisit(from.id, H5_INDEX_NAME, H5_ITER_NATIVE, copy_from_object, &copying));
    copying.step = attach_scales; /* only now, since attributes say what is a scale */
    h5_check(&from, H5Lvisit(from.id, H5_INDEX_NAME, H5_ITER_NATIVE, copy_from_object, &copying));
    struct stat old;
    if (stat(old_path, &old) == 0)
        chmod(to->path, old.st_mode & ACCESSPERMS); /* not every file system has permissions */
}
