/* Changes to files that survive a crash. A name holds its old contents or the whole of the new:
 * write to a temporary name, sync, rename, sync the folder. A folder has one writer at a time. */
#pragma once

#include <stdint.h>

#include "base/path.h"
#include "base/text.h"

struct durable_file {
    int fd;
    struct path path, temporary;
    bool is_nameless;     /* it gets the temporary name only when it is whole */
    struct error failure; /* the first, which durable_commit() reports */
};

/* After durable_begin() succeeds, durable_commit() or durable_abandon() must follow. Each closes
 * the file. If anything failed, the temporary is removed and the old contents stay in place. */
enum status durable_begin(struct durable_file *file, const char *path, struct error *err);
void durable_write(struct durable_file *file, const void *bytes, size_t count);
enum status durable_commit(struct durable_file *file, struct error *err);
void durable_abandon(struct durable_file *file);

/* In place of durable_begin(), where other processes may be writing in the same folder. */
enum status durable_begin_shared(struct durable_file *file, const char *path, struct error *err);

/* Goes back to the start, to write over what is there. */
void durable_rewind(struct durable_file *file);

/* All three at once. Fails if building `contents` ran out of memory. */
enum status durable_save(const char *path, const struct text *contents, struct error *err);
enum status durable_save_shared(const char *path, const struct text *contents, struct error *err);

/* The bytes from `first` up to `end`, or to the file's own. */
enum status durable_copy(const char *from, uint64_t first, uint64_t end, const char *to,
                         struct error *err);

enum status durable_link(const char *path, const char *target, struct error *err);
enum status durable_move(const char *from, const char *to, struct error *err);

/* Makes the name of a file or folder that has just been made survive, by syncing its folder. */
enum status durable_sync_name(const char *path, struct error *err);

/* Makes the folder and its missing parents. It may exist already. */
enum status durable_make_folder(const char *path, struct error *err);

/* Returns how many bytes were written; if fewer than `count`, errno says why. */
size_t durable_write_fully(int fd, const void *bytes, size_t count);
