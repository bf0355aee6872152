#include "store/layout.h"

#include "integers.h"
#include "system/packed.h"

#include <math.h>

enum {
    CHUNK_SITES = 1 << 21,   /* 256 KiB in a file, 2 MiB when a user reads it as int8 */
    COLUMN_VALUES = 1 << 20, /* of a series over all chains: a run holds this much unwritten */
    AIM_BANDS = 64,          /* enough for the cores of a host to compress side by side */
    LEAST_BAND = 4,
    LEAST_CHUNK_VALUES = 512,
    MOST_WIDTH = 4096,
    MOST_QUENCH_WIDTH = 64,
    SWEEP_CHUNK = 1 << 15,
};

static size_t choose_band(const struct job *job)
{
    size_t wanted = greatest(job->n_chains / AIM_BANDS, least(job->n_chains, LEAST_BAND));
    size_t band = greatest(1, least(wanted, CHUNK_SITES / site_count(job->size->side)));
    if (band >= job->group_chains)
        return band - band % job->group_chains;
    while (job->group_chains % band != 0)
        band--;
    return band;
}

static size_t choose_width(const struct run_info *info, size_t band)
{
    size_t wanted =
        greatest(COLUMN_VALUES / greatest(info->job.n_chains, 1), LEAST_CHUNK_VALUES / band);
    size_t most = info->is_quench ? MOST_QUENCH_WIDTH : MOST_WIDTH / least(band, LEAST_BAND);
    size_t width = 4;
    while (2 * width <= least(wanted, most))
        width *= 2;
    return width;
}

/* A multiple of 8 planes, so that every slab of a packed lattice starts on a byte. The last slab
 * is stored full-sized, so it overhangs by less than 8. */
static uint64_t slab_planes(int side)
{
    uint64_t planes = (uint64_t)side;
    if (site_count(side) <= CHUNK_SITES)
        return planes;
    uint64_t eights = greatest(1, CHUNK_SITES / (8 * planes * planes));
    while (divide_up(planes, 8) % eights != 0)
        eights--;
    return 8 * eights;
}

static struct array_shape *declare(struct array_shape *shape, const char *name, const char *meaning,
                                   enum element element, bool is_present)
{
    *shape = (struct array_shape){
        .is_present = is_present, .name = name, .meaning = meaning, .element = element};
    return shape;
}

static void add_axis(struct array_shape *shape, const char *scale, uint64_t extent, uint64_t chunk)
{
    shape->axes[shape->rank] = scale;
    shape->extent[shape->rank] = extent;
    shape->chunk[shape->rank++] = chunk;
}

static void add_columns(struct array_shape *shape, const char *scale, uint64_t extent,
                        uint64_t chunk)
{
    shape->has_columns = true;
    add_axis(shape, scale, extent, chunk);
}

static void add_lattice(struct array_shape *shape, int side)
{
    add_axis(shape, "z", (uint64_t)side, slab_planes(side));
    add_axis(shape, "y", (uint64_t)side, (uint64_t)side);
    add_axis(shape, "x", (uint64_t)side, (uint64_t)side);
}

static void lay_out_chains(struct layout *layout, const struct run_info *info)
{
    struct array_shape *shape;
    for (int s = 0; s < SERIES_COUNT; s++) {
        const struct observable *kind = &observables[s];
        shape = declare(&layout->of[s], kind->name, kind->meaning,
                        kind->real_of ? ELEMENT_REAL : ELEMENT_INT64, info->series & SERIES_BIT(s));
        add_axis(shape, "chain", info->n_chains, layout->band);
        add_columns(shape, "sweep", info->measurements.count, kind->axis ? 1 : layout->width);
        if (kind->axis)
            add_axis(shape, kind->axis, series_length(s, info->side), series_length(s, info->side));
    }

    shape = declare(&layout->of[ARRAY_SPINS], "spins", "snapshots", ELEMENT_SIGN, true);
    add_axis(shape, "chain", info->n_chains, layout->band);
    add_columns(shape, "snapshot_sweep", info->snapshots.count, 1);
    add_lattice(shape, info->side);

    shape = declare(&layout->of[ARRAY_FINAL_SPINS], "final_spins", "spins after the last sweep",
                    ELEMENT_SIGN, info->has_final_spins);
    add_axis(shape, "chain", info->n_chains, layout->band);
    add_lattice(shape, info->side);

    shape = declare(&layout->of[ARRAY_LADDER_STATE], "ladder_state",
                    "swaps, round trips and heading after the last sweep", ELEMENT_INT64,
                    info->has_final_spins && info->exchange_every);
    add_axis(shape, "chain", info->n_chains, layout->band);
    add_axis(shape, "ladder_field", LADDER_FIELDS, LADDER_FIELDS);
}

