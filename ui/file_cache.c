#include "ui/file_cache.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "folder/checkpoint_folder.h"

enum { LARGEST_DOCUMENT = 200000000, MOST_LOG_BYTES = 4000000 };

static void forget(struct document *document)
{
    cJSON_Delete(document->root);
    *document = (struct document){0};
}

/* False if it is as it was. */
static bool read_document(struct document *document, const char *path)
{
    double modified = file_modified(path);
    if (modified == document->modified)
        return false;
    forget(document);
    document->modified = modified;
    json_read_file(path, LARGEST_DOCUMENT, JSON_STRICT, &document->root, &(struct error){0});
    return true;
}

/* Where a run has no such file, its summary has all of it but the cases. */
void file_cache_read_evaluation(struct file_cache *cache, const char *run)
{
    struct document *document = &cache->evaluation;
    struct path own = path_join(run, FOLDER_VIEW_EVAL);
    if (path_exists(own.text)) {
        read_document(document, own.text);
    } else if (read_document(document, path_join(run, FOLDER_SUMMARY).text)) {
        cJSON *summary = document->root;
        const char *split =
            split_names[cJSON_IsObject(json_member(summary, "test")) ? SPLIT_TEST : SPLIT_VAL];
        document->root = cJSON_IsObject(json_member(summary, split))
                             ? cJSON_DetachItemFromObject(summary, split)
                             : NULL;
        cJSON_AddStringToObject(document->root, "split", split);
        cJSON_Delete(summary);
    }
}

void file_cache_read_model(struct file_cache *cache, const char *run)
{
    read_document(&cache->model, path_join(run, FOLDER_VIEW_MODEL).text);
}

void file_cache_read_checkpoints(struct file_cache *cache, const char *run)
{
    struct path best = path_join(run, FOLDER_CHECKPOINTS "/" CHECKPOINT_BEST);
    struct saved_steps list;
    checkpoint_folder_list(run, &list, &(struct error){0});
    cache->checkpoint_count = 0;
    bool has_room = memory_reserve(&cache->checkpoints, &cache->checkpoint_capacity, list.count,
                                   sizeof *cache->checkpoints);
    for (size_t i = 0; has_room && i < list.count; i++) {
        struct path path = checkpoint_folder_path(run, list.steps[i]);
        struct stat info;
        if (stat(path.text, &info) == 0)
            cache->checkpoints[cache->checkpoint_count++] =
                (struct checkpoint_file){list.steps[i], (double)info.st_size, (double)info.st_mtime,
                                         file_is_same(path.text, best.text), i == 0};
    }
    free(list.steps);
}

static void append_block(void *text, const void *bytes, size_t count)
{
    text_append(text, bytes, count);
}

void file_cache_read_log(struct file_cache *cache, const char *run)
{
    struct path path = path_join(run, FOLDER_LOG);
    double modified = file_modified(path.text);
    uint64_t size;
    int fd;
    if (modified == cache->log_modified ||
        file_open(path.text, &fd, &size, &(struct error){0}) != STATUS_OK)
        return;
    uint64_t first = size - MIN(size, MOST_LOG_BYTES);
    cache->log_modified = modified;
    cache->line_count = 0;
    text_clear(&cache->log);
    file_stream(fd, path.text, first, size - first, append_block, &cache->log, &(struct error){0});
    close(fd);
    char *rest = cache->log.data;
    if (first > 0)
        strsep(&rest, "\n");
    while (rest && *rest &&
           memory_reserve(&cache->lines, &cache->line_capacity, cache->line_count + 1,
                          sizeof *cache->lines))
        cache->lines[cache->line_count++] = strsep(&rest, "\n");
}

void file_cache_free(struct file_cache *cache)
{
    forget(&cache->evaluation);
    forget(&cache->model);
    free(cache->checkpoints);
    free(cache->lines);
    text_free(&cache->log);
    *cache = (struct file_cache){0};
}
