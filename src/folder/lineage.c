#include "folder/lineage.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/durable.h"
#include "base/file.h"
#include "base/json_writer.h"
#include "base/strings.h"
#include "data/changes.h"
#include "folder/folder.h"

#define LOG_OPENING "forked from "
#define LOG_STEP " at step "

enum { LARGEST_LINEAGE = 100000000 };

struct json *lineage_read_record(const char *run)
{
    struct json *record;
    return json_read_file(path_join(run, FOLDER_LINEAGE).text, LARGEST_LINEAGE, JSON_STRICT,
                          &record, &(struct error){0}) == STATUS_OK
               ? record
               : NULL;
}

static bool read_record(const char *run, struct lineage *lineage)
{
    struct json *record = lineage_read_record(run);
    *lineage = (struct lineage){path_format("%s", json_string(record, "parent", "")),
                                json_integer(record, "step", UNSET), json_flag(record, "sequel")};
    json_free(record);
    return *lineage->parent.text && lineage->step >= 0;
}

/* A fork that 1.0.0 made has only the first line of its log to say so. */
static bool read_log(const char *run, struct lineage *lineage)
{
    struct path path = path_join(run, FOLDER_LOG);
    char line[PATH_MAX + 64] = "";
    struct error err;
    uint64_t size;
    int fd;
    if (file_open(path.text, &fd, &size, &err) != STATUS_OK)
        return false;
    enum status status = file_read_at(fd, path.text, 0, line, MIN(size, sizeof line - 1), &err);
    close(fd);
    line[strcspn(line, "\n")] = '\0';
    const char *parent = string_after(line, LOG_OPENING), *last = NULL;
    for (const char *at = parent; at && (at = strstr(at, LOG_STEP)); at++)
        last = at;
    if (status != STATUS_OK || !last)
        return false;
    *lineage = (struct lineage){path_format("%.*s", (int)(last - parent), parent)};
    return string_to_integer(last + strlen(LOG_STEP), &lineage->step) && lineage->step >= 0;
}

bool lineage_read(const char *run, struct lineage *lineage)
{
    if (read_record(run, lineage) || read_log(run, lineage))
        return true;
    *lineage = (struct lineage){0};
    return false;
}

/* The count is bounded since a run can take its ancestor's place, which makes a loop. */
static bool descends_from(const char *run, const char *ancestor)
{
    enum { MOST_GENERATIONS = 1000 };
    struct path at = path_format("%s", run);
    struct lineage lineage;
    for (int i = 0; i < MOST_GENERATIONS && lineage_read(at.text, &lineage); i++) {
        if (file_is_same(lineage.parent.text, ancestor))
            return true;
        at = lineage.parent;
    }
    return false;
}

struct path lineage_find_latest(const char *run)
{
    struct path latest = path_resolve(NULL, run), folder = path_folder(latest.text);
    struct listing beside;
    double newest = 0;
    enum status status = listing_read(folder.text, &beside, &(struct error){0});
    for (size_t i = 0; status == STATUS_OK && i < beside.count; i++) {
        struct path other = path_join(folder.text, beside.entries[i].name);
        double forked = file_modified(path_join(other.text, FOLDER_LINEAGE).text);
        if (forked >= newest && folder_is_run(other.text) && descends_from(other.text, run)) {
            latest = other;
            newest = forked;
        }
    }
    listing_free(&beside);
    return latest;
}

enum status lineage_write(const char *run, const struct lineage *lineage, struct lineage_news news,
                          struct error *err)
{
    struct text record = {0}, line = {0};
    struct json_writer writer = {&record, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_printable(&writer, "parent", lineage->parent.text);
    json_put_integer(&writer, "step", lineage->step);
    json_put_flag(&writer, "sequel", lineage->is_sequel);
    if (news.changes) {
        json_begin_object(&writer, "changes");
        changes_write(news.changes, &writer);
        json_end_object(&writer);
    }
    json_end_object(&writer);
    text_add(&record, "\n");
    text_add_line(&line, LOG_OPENING "%s" LOG_STEP "%" PRId64, lineage->parent.text, lineage->step);
    text_add(&line, news.lines ? text_string(news.lines) : "");
    enum status status = durable_save(path_join(run, FOLDER_LINEAGE).text, &record, err);
    if (status == STATUS_OK)
        status = durable_save(path_join(run, FOLDER_LOG).text, &line, err);
    text_free(&record);
    text_free(&line);
    return status;
}
