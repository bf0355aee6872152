/* A lattice for gather.h that holds no spins. It notes each address that is read, and gives one
 * binary digit of a *label* that tells each bit of each load from all the others. */
#ifndef ISING_AUDIT_TRACE_H
#define ISING_AUDIT_TRACE_H

#include "multispin/gather.h"

enum { LOADS = 8, WHOLE_CELL = LAYERS };

struct load {
    uint32_t array, tid, layer;
};

struct trace {
    struct load loads[LOADS];
    uint32_t count;
};

/* label = (load * LAYERS + layer) * WORD_BITS + bit */
enum { BIT_DIGITS = 5, LABEL_DIGITS = 10 };

struct lattice {
    struct trace *trace;
    uint32_t digit;
    word invert;
};

INLINE word label_word(const struct lattice *lattice, uint32_t load, uint32_t layer)
{
    static const word of_bit[BIT_DIGITS] = {0xAAAAAAAAU, 0xCCCCCCCCU, 0xF0F0F0F0U, 0xFF00FF00U,
                                            0xFFFF0000U};
    if (lattice->digit < BIT_DIGITS)
        return of_bit[lattice->digit] ^ lattice->invert;
    bool set = (load * LAYERS + layer) >> (lattice->digit - BIT_DIGITS) & 1;
    return (set ? ALL_SITES : 0) ^ lattice->invert;
}

INLINE uint32_t note_load(struct trace *trace, uint32_t tid, struct reach reach, uint32_t layer)
{
    uint32_t load = trace->count++ % LOADS;
    trace->loads[load] = (struct load){reached_array(reach), reached_tid(reach, tid), layer};
    return load;
}

INLINE struct cell load_cell(const struct lattice *lattice, uint32_t tid, struct reach reach)
{
    uint32_t load = note_load(lattice->trace, tid, reach, WHOLE_CELL);
    struct cell cell;
    UNROLLED_FOR(layer, LAYERS)
        cell.layer[layer] = label_word(lattice, load, layer);
    return cell;
}

INLINE word load_layer(const struct lattice *lattice, uint32_t tid, struct reach reach,
                       uint32_t layer, uint32_t face_layer)
{
    layer = reach.at_face ? face_layer : layer;
    return label_word(lattice, note_load(lattice->trace, tid, reach, layer), layer);
}

INLINE struct trace trace_gather(const struct layout *layout, const struct pass *pass,
                                 const struct edges *edges, uint32_t tid)
{
    struct trace trace = {.count = 0};
    struct lattice lattice = {&trace, 0, 0};
    gather(&lattice, layout, pass, edges, tid);
    return trace;
}

#endif
