#include "cli/clean/stock.h"

#include <stdlib.h>
#include <string.h>

#include "base/caches.h"
#include "base/strings.h"
#include "base/tree.h"
#include "cli/cli.h"
#include "probe/feature_file.h"

static bool is_named_by_hash(const char *name)
{
    return strspn(name, "0123456789abcdef") == 2 * sizeof(uint64_t);
}

static bool is_named_set(const char *name)
{
    struct path set =
        string_ends_with(name, ".partial") ? path_stem(name) : path_format("%s", name);
    return string_index(dataset_names, set.text) >= 0;
}

/* A cache may be a link to a folder that has other things in it too. */
static const struct cache {
    const char *name, *contents;
    tree_filter *owns;
    bool is_downloaded;
    enum status (*empty)(struct error *err); /* where files must not simply be deleted */
} caches[] = {
    {CACHE_FEATURES, "computed again by the next probe or audit", .empty = feature_folder_empty},
    {CACHE_CENSUS, "read again by the next run", is_named_by_hash},
    {CACHE_GPUS, "checked again by the next run on a GPU", is_named_by_hash},
    {CACHE_DOWNLOADS, "downloaded again when they are needed", is_named_by_hash, true},
    {CACHE_DATASETS, "downloaded again when they are needed", is_named_set, true},
};

static enum status add(struct stock *stock, struct holding holding, struct error *err)
{
    if (!memory_reserve(&stock->items, &stock->capacity, stock->count + 1, sizeof holding))
        return error_memory(err);
    stock->items[stock->count++] = holding;
    return STATUS_OK;
}

/* A link may lead to one that is known, as a study's best does. */
static enum status add_run(struct stock *stock, const char *path, struct error *err)
{
    struct overviews *runs = &stock->runs;
    for (size_t i = 0; i < runs->count; i++)
        if (file_is_same(runs->items[i].run.folder.text, path))
            return STATUS_OK;
    if (!memory_reserve(&runs->items, &runs->capacity, runs->count + 1, sizeof *runs->items))
        return error_memory(err);
    overview_read(path, &runs->items[runs->count++]);
    return STATUS_OK;
}

typedef enum status visitor(struct stock *stock, const char *path, struct error *err);

static enum status visit_folders(struct stock *stock, const char *parent, visitor *visit,
                                 struct error *err)
{
    struct listing listing;
    enum status status = listing_read(parent, &listing, err);
    for (size_t i = 0; status == STATUS_OK && i < listing.count; i++)
        if (listing.entries[i].is_folder)
            status = visit(
                stock,
                path_join(string_equal(parent, ".") ? "" : parent, listing.entries[i].name).text,
                err);
    listing_free(&listing);
    return status;
}

static enum status add_trial(struct stock *stock, const char *path, struct error *err)
{
    return folder_has_begun(path) && !string_equal(path_name(path), FOLDER_STUDY_BEST)
               ? add_run(stock, path, err)
               : STATUS_OK;
}

/* Any other folder is passed over. */
static enum status add_holding(struct stock *stock, const char *path, struct error *err)
{
    struct holding holding = {folder_is_study(path) ? HOLDING_STUDY : HOLDING_RUN,
                              path_format("%s", path), .first_run = stock->runs.count};
    if (holding.kind == HOLDING_STUDY)
        TRY(visit_folders(stock, path, add_trial, err));
    else if (folder_has_begun(path))
        TRY(add_run(stock, path, err));
    holding.run_count = stock->runs.count - holding.first_run;
    return holding.run_count > 0 ? add(stock, holding, err) : STATUS_OK;
}

enum status stock_add_folder(struct stock *stock, const char *path, struct error *err)
{
    static const char *const usual[] = {"runs", "studies"};
    if (folder_has_begun(path) || folder_is_study(path))
        return add_holding(stock, path, err);
    TRY(visit_folders(stock, path, add_holding, err));
    for (int i = 0; i < COUNT_OF(usual); i++) {
        struct path parent = path_join(string_equal(path, ".") ? "" : path, usual[i]);
        if (path_is_folder(parent.text))
            TRY(visit_folders(stock, parent.text, add_holding, err));
    }
    return STATUS_OK;
}

static bool has_live_run(const struct stock *stock)
{
    for (size_t i = 0; i < stock->runs.count; i++)
        if (stock->runs.items[i].is_live)
            return true;
    return false;
}

