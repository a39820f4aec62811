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

double tree_bytes(const char *path)
{
    double bytes = 0;
    FTS *tree = open_tree(path);
    if (!tree)
        return 0;
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            bytes += (double)entry->fts_statp->st_size / (double)entry->fts_statp->st_nlink;
    fts_close(tree);
    return bytes;
}

enum status tree_empty(const char *folder, struct error *err)
{
    enum status status = STATUS_OK;
    FTS *tree = open_tree(folder);
    if (!tree)
        return error_system(err, ERR_IO, "%s", folder);
    for (const FTSENT *entry; status == STATUS_OK && (entry = fts_read(tree));)
        if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_info != FTS_D &&
            remove(entry->fts_path) != 0 && errno != ENOENT)
            status = error_system(err, ERR_IO, "%s: cannot remove", entry->fts_path);
    fts_close(tree);
    return status;
}
