/* A tree halves the images again and again, each time across the gap between two clusters, until
 * all pairs in a leaf can be compared by one matrix product. Neighbours that a cut parts in one
 * tree are together in another. */
#include "audit/neighbours.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "audit/algebra.h"
#include "base/crew.h"
#include "base/random.h"
#include "experiment/spec.h"

enum { TREES = 12, LARGEST_LEAF = 1536, BLOCK_ROWS = 384, CUT_SAMPLES = 255 };

/* Of a tree's order. */
struct portion {
    int first, count;
};

/* Some images, and those that they are to be compared with. */
struct block {
    struct portion rows, leaf;
};

struct tree {
    int *order;
    struct block *blocks;
    size_t block_count, block_capacity;
};

struct forest {
    struct neighbour_search search;
    struct neighbourhood *neighbourhoods;
    struct tree trees[TREES];
    const struct tree *searched;
    struct matrix workspaces[CREW_MOST_WORKERS];
};

struct cut {
    struct matrix vectors;
    const int *images;
    int count;
    struct random *random;
    float *direction, *other; /* the latter is only room */
};

static const float *draw_vector(struct cut cut)
{
    return matrix_row(cut.vectors, cut.images[random_below(cut.random, cut.count)]);
}

/* Two means, which begin at random images and take in a sample of the rest one by one. */
static void choose_direction(struct cut cut)
{
    int width = cut.vectors.columns;
    float *means[2] = {cut.direction, cut.other}, sizes[2] = {1, 1};
    for (int side = 0; side < 2; side++)
        memcpy(means[side], draw_vector(cut), (size_t)width * sizeof(float));
    for (int i = 0; i < CUT_SAMPLES; i++) {
        const float *vector = draw_vector(cut);
        int side = vector_dot(vector, means[1], width) > vector_dot(vector, means[0], width);
        vector_scale(means[side], 1 - 1 / ++sizes[side], width);
        vector_add(means[side], 1 / sizes[side], vector, width);
    }
    vector_add(cut.direction, -1, cut.other, width);
}

/* A trace of noise lets equal vectors be parted too. */
static float height_of(struct cut cut, const float *vector)
{
    return vector_dot(vector, cut.direction, cut.vectors.columns) +
           (float)random_uniform(cut.random, 0, 1e-4);
}

/* Moves about half of them to the front, and returns how many. */
static int halve(struct cut cut, int *images)
{
    float heights[CUT_SAMPLES];
    choose_direction(cut);
    for (int i = 0; i < CUT_SAMPLES; i++)
        heights[i] = height_of(cut, draw_vector(cut));
    vector_sort(heights, CUT_SAMPLES);
    int below = 0;
    for (int i = 0; i < cut.count; i++) {
        int image = images[i];
        if (height_of(cut, matrix_row(cut.vectors, image)) < heights[CUT_SAMPLES / 2]) {
            images[i] = images[below];
            images[below++] = image;
        }
    }
    return CLAMP(below, 1, cut.count - 1);
}

static enum status add_leaf(struct tree *tree, struct portion leaf, struct error *err)
{
    for (int done = 0; done < leaf.count; done += BLOCK_ROWS) {
        if (!memory_reserve(&tree->blocks, &tree->block_capacity, tree->block_count + 1,
                            sizeof *tree->blocks))
            return error_memory(err);
        tree->blocks[tree->block_count++] =
            (struct block){{leaf.first + done, MIN(BLOCK_ROWS, leaf.count - done)}, leaf};
    }
    return STATUS_OK;
}

static enum status grow(struct tree *tree, struct cut cut, struct portion portion, int largest_leaf,
                        struct error *err)
{
    if (portion.count <= largest_leaf)
        return add_leaf(tree, portion, err);
    cut.images = tree->order + portion.first;
    cut.count = portion.count;
    int below = halve(cut, tree->order + portion.first);
    TRY(grow(tree, cut, (struct portion){portion.first, below}, largest_leaf, err));
    return grow(tree, cut, (struct portion){portion.first + below, portion.count - below},
                largest_leaf, err);
}

/* Its first rows are for a block's vectors, and the next for a leaf's. The products follow. */
static enum status take_workspace(struct forest *forest, int worker, struct matrix *workspace,
                                  struct error *err)
{
    int width = forest->search.vectors.columns;
    if (!forest->workspaces[worker].values)
        forest->workspaces[worker] = matrix_new(
            BLOCK_ROWS + LARGEST_LEAF + howmany(BLOCK_ROWS * LARGEST_LEAF, width), width);
    *workspace = forest->workspaces[worker];
    return workspace->values ? STATUS_OK : error_memory(err);
}