enum status stock_add_caches(struct stock *stock, bool frees_downloads, struct error *err)
{
    for (const struct cache *cache = caches; cache < caches + COUNT_OF(caches); cache++) {
        struct holding holding = {HOLDING_CACHE, path_in_cache(cache->name), cache->contents,
                                  .cache = cache};
        holding.bytes = tree_bytes_of(holding.path.text, cache->owns);
        if (cache->is_downloaded && !frees_downloads)
            holding.remark = "kept, unless you give --downloads";
        else if (cache->is_downloaded && has_live_run(stock))
            holding.remark = "kept while a run is live";
        else
            holding.spare_bytes = holding.bytes;
        if (holding.bytes > 0)
            TRY(add(stock, holding, err));
    }
    return STATUS_OK;
}

/* The experiment is a run's, or the one in the working folder. */
static void protect_start(struct stock *stock, const char *file)
{
    struct experiment *experiment;
    if (experiment_load(file, &experiment, &(struct error){0}) != STATUS_OK)
        return;
    for (size_t i = 0; i < stock->runs.count; i++)
        spares_protect(stock->runs.items[i].run.folder.text, &stock->spares[i], experiment);
    experiment_free(experiment);
}

static void protect_starts_in(struct stock *stock, const struct overviews *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        protect_start(stock, path_join(runs->items[i].run.folder.text, FOLDER_EXPERIMENT).text);
}

/* A run that was not named may still have started from one that was. */
static void protect_starts(struct stock *stock)
{
    struct stock around = {0};
    stock_add_folder(&around, ".", &(struct error){0});
    protect_starts_in(stock, &stock->runs);
    protect_starts_in(stock, &around.runs);
    protect_start(stock, CLI_USUAL_EXPERIMENT);
    stock_free(&around);
}

static const char *remark_on(const struct overview *run)
{
    return run->is_live                                                 ? "it is live"
           : run->state == STATE_DIVERGED || run->state == STATE_FAILED ? "kept for a rewind"
                                                                        : "";
}

enum status stock_settle(struct stock *stock, struct error *err)
{
    const struct overview *runs = stock->runs.items;
    if (!(stock->spares = calloc(stock->runs.count + 1, sizeof *stock->spares)))
        return error_memory(err);
    for (size_t i = 0; i < stock->runs.count; i++)
        TRY(spares_find(&runs[i], &stock->spares[i], err));
    protect_starts(stock);
    for (size_t h = 0; h < stock->count; h++) {
        struct holding *holding = &stock->items[h];
        if (holding->cache)
            continue;
        for (size_t i = holding->first_run; i < holding->first_run + holding->run_count; i++)
            holding->spare_bytes += spares_bytes(runs[i].run.folder.text, &stock->spares[i]);
        holding->bytes = tree_bytes(holding->path.text);
        holding->remark = holding->spare_bytes > 0       ? "older checkpoints"
                          : holding->kind == HOLDING_RUN ? remark_on(&runs[holding->first_run])
                                                         : "";
    }
    return STATUS_OK;
}

double stock_shed(const struct stock *stock, struct text *failures)
{
    struct error err;
    double freed = 0;
    for (size_t i = 0; i < stock->runs.count; i++) {
        const char *run = stock->runs.items[i].run.folder.text;
        freed += spares_bytes(run, &stock->spares[i]);
        if (spares_remove(run, &stock->spares[i], &err) != STATUS_OK)
            text_add_line(failures, "%s keeps its older checkpoints: %s", run, err.message);
        freed -= spares_bytes(run, &stock->spares[i]);
    }
    for (size_t h = 0; h < stock->count; h++) {
        const struct holding *holding = &stock->items[h];
        const struct cache *cache = holding->cache;
        if (!cache || holding->spare_bytes == 0)
            continue;
        if ((cache->empty ? cache->empty(&err)
                          : tree_remove(holding->path.text, cache->owns, &err)) != STATUS_OK)
            text_add_line(failures, "%s", err.message);
        freed += MAX(holding->bytes - tree_bytes_of(holding->path.text, cache->owns), 0);
    }
    return freed;
}

void stock_free(struct stock *stock)
{
    for (size_t i = 0; stock->spares && i < stock->runs.count; i++)
        spares_free(&stock->spares[i]);
    free(stock->spares);
    free(stock->items);
    overviews_free(&stock->runs);
    *stock = (struct stock){0};
}
