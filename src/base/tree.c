#include "base/tree.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/path.h"

static FTS *open_tree(const char *path)
{
    struct path root = path_format("%s", path);
    return fts_open((char *[]){root.text, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
}

static FTSENT *read_wanted(FTS *tree, tree_filter *is_wanted)
{
    FTSENT *entry;
    while ((entry = fts_read(tree)) && is_wanted && entry->fts_level == FTS_ROOTLEVEL + 1 &&
           !is_wanted(entry->fts_name))
        if (entry->fts_info == FTS_D)
            fts_set(tree, entry, FTS_SKIP);
    return entry;
}

double tree_bytes(const char *path)
{
    return tree_bytes_of(path, NULL);
}

double tree_bytes_of(const char *folder, tree_filter *is_wanted)
{
    double bytes = 0;
    FTS *tree = open_tree(folder);
    if (!tree)
        return 0;
    for (const FTSENT *entry; (entry = read_wanted(tree, is_wanted));)
        if (entry->fts_info == FTS_F)
            bytes += (double)entry->fts_statp->st_size / (double)entry->fts_statp->st_nlink;
    fts_close(tree);
    return bytes;
}

enum status tree_remove(const char *folder, tree_filter *is_wanted, struct error *err)
{
    enum status status = STATUS_OK;
    FTS *tree = open_tree(folder);
    if (!tree)
        return error_system(err, ERR_IO, "%s", folder);
    for (const FTSENT *entry; status == STATUS_OK && (entry = read_wanted(tree, is_wanted));)
        if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_info != FTS_D &&
            remove(entry->fts_path) != 0 && errno != ENOENT)
            status = error_system(err, ERR_IO, "%s: cannot remove", entry->fts_path);
    fts_close(tree);
    return status;
}
