/* One backbone's vectors in the user's cache folder, which any number of processes may share.
 *
 * The file is a row of records of one size: a checksum, a view's id and its vector. The checksum
 * also covers the backbone's key, and is verified at each reading, so whatever happens to a file
 * can only cost time. Hence nothing is synced, no lock is waited on for long, and a failure is no
 * error: it is only noted. */
#pragma once

#include <stdint.h>

#include "base/path.h"

#define FEATURE_LIMIT_VARIABLE "STOKER_FEATURES_MB"

struct path feature_folder(void);

/* Deletes the files that no process has open, and fails if that leaves any. */
enum status feature_folder_empty(struct error *err);

/* The bytes that the folder may hold. */
enum status feature_folder_limit(double *bytes, struct error *err);

struct feature_record {
    uint64_t checksum, id;
    float vector[];
};

/* A zeroed one is closed. */
struct feature_file {
    uint64_t key;
    size_t vector_bytes, record_bytes;
    double limit;
    bool is_open;
    bool is_impatient; /* it has waited for a lock in vain */
    int fd;
    int64_t scanned, room; /* in records: those that have been shown, and the most it may have */
    char *block;
    struct error failure; /* why it takes no more */
};

/* It makes no file. Call feature_file_close() whatever the result. */
enum status feature_file_open(struct feature_file *file, uint64_t key, int width,
                              struct error *err);
void feature_file_close(struct feature_file *file);

/* Makes the file if there is none, and counts it as used. */
void feature_file_create(struct feature_file *file);

/* Finds room for so many more records, by deleting the files that have gone unused for longest, and
 * says whether that was enough. Until then nothing is appended. */
bool feature_file_make_room(struct feature_file *file, int64_t count);

/* Drops the records that are damaged or that `keeps` refuses, and is then to be scanned anew. It
 * declines while another process has the file open. */
bool feature_file_compact(struct feature_file *file, bool (*keeps)(void *context, uint64_t id),
                          void *context);

/* Shows each sound record that has come since the last time, with its place. */
void feature_file_scan(struct feature_file *file,
                       void (*take)(void *context, int64_t place,
                                    const struct feature_record *record),
                       void *context);

/* False if the record in that place is no longer a sound one of this view. */
bool feature_file_read(struct feature_file *file, int64_t place, uint64_t id, float *vector);

void feature_file_append(struct feature_file *file, uint64_t id, const float *vector);

/* A claim tells other processes that a vector is being computed. It is refused only if one of them
 * has it, and lasts until they are released or the process ends. */
bool feature_file_claim(const struct feature_file *file, uint64_t id);
void feature_file_release_claims(const struct feature_file *file);
