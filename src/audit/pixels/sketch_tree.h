/* A k-d tree, which finds most of the sketches near to one in a time that hardly depends on how
 * many there are. Once built it does not change, and any thread may search it. */
#pragma once

#include "audit/pixels/sketch.h"

struct sketch_entry {
    struct sketch sketch;
    int image;
    bool is_mirrored;
};

/* Give it the entries, which it reorders and frees, and leave the rest zero. */
struct sketch_tree {
    struct sketch_entry *entries;
    int count;
    struct sketch_node *nodes;
    size_t node_count, node_capacity;
};

enum status sketch_tree_build(struct sketch_tree *tree, struct error *err);
void sketch_tree_free(struct sketch_tree *tree);

enum { SKETCH_TREE_LEAVES = 12 };

struct sketch_leaf {
    const struct sketch_entry *entries;
    int count;
};

/* The nearest leaves, of those that may hold something within this squared distance. Returns how
 * many. */
int sketch_tree_search(const struct sketch_tree *tree, const struct sketch *sketch, int within,
                       struct sketch_leaf leaves[SKETCH_TREE_LEAVES]);
