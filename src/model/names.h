/* The dotted names of layers and tensors, and the patterns that users pick them by. */
#pragma once

#include "experiment/spec.h"

struct net_name {
    char text[256];
};

/* "parent.child", or "child" under an empty parent. */
struct net_name net_name(const char *parent, const char *child);
struct net_name net_numbered(const char *parent, int child);

/* Whether a layer or tensor is the one that `pattern` names, or lies inside that. */
bool model_name_matches(const char *pattern, const char *name);
bool model_names_match(struct name_list patterns, const char *name); /* any of them */
