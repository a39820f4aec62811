#include "folder/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/durable.h"
#include "base/file.h"
#include "base/strings.h"
#include "data/dataset.h"
#include "folder/starting_weights.h"

enum { LARGEST_SUMMARY = 200000000, LOCK_TRIES = 50, LOCK_RETRY_MICROSECONDS = 10000 };

bool folder_is_run(const char *path)
{
    return path_exists(path_join(path, FOLDER_EXPERIMENT).text);
}

bool folder_has_begun(const char *path)
{
    return folder_is_run(path) && path_is_folder(path_join(path, FOLDER_CHECKPOINTS).text);
}

bool folder_is_study(const char *path)
{
    return path_exists(path_join(path, FOLDER_STUDY).text) &&
           path_exists(path_join(path, FOLDER_STUDY_JOURNAL).text);
}

enum status folder_expect_run(const char *path, struct error *err)
{
    if (!path_exists(path) && folder_is_run(path_join("runs", path).text))
        return error_set(err, ERR_INPUT, "%s: no such folder; did you mean runs/%s?", path, path);
    if (access(path, F_OK) != 0)
        return error_system(err, ERR_INPUT, "%s", path);
    if (folder_is_study(path))
        return error_set(err, ERR_INPUT, "%s: that is a study; its best run is %s", path,
                         path_join(path, FOLDER_STUDY_BEST).text);
    if (!folder_is_run(path))
        return error_set(err, ERR_INPUT, "%s: not a run folder: it has no " FOLDER_EXPERIMENT,
                         path);
    return STATUS_OK;
}

/* A start that was cut short leaves seen.txt, and perhaps split.csv and the inventory. */
static bool has_false_start(const char *path)
{
    struct exposure exposure = {0};
    bool has = path_exists(path_join(path, FOLDER_SEEN).text) &&
               folder_read_exposure(path, &exposure, &(struct error){0}) == STATUS_OK;
    exposure_free(&exposure);
    return has;
}

enum status folder_expect_free(const char *path, struct error *err)
{
    static const char *const others[] = {FOLDER_SEEN,       FOLDER_SPLIT,        FOLDER_INVENTORY,
                                         FOLDER_SUMMARY,    FOLDER_METRICS,      FOLDER_CHECKPOINTS,
                                         FOLDER_VIEW_BEST,  FOLDER_VIEW_TEST,    FOLDER_VIEW_LATEST,
                                         FOLDER_VIEW_MODEL, FOLDER_STUDY_JOURNAL};
    if (folder_is_run(path))
        return error_set(err, ERR_INPUT,
                         "%s: it holds a run already; continue that with `stoker resume %s`, or "
                         "choose another --out",
                         path, path_for_shell(path).text);
    for (int i = has_false_start(path) ? 3 : 0; i < COUNT_OF(others); i++)
        if (path_exists(path_join(path, others[i]).text))
            return error_set(err, ERR_INPUT, "%s: it holds %s already; choose another --out", path,
                             others[i]);
    return STATUS_OK;
}