static enum status plant(void *context, int number, int worker, struct error *err)
{
    struct forest *forest = context;
    const struct neighbour_search *search = &forest->search;
    struct tree *tree = &forest->trees[number];
    struct random random = random_stream(random_key(0, RANDOM_AUDIT, 1), 0, (uint32_t)number);
    struct matrix workspace;
    TRY(take_workspace(forest, worker, &workspace, err));
    if (!(tree->order = calloc((size_t)search->count + 1, sizeof *tree->order)))
        return error_memory(err);
    memcpy(tree->order, search->images, (size_t)search->count * sizeof *tree->order);
    struct cut cut = {search->vectors, .random = &random, matrix_row(workspace, 0),
                      matrix_row(workspace, 1)};
    return grow(tree, cut, (struct portion){0, search->count},
                search->count <= NEIGHBOURS_MOST_EXACT ? search->count : LARGEST_LEAF, err);
}

static void offer(struct neighbourhood *neighbourhood, struct neighbour offered)
{
    struct neighbour *items = neighbourhood->items;
    for (int i = 0; i < NEIGHBOUR_COUNT; i++)
        if (items[i].image == offered.image)
            return;
    int at = NEIGHBOUR_COUNT - 1;
    for (; at > 0 && items[at - 1].similarity < offered.similarity; at--)
        items[at] = items[at - 1];
    items[at] = offered;
}

static void offer_all(struct neighbourhood *neighbourhood, int image, const int *others,
                      const float *similarities, int count)
{
    const float *bar = &neighbourhood->items[NEIGHBOUR_COUNT - 1].similarity;
    for (int i = 0; i < count; i++)
        if (similarities[i] > *bar && others[i] != image)
            offer(neighbourhood, (struct neighbour){others[i], similarities[i]});
}

/* No two blocks of a tree share a row, so each neighbourhood has one writer. */
static enum status compare(void *context, int number, int worker, struct error *err)
{
    struct forest *forest = context;
    struct block block = forest->searched->blocks[number];
    struct matrix vectors = forest->search.vectors, workspace;
    TRY(take_workspace(forest, worker, &workspace, err));
    const int *images = forest->searched->order + block.rows.first;
    struct matrix rows =
        matrix_gather(vectors, images, matrix_rows(workspace, 0, block.rows.count));
    for (int done = 0; done < block.leaf.count; done += LARGEST_LEAF) {
        const int *others = forest->searched->order + block.leaf.first + done;
        struct matrix products = {matrix_row(workspace, BLOCK_ROWS + LARGEST_LEAF), rows.rows,
                                  MIN(LARGEST_LEAF, block.leaf.count - done)};
        TRY(matrix_dot_rows(
            rows,
            matrix_gather(vectors, others, matrix_rows(workspace, BLOCK_ROWS, products.columns)),
            products.values, err));
        for (int i = 0; i < rows.rows; i++)
            offer_all(&forest->neighbourhoods[images[i]], images[i], others,
                      matrix_row(products, i), products.columns);
    }
    return STATUS_OK;
}

static enum status search_forest(struct forest *forest, struct error *err)
{
    static const char activity[] = "finding neighbours";
    const struct neighbour_search *search = &forest->search;
    int trees = search->count <= NEIGHBOURS_MOST_EXACT ? 1 : TREES;
    TRY(crew_run((struct crew_work){plant, forest, trees, search->threads}, err));
    for (int i = 0; i < trees; i++) {
        forest->searched = &forest->trees[i];
        TRY(progress_report(search->progress, activity, i, trees, err));
        TRY(crew_run((struct crew_work){compare, forest, (int)forest->searched->block_count,
                                        search->threads},
                     err));
    }
    return STATUS_OK;
}

enum status neighbours_find(struct neighbour_search search, struct neighbourhood *neighbourhoods,
                            struct error *err)
{
    struct forest forest = {search, neighbourhoods};
    for (int image = 0; image < search.vectors.rows; image++)
        for (int i = 0; i < NEIGHBOUR_COUNT; i++)
            neighbourhoods[image].items[i] = (struct neighbour){UNSET, -INFINITY};
    enum status status = search_forest(&forest, err);
    for (int i = 0; i < TREES; i++) {
        free(forest.trees[i].order);
        free(forest.trees[i].blocks);
    }
    for (int i = 0; i < CREW_MOST_WORKERS; i++)
        free(forest.workspaces[i].values);
    return status;
}