static void lay_out_disorder(struct layout *layout, const struct run_info *info)
{
    size_t band = clamped(info->n_samples, 1, layout->band);
    struct array_shape *shape = declare(&layout->of[ARRAY_FIELD_SIGNS], "field_signs", "sign(h_i)",
                                        ELEMENT_SIGN, info->disorder.random_field != 0);
    add_axis(shape, "disorder_sample", info->n_samples, band);
    add_lattice(shape, info->side);

    shape = declare(&layout->of[ARRAY_BONDS], "bonds", "J to the site at x + 1, y + 1, z + 1",
                    ELEMENT_SIGN, info->disorder.negative_bonds != 0);
    add_axis(shape, "disorder_sample", info->n_samples, band);
    add_columns(shape, "axis", BOND_AXES, 1);
    add_lattice(shape, info->side);
}

static void lay_out_sweeps(struct array_shape *shape, const char *name, uint64_t count)
{
    declare(shape, name, "sweeps since the start of thermalisation", ELEMENT_INT64, true);
    add_axis(shape, NULL, count, clamped(count, 1, SWEEP_CHUNK));
}

struct layout layout_of(const struct run_info *info)
{
    struct layout layout = {.side = info->side, .band = choose_band(&info->job)};
    layout.width = choose_width(info, layout.band);
    lay_out_chains(&layout, info);
    lay_out_disorder(&layout, info);
    lay_out_sweeps(&layout.of[ARRAY_SWEEP], "sweep", info->measurements.count);
    lay_out_sweeps(&layout.of[ARRAY_SNAPSHOT_SWEEP], "snapshot_sweep", info->snapshots.count);
    return layout;
}

uint64_t shape_bands(const struct array_shape *shape)
{
    return divide_up(shape->extent[0], shape->chunk[0]);
}

uint64_t shape_columns(const struct array_shape *shape)
{
    return shape->has_columns ? divide_up(shape->extent[1], shape->chunk[1]) : 1;
}

uint64_t shape_slabs(const struct array_shape *shape)
{
    if (shape->element != ELEMENT_SIGN)
        return 1;
    return divide_up(shape->extent[shape->rank - 3], shape->chunk[shape->rank - 3]);
}

size_t shape_band_rows(const struct array_shape *shape, uint64_t band)
{
    return least(shape->chunk[0], shape->extent[0] - band * shape->chunk[0]);
}

size_t shape_chunk_elements(const struct array_shape *shape)
{
    size_t elements = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        elements *= shape->chunk[axis];
    return elements;
}

size_t shape_chunk_bytes(const struct array_shape *shape)
{
    size_t elements = shape_chunk_elements(shape);
    return shape->element == ELEMENT_SIGN ? elements / 8 + 1 : elements * 8;
}

void shape_chunk_corner(const struct array_shape *shape, struct chunk_place place,
                        uint64_t corner[MAX_RANK])
{
    for (int axis = 0; axis < MAX_RANK; axis++)
        corner[axis] = 0;
    corner[0] = place.band * shape->chunk[0];
    if (shape->has_columns)
        corner[1] = place.column * shape->chunk[1];
    if (shape->element == ELEMENT_SIGN)
        corner[shape->rank - 3] = place.slab * shape->chunk[shape->rank - 3];
}

static double bytes_per_element(const struct array_shape *shape, int side)
{
    if (shape->element == ELEMENT_SIGN)
        return 1.0 / 8;
    if (shape->element == ELEMENT_REAL)
        return 7.5;
    if (!shape->axes[0])
        return 0.5;
    return (2.5 * log2(side) + 5) / 8; /* M spreads as L^2.5; its sign costs again in high bytes */
}

double layout_disk_bytes(const struct layout *layout)
{
    const double description = 32768, per_chunk = 64;
    double bytes = description;
    for (int array = 0; array < ARRAY_COUNT; array++) {
        const struct array_shape *shape = &layout->of[array];
        if (!shape->is_present)
            continue;
        double elements = 1;
        for (int axis = 0; axis < shape->rank; axis++)
            elements *= (double)shape->extent[axis];
        bytes += elements * bytes_per_element(shape, layout->side);
        bytes += per_chunk * (double)shape_bands(shape) * (double)shape_columns(shape);
    }
    return bytes;
}