/* A process that has just been killed keeps its lock until the kernel has cleared it away. */
static bool take_lock(int fd)
{
    for (int tries = 1; flock(fd, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (errno != EWOULDBLOCK || tries == LOCK_TRIES)
            return false;
        usleep(LOCK_RETRY_MICROSECONDS);
    }
    return true;
}

static enum status refuse_locked(const char *path, int fd, struct error *err)
{
    if (errno != EWOULDBLOCK)
        return error_system(err, ERR_IO, "%s: cannot lock the run", path);
    char owner[320] = "";
    bool known = pread(fd, owner, sizeof owner - 1, 0) > 0;
    return error_set(err, ERR_INPUT, "%s: the run is locked: it is in use by %s", path,
                     known ? string_trim(owner) : "another process");
}

static enum status lock(struct folder *folder, const char *path, struct error *err)
{
    int fd = open(path_join(path, FOLDER_LOCK).text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_system(err, ERR_IO, "%s: cannot lock the run", path);
    if (!take_lock(fd)) {
        enum status status = refuse_locked(path, fd, err);
        close(fd);
        return status;
    }
    int descriptor = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) {
        error_system(err, ERR_IO, "%s: cannot open the run", path);
        close(fd);
        return ERR_IO;
    }
    /* Nothing that is saved depends on the owner's name, so failing to write it is no error. */
    char host[256] = "";
    if (ftruncate(fd, 0) == 0 && gethostname(host, sizeof host - 1) == 0)
        dprintf(fd, "process %d on %s\n", getpid(), host);

    *folder = (struct folder){true, fd, descriptor, path_format("%s", path)};
    for (size_t end = strlen(folder->path.text); end > 1 && folder->path.text[end - 1] == '/';)
        folder->path.text[--end] = '\0';
    return STATUS_OK;
}

bool folder_read_owner(const char *folder, struct text *owner)
{
    enum { LARGEST_LOCK = 1024 };
    return file_read(path_join(folder, FOLDER_LOCK).text, LARGEST_LOCK, owner,
                     &(struct error){0}) == STATUS_OK;
}

static bool names_this_machine(const char *folder)
{
    char host[256] = "";
    struct text owner = {0};
    bool names =
        folder_read_owner(folder, &owner) && gethostname(host, sizeof host - 1) == 0 &&
        (owner.length == 0 || string_ends_with(owner.data, path_format(" on %s\n", host).text));
    text_free(&owner);
    return names;
}

bool folder_is_held_here(const char *folder)
{
    return names_this_machine(folder) && access(path_join(folder, FOLDER_LOCK).text, W_OK) == 0;
}

/* A writer that meets this moment's lock tries again. */
enum folder_use folder_find_use(const char *folder)
{
    int fd = open(path_join(folder, FOLDER_LOCK).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? FOLDER_FREE : FOLDER_ELSEWHERE;
    bool is_free = flock(fd, LOCK_SH | LOCK_NB) == 0, is_taken = !is_free && errno == EWOULDBLOCK;
    close(fd);
    return is_taken                                ? FOLDER_IN_USE
           : is_free && names_this_machine(folder) ? FOLDER_FREE
                                                   : FOLDER_ELSEWHERE;
}

/* mkdir() settles a race. */
enum status folder_make_numbered(const char *parent, const char *prefix, struct path *made,
                                 struct error *err)
{
    TRY(durable_make_folder(parent, err));
    struct listing listing;
    int64_t highest = 0;
    enum status status = listing_read(parent, &listing, err);
    for (size_t i = 0; i < listing.count; i++) {
        const char *digits = string_after(listing.entries[i].name, prefix);
        int64_t number;
        if (digits && string_to_integer(digits, &number) && number < INT32_MAX)
            highest = MAX(highest, number);
    }
    listing_free(&listing);
    TRY(status);

    do {
        *made = path_format("%s/%s%lld", parent, prefix, (long long)++highest);
        if (mkdir(made->text, 0777) == 0)
            return durable_sync_name(made->text, err);
    } while (errno == EEXIST);
    return error_system(err, ERR_IO, "%s: cannot make the folder", made->text);
}

enum status folder_create(struct folder *folder, const char *path, const char *name,
                          struct error *err)
{
    struct path numbered;
    if (path)
        TRY(durable_make_folder(path, err));
    else
        TRY(folder_make_numbered("runs", path_format("%s-", name).text, &numbered, err));
    TRY(lock(folder, path ? path : numbered.text, err));
    enum status status = folder_expect_free(folder->path.text, err);
    if (status != STATUS_OK)
        folder_close(folder);
    return status;
}

enum status folder_open(struct folder *folder, const char *path, struct error *err)
{
    TRY(folder_expect_run(path, err));
    return lock(folder, path, err);
}

void folder_close(struct folder *folder)
{
    if (folder->is_open) {
        close(folder->lock);
        close(folder->descriptor);
    }
    folder->is_open = false;
}

/* If the system cannot say, as when a file server is away, the name is taken to stand. */
static bool is_elsewhere(const struct folder *folder, const char *path)
{
    struct stat own, named;
    if (fstat(folder->descriptor, &own) != 0)
        return errno == ESTALE;
    if (stat(path, &named) != 0)
        return errno == ENOENT || errno == ENOTDIR;
    return own.st_dev != named.st_dev || own.st_ino != named.st_ino;
}

const char *folder_locate(struct folder *folder)
{
    if (folder->is_open && !folder->is_gone && is_elsewhere(folder, folder->path.text)) {
        struct path now = {""};
        folder->is_gone = readlink(path_format("/proc/self/fd/%d", folder->descriptor).text,
                                   now.text, sizeof now.text - 1) < 0 ||
                          is_elsewhere(folder, now.text);
        if (!folder->is_gone)
            folder->path = now;
    }
    return folder->is_gone ? "/dev/null" : folder->path.text;
}

struct path folder_file(struct folder *folder, const char *name)
{
    return path_join(folder_locate(folder), name);
}

enum status folder_make_aside(struct folder *folder, struct path *aside, struct error *err)
{
    return folder_make_numbered(folder_file(folder, FOLDER_ASIDE).text, "", aside, err);
}

struct path folder_aside(struct folder *folder, int number)
{
    return path_format("%s/%d", folder_file(folder, FOLDER_ASIDE).text, number);
}

enum status folder_write_experiment(const char *folder, const struct experiment *experiment,
                                    struct error *err)
{
    struct text text = {0};
    struct experiment local = *experiment;
    struct learner_spec peers[SPEC_MOST_MODELS];
    struct pool pool = {0};
    enum status status =
        starting_weights_localise(folder, FOLDER_CHECKPOINTS, &local, peers, &pool, err);
    if (status == STATUS_OK) {
        experiment_write(&local, true, &text);
        status = durable_save(path_join(folder, FOLDER_EXPERIMENT).text, &text, err);
    }
    pool_free(&pool);
    text_free(&text);
    return status;
}

/* A run need not have a summary yet. */
static enum status pin_weights(const char *folder, struct experiment *experiment, struct error *err)
{
    struct error unread;
    struct json *summary;
    if (!starting_weights_have_url(experiment))
        return STATUS_OK;
    if (folder_read_summary(folder, &summary, &unread) != STATUS_OK)
        return unread.status == ERR_MEMORY ? error_memory(err) : STATUS_OK;
    enum status status = starting_weights_recall(summary, experiment, err);
    json_free(summary);
    return status;
}

enum status folder_read_experiment(const char *folder, struct experiment **out, struct error *err)
{
    *out = NULL;
    TRY(folder_expect_run(folder, err));
    TRY(experiment_load(path_join(folder, FOLDER_EXPERIMENT).text, out, err));
    enum status status = pin_weights(folder, *out, err);
    if (status != STATUS_OK) {
        experiment_free(*out);
        *out = NULL;
    }
    return status;
}

enum status folder_read_summary(const char *folder, struct json **out, struct error *err)
{
    return json_read_file(path_join(folder, FOLDER_SUMMARY).text, LARGEST_SUMMARY, JSON_STRICT, out,
                          err);
}

/* Of a file that has something for each image, and need not be there. */
static enum status read_if_there(const char *path, struct text *text, struct error *err)
{
    const size_t largest = (size_t)16e9;
    return path_exists(path) ? file_read(path, largest, text, err) : STATUS_OK;
}

enum status folder_read_split(const char *folder, struct text *rows, struct error *err)
{
    return read_if_there(path_join(folder, FOLDER_SPLIT).text, rows, err);
}

enum status folder_write_split(const char *folder, const struct dataset *dataset, struct error *err)
{
    struct text text = {0};
    dataset->type->write_split(dataset, &text);
    enum status status = durable_save(path_join(folder, FOLDER_SPLIT).text, &text, err);
    text_free(&text);
    return status;
}

enum status folder_read_inventory(const char *folder, struct inventory *inventory,
                                  struct error *err)
{
    struct path path = path_join(folder, FOLDER_INVENTORY);
    struct text bytes = {0};
    *inventory = (struct inventory){0};
    enum status status = read_if_there(path.text, &bytes, err);
    if (status == STATUS_OK && bytes.data &&
        inventory_read(bytes.data, bytes.length, inventory, err) != STATUS_OK)
        status = error_prefix(err, "%s", path.text);
    text_free(&bytes);
    return status;
}

/* One that ends in the same checksum is left alone, so that a run can go on when its disk is full.
 */
enum status folder_write_inventory(const char *folder, const struct inventory *inventory,
                                   struct error *err)
{
    struct text bytes = {0};
    if (inventory->count == 0)
        return STATUS_OK;
    inventory_write(inventory, &bytes);
    struct path path = path_join(folder, FOLDER_INVENTORY);
    size_t sum_at = bytes.length - sizeof(uint64_t);
    bool is_there =
        !bytes.failed && file_has_at(path.text, sum_at, bytes.data + sum_at, sizeof(uint64_t));
    enum status status = is_there ? STATUS_OK : durable_save(path.text, &bytes, err);
    text_free(&bytes);
    return status;
}

enum status folder_read_exposure(const char *folder, struct exposure *exposure, struct error *err)
{
    struct path path = path_join(folder, FOLDER_SEEN);
    struct text text = {0};
    enum status status = read_if_there(path.text, &text, err);
    if (status == STATUS_OK && text.data && exposure_read(text.data, exposure, err) != STATUS_OK)
        status = error_prefix(err, "%s", path.text);
    text_free(&text);
    return status;
}

enum status folder_write_exposure(const char *folder, const struct exposure *exposure,
                                  struct error *err)
{
    struct text text = {0};
    exposure_write(exposure, &text);
    enum status status = durable_save(path_join(folder, FOLDER_SEEN).text, &text, err);
    text_free(&text);
    return status;
}
