#include "audit/pixels/sketch_tree.h"

#include <stdlib.h>

enum { LEAF_ENTRIES = 48, MOST_TURNS = 256 };

struct sketch_node {
    int first, count; /* of its entries */
    int lower;        /* the node for those below the bar, which the other follows; 0 in a leaf */
    int16_t term, bar;
};

/* At the mean of the term that varies most. */
static void choose_bar(const struct sketch_entry *entries, struct sketch_node *node)
{
    float sums[SKETCH_TERMS] = {0}, squares[SKETCH_TERMS] = {0}, widest = -1;
    for (const struct sketch_entry *entry = entries; entry < entries + node->count; entry++) {
        for (int i = 0; i < SKETCH_TERMS; i++) {
            float value = (float)(entry->sketch.terms[i] - entries->sketch.terms[i]);
            sums[i] += value;
            squares[i] += value * value;
        }
    }
    for (int i = 0; i < SKETCH_TERMS; i++) {
        float mean = sums[i] / (float)node->count, spread = squares[i] - sums[i] * mean;
        if (spread > widest) {
            widest = spread;
            node->term = (int16_t)i;
            node->bar = (int16_t)(entries->sketch.terms[i] + (int)mean);
        }
    }
}

/* Returns how many go below. Those at the bar go to each side in turn, so that a crowd of equal
 * sketches is halved too. */
static int part(struct sketch_entry *entries, const struct sketch_node *node)
{
    int below = 0;
    for (int i = 0; i < node->count; i++) {
        struct sketch_entry entry = entries[i];
        if (entry.sketch.terms[node->term] < node->bar + i % 2) {
            entries[i] = entries[below];
            entries[below++] = entry;
        }
    }
    return CLAMP(below, 1, node->count - 1);
}

static enum status add_node(struct sketch_tree *tree, int first, int count, struct error *err)
{
    if (!memory_reserve(&tree->nodes, &tree->node_capacity, tree->node_count + 1,
                        sizeof *tree->nodes))
        return error_memory(err);
    tree->nodes[tree->node_count++] = (struct sketch_node){first, count};
    return STATUS_OK;
}

enum status sketch_tree_build(struct sketch_tree *tree, struct error *err)
{
    TRY(add_node(tree, 0, tree->count, err));
    for (size_t at = 0; at < tree->node_count; at++) {
        struct sketch_node node = tree->nodes[at];
        if (node.count <= LEAF_ENTRIES)
            continue;
        choose_bar(tree->entries + node.first, &node);
        int below = part(tree->entries + node.first, &node);
        node.lower = (int)tree->node_count;
        tree->nodes[at] = node;
        TRY(add_node(tree, node.first, below, err));
        TRY(add_node(tree, node.first + below, node.count - below, err));
    }
    return STATUS_OK;
}

void sketch_tree_free(struct sketch_tree *tree)
{
    free(tree->entries);
    free(tree->nodes);
    *tree = (struct sketch_tree){0};
}

/* It goes down to a leaf, and then takes up the turning that it missed by the least. */
int sketch_tree_search(const struct sketch_tree *tree, const struct sketch *sketch, int within,
                       struct sketch_leaf leaves[SKETCH_TREE_LEAVES])
{
    struct turn {
        int node, distance;
    } turns[MOST_TURNS];
    turns[0] = (struct turn){0, 0};
    int found = 0;
    for (int count = 1; count > 0 && found < SKETCH_TREE_LEAVES;) {
        int nearest = 0, distance = turns[0].distance;
        for (int i = 1; i < count; i++) {
            nearest = turns[i].distance < distance ? i : nearest;
            distance = MIN(distance, turns[i].distance);
        }
        const struct sketch_node *node = &tree->nodes[turns[nearest].node];
        turns[nearest] = turns[--count];
        while (node->lower) {
            int gap = sketch->terms[node->term] - node->bar;
            turns[count] = (struct turn){node->lower + (gap < 0), distance + gap * gap};
            count += turns[count].distance <= within && count + 1 < MOST_TURNS;
            node = &tree->nodes[node->lower + (gap >= 0)];
        }
        leaves[found++] = (struct sketch_leaf){tree->entries + node->first, node->count};
    }
    return found;
}
