/* Union-find, for many threads at once. Each member points to a lower one of its set, or to itself
 * if it is the root. So the root is the lowest member, in whatever order the sets were joined. */
#ifndef ISING_FOREST_H
#define ISING_FOREST_H

#include "cluster/block.h"

struct forest {
    uint32_t *parent;
    uint32_t size;
    enum scope scope;
};

KERNEL_INLINE uint32_t *pointer_of(struct forest forest, uint32_t member)
{
    CHECK_INDEX(member, forest.size);
    return forest.parent + member;
}

KERNEL_INLINE uint32_t parent_of(struct forest forest, uint32_t member)
{
    return peek(forest.scope, pointer_of(forest, member));
}

KERNEL_INLINE uint32_t grandparent_of(struct forest forest, uint32_t member)
{
    return parent_of(forest, parent_of(forest, member));
}

/* The member is left pointing to it, for those that come after. */
KERNEL_INLINE uint32_t find_root(struct forest forest, uint32_t member)
{
    const uint32_t parent = parent_of(forest, member);
    uint32_t root = parent_of(forest, parent);
    for (uint32_t next; (next = parent_of(forest, root)) != root;)
        root = next;
    /* Nothing is joined while a block looks for roots. Other blocks may be, and must not be undone.
     */
    if (forest.scope == IN_BLOCK || root != parent)
        poke(forest.scope, pointer_of(forest, member), root);
    return root;
}

/* Hangs the higher from the lower. If it had a parent, that is then joined in its place. */
KERNEL_INLINE void join(struct forest forest, uint32_t a, uint32_t b)
{
    while (a != b) {
        const uint32_t high = a > b ? a : b;
        b = a > b ? b : a;
        a = lower_to(forest.scope, pointer_of(forest, high), b);
        a = a == high ? b : a;
    }
}

#endif
