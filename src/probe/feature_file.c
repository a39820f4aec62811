#include "probe/feature_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/caches.h"
#include "base/durable.h"
#include "base/file.h"
#include "base/format.h"
#include "base/hash.h"
#include "base/strings.h"

#define SUFFIX ".features"

enum { USUAL_LIMIT_MB = 5000, BLOCK_BYTES = 1 << 20 };

/* Processes speak by locking these bytes. Each that has the file open shares the first. */
enum { LOCK_IN_USE, LOCK_APPENDING, LOCK_CLAIMS };

struct path feature_folder(void)
{
    return path_in_cache(CACHE_FEATURES);
}

enum status feature_folder_limit(double *bytes, struct error *err)
{
    const char *given = getenv(FEATURE_LIMIT_VARIABLE);
    double megabytes = USUAL_LIMIT_MB;
    if (given && *given && !(string_to_number(given, &megabytes) && megabytes >= 0))
        return error_set(err, ERR_INPUT,
                         FEATURE_LIMIT_VARIABLE ": \"%.40s\" is not a number of megabytes", given);
    *bytes = 1e6 * megabytes;
    return STATUS_OK;
}

/* False only if another has it: a file system without locks grants them all. */
static bool lock(int fd, short type, off_t first, off_t count)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = first, .l_len = count};
    return fcntl(fd, F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

/* Its holder may have been suspended, so in the end this does without. */
static void lock_soon(struct feature_file *file, short type, off_t byte)
{
    enum { TRIES = 4000, MICROSECONDS_APART = 500 };
    for (int i = 1; !lock(file->fd, type, byte, 1) && !file->is_impatient; i++) {
        usleep(MICROSECONDS_APART);
        file->is_impatient = i == TRIES;
    }
}

static struct path path_of(const struct feature_file *file)
{
    return path_format("%s/%016" PRIx64 SUFFIX, feature_folder().text, file->key);
}

static void note_failure(struct feature_file *file)
{
    if (file->failure.status == STATUS_OK)
        error_system(&file->failure, ERR_IO, "%s: cannot write", path_of(file).text);
}

/* One that may only be read is still of use. */
static void attach(struct feature_file *file, int creation)
{
    const int flags = O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC;
    file->fd = open(path_of(file).text, O_RDWR | creation | flags, 0666);
    if (file->fd < 0 && creation)
        note_failure(file);
    if (file->fd < 0)
        file->fd = open(path_of(file).text, O_RDONLY | flags);
    if ((file->is_open = file->fd >= 0))
        lock_soon(file, F_RDLCK, LOCK_IN_USE);
}

static int64_t block_records(const struct feature_file *file)
{
    return (int64_t)howmany(BLOCK_BYTES, file->record_bytes);
}

enum status feature_file_open(struct feature_file *file, uint64_t key, int width, struct error *err)
{
    size_t bytes = (size_t)width * sizeof(float);
    *file = (struct feature_file){
        key, bytes, roundup(sizeof(struct feature_record) + bytes, sizeof(uint64_t)), .room = -1};
    TRY(feature_folder_limit(&file->limit, err));
    if (!(file->block = calloc((size_t)block_records(file), file->record_bytes)))
        return error_memory(err);
    if (file->limit > 0)
        attach(file, 0);
    return STATUS_OK;
}

void feature_file_close(struct feature_file *file)
{
    if (file->is_open)
        close(file->fd);
    free(file->block);
    *file = (struct feature_file){0};
}

void feature_file_create(struct feature_file *file)
{
    if (!file->is_open && file->limit > 0 &&
        durable_make_folder(feature_folder().text, &file->failure) == STATUS_OK)
        attach(file, O_CREAT);
    if (file->is_open)
        futimens(file->fd, NULL);
}

/* Of whole ones. The next to be written covers any part of one that a crash has left. */
static int64_t count_records(const struct feature_file *file)
{
    struct stat info;
    return file->is_open && fstat(file->fd, &info) == 0 && S_ISREG(info.st_mode)
               ? info.st_size / (int64_t)file->record_bytes
               : 0;
}

static bool delete_if_idle(const char *path)
{
    int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    bool is_deleted = fd >= 0 && lock(fd, F_WRLCK, LOCK_IN_USE, 1) && unlink(path) == 0;
    if (fd >= 0)
        close(fd);
    return is_deleted;
}

enum status feature_folder_empty(struct error *err)
{
    struct listing listing;
    enum status status = listing_read(feature_folder().text, &listing, err);
    for (size_t i = 0; i < listing.count; i++) {
        struct path path = path_join(feature_folder().text, listing.entries[i].name);
        if (string_ends_with(path.text, SUFFIX) && !delete_if_idle(path.text))
            status =
                error_set(err, ERR_IO, "%s: it stays, since it is in use or protected", path.text);
    }
    listing_free(&listing);
    return status;
}

static int oldest_first(const void *a, const void *b)
{
    const struct listing_entry *first = a, *second = b;
    double lead = file_modified(path_join(feature_folder().text, first->name).text) -
                  file_modified(path_join(feature_folder().text, second->name).text);
    return (lead > 0) - (lead < 0);
}

static bool is_anothers(const struct feature_file *file, const struct listing_entry *entry)
{
    return entry->is_file && string_ends_with(entry->name, SUFFIX) &&
           !string_equal(entry->name, path_name(path_of(file).text));
}

/* Returns what the other files then take. */
static double evict(const struct feature_file *file, double most_bytes)
{
    struct listing listing;
    double taken = 0;
    listing_read(feature_folder().text, &listing, &(struct error){0});
    for (size_t i = 0; i < listing.count; i++)
        taken += is_anothers(file, &listing.entries[i]) ? (double)listing.entries[i].size : 0;
    if (taken > most_bytes && listing.count > 0)
        qsort(listing.entries, listing.count, sizeof *listing.entries, oldest_first);
    for (size_t i = 0; i < listing.count && taken > most_bytes; i++)
        if (is_anothers(file, &listing.entries[i]) &&
            delete_if_idle(path_join(feature_folder().text, listing.entries[i].name).text))
            taken -= (double)listing.entries[i].size;
    listing_free(&listing);
    return taken;
}

/* Checkpoints may need the same disk, so half of what is free is left. */
bool feature_file_make_room(struct feature_file *file, int64_t count)
{
    struct statvfs disk;
    if (!file->is_open)
        return false;
    int64_t held = count_records(file);
    double each = (double)file->record_bytes;
    double bytes = file->limit - evict(file, file->limit - (double)(held + count) * each);
    if (fstatvfs(file->fd, &disk) == 0 && disk.f_blocks > 0)
        bytes =
            fmin(bytes, (double)held * each + (double)disk.f_bavail * (double)disk.f_frsize / 2);
    file->room = (int64_t)CLAMP(bytes / each, 0, 0x1p62);
    return held + count <= file->room;
}

static uint64_t checksum(const struct feature_file *file, const struct feature_record *record)
{
    return hash_of_bytes(&record->id, sizeof record->id + file->vector_bytes) ^ file->key;
}

static struct feature_record *in_block(const struct feature_file *file, int64_t index)
{
    return (void *)(file->block + (size_t)index * file->record_bytes);
}

/* Returns how many came. */
static int64_t read_block(const struct feature_file *file, int64_t place, int64_t count)
{
    int64_t each = (int64_t)file->record_bytes;
    ssize_t bytes = pread(file->fd, file->block, (size_t)(count * each), place * each);
    return MAX(bytes, 0) / each;
}

static bool write_record(const struct feature_file *file, int64_t place,
                         const struct feature_record *record)
{
    return lseek(file->fd, place * (int64_t)file->record_bytes, SEEK_SET) >= 0 &&
           durable_write_fully(file->fd, record, file->record_bytes) == file->record_bytes;
}

void feature_file_scan(struct feature_file *file,
                       void (*take)(void *context, int64_t place,
                                    const struct feature_record *record),
                       void *context)
{
    int64_t end = count_records(file);
    if (file->scanned > end) /* someone has cut it short */
        file->scanned = 0;
    for (int64_t count = 1; file->scanned < end && count > 0; file->scanned += count) {
        count = read_block(file, file->scanned, MIN(end - file->scanned, block_records(file)));
        for (int64_t i = 0; i < count; i++)
            if (in_block(file, i)->checksum == checksum(file, in_block(file, i)))
                take(context, file->scanned + i, in_block(file, i));
    }
}

struct compaction {
    const struct feature_file *file;
    bool (*keeps)(void *context, uint64_t id);
    void *context;
    int64_t kept;
};

static void move_up(void *context, int64_t place, const struct feature_record *record)
{
    struct compaction *work = context;
    if (work->keeps(work->context, record->id))
        work->kept += place == work->kept || write_record(work->file, work->kept, record);
}

bool feature_file_compact(struct feature_file *file, bool (*keeps)(void *context, uint64_t id),
                          void *context)
{
    struct compaction work = {file, keeps, context};
    if (!file->is_open || !lock(file->fd, F_WRLCK, LOCK_IN_USE, 1))
        return false;
    file->scanned = 0;
    feature_file_scan(file, move_up, &work);
    if (ftruncate(file->fd, work.kept * (int64_t)file->record_bytes) != 0)
        note_failure(file);
    file->scanned = 0;
    lock(file->fd, F_RDLCK, LOCK_IN_USE, 1);
    return true;
}

bool feature_file_read(struct feature_file *file, int64_t place, uint64_t id, float *vector)
{
    const struct feature_record *record = in_block(file, 0);
    if (read_block(file, place, 1) != 1 || record->id != id ||
        record->checksum != checksum(file, record))
        return false;
    memcpy(vector, record->vector, file->vector_bytes);
    return true;
}

void feature_file_append(struct feature_file *file, uint64_t id, const float *vector)
{
    struct feature_record *record = in_block(file, 0);
    if (file->room < 0 || file->failure.status != STATUS_OK)
        return;
    record->id = id;
    memcpy(record->vector, vector, file->vector_bytes);
    record->checksum = checksum(file, record);

    lock_soon(file, F_WRLCK, LOCK_APPENDING);
    int64_t place = count_records(file);
    if (place >= file->room)
        error_format(&file->failure, ERR_IO,
                     "%s is full: it may take %s, by " FEATURE_LIMIT_VARIABLE
                     ", and half of the disk's free space",
                     feature_folder().text, format_bytes(file->limit).text);
    else if (!write_record(file, place, record))
        note_failure(file);
    lock(file->fd, F_UNLCK, LOCK_APPENDING, 1);
}

/* What it cannot write, nobody should leave to it. */
bool feature_file_claim(const struct feature_file *file, uint64_t id)
{
    return file->room < 0 || file->failure.status != STATUS_OK ||
           lock(file->fd, F_WRLCK, LOCK_CLAIMS + (off_t)(id >> 2), 1);
}

void feature_file_release_claims(const struct feature_file *file)
{
    if (file->is_open)
        lock(file->fd, F_UNLCK, LOCK_CLAIMS, 0);
}
