#include "model/names.h"

#include <fnmatch.h>

#include "base/strings.h"

struct net_name net_name(const char *parent, const char *child)
{
    struct net_name name;
    string_format(name.text, sizeof name.text, "%s%s%s", parent, *parent ? "." : "", child);
    return name;
}

struct net_name net_numbered(const char *parent, int child)
{
    char digits[16];
    string_format(digits, sizeof digits, "%d", child);
    return net_name(parent, digits);
}

bool model_name_matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, 0) == 0 || fnmatch(net_name(pattern, "*").text, name, 0) == 0;
}

bool model_names_match(struct name_list patterns, const char *name)
{
    for (int i = 0; i < patterns.count; i++)
        if (model_name_matches(patterns.items[i], name))
            return true;
    return false;
}
