/* Keeps the program linking until every command exists. */
#include "commands.h"
#include "fail.h"

#define UNWRITTEN(name)                                   \
    __attribute__((weak)) int name(int argc, char **argv) \
    {                                                     \
        (void)argc;                                       \
        fail("%s is not written yet", argv[0]);           \
    }

UNWRITTEN(command_run)
UNWRITTEN(command_summary)
UNWRITTEN(command_compare)
UNWRITTEN(command_analyze)
UNWRITTEN(command_collect)
UNWRITTEN(command_export)
UNWRITTEN(command_audit)
