/* What runs, studies and caches take of the disk, and how much of that can be made again. */
#pragma once

#include "folder/spare.h"

enum holding_kind { HOLDING_RUN, HOLDING_STUDY, HOLDING_CACHE };

struct holding {
    enum holding_kind kind;
    struct path path;
    const char *remark; /* what can go, or why nothing can */
    double bytes, spare_bytes;
    size_t first_run, run_count; /* among the stock's */
    const struct cache *cache;
};

/* A zeroed one is empty. */
struct stock {
    struct holding *items;
    size_t count, capacity;
    struct overviews runs; /* with the studies' trials */
    struct spares *spares; /* for each of those */
};

/* A run, a study, or the runs and studies that are in a folder or in its runs/ and studies/. */
enum status stock_add_folder(struct stock *stock, const char *path, struct error *err);

/* Downloads are only shown, unless they are asked for: an address may not serve for ever. */
enum status stock_add_caches(struct stock *stock, bool frees_downloads, struct error *err);

/* Once all has been added, finds what the runs can spare. */
enum status stock_settle(struct stock *stock, struct error *err);

/* Frees all that it can, and returns how many bytes that was. What it cannot is told in `failures`.
 */
double stock_shed(const struct stock *stock, struct text *failures);

void stock_free(struct stock *stock);
