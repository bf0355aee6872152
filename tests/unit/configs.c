#include "unit.h"

#include "configs.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

struct config *try_config(const char *text, const char *sets, struct error *error)
{
    const char *arguments[32] = {0};
    size_t count = 0;
    char *copy = text_format("%s", sets);
    for (char *rest = copy; rest && *rest && count < COUNT(arguments);)
        arguments[count++] = strsep(&rest, "|");
    struct config *config = config_parse_with(text, "configs/c.ini", arguments, count, NULL, error);
    free(copy);
    return config;
}

struct config *must_config(const char *text, const char *sets)
{
    struct error error;
    struct config *config = try_config(text, sets, &error);
    if (config)
        return config;
    fail_msg("%s\nwith --set %s on:\n%s", error.text, sets, text);
    abort();
}
