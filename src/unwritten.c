/* Keeps the program linking until every command exists. */
#include "commands.h"
#include "fail.h"

#define UNWRITTEN(name)                                   \
    __attribute__((weak)) int name(int argc, char **argv) \
    {                                                     \
        (void)argc;                                       \
        fail("%s is not written yet", argv[0]);           \
    }

UNWRITTEN(command_audit)
