#ifndef ISING_AUDIT_H
#define ISING_AUDIT_H
#include <stdbool.h>
struct verdict {
    char fault[256];
};
static inline bool audit_before_run(int side, struct verdict *verdict)
{
    (void)verdict;
    return side > 0;
}
#endif
