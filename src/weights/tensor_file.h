/* A file of named tensors, in any format that Stoker reads, known by its contents.
 *
 * Opening reads only the file's index, and checks every size in it against the file's own. Tensors
 * are then read one at a time, so nothing large is allocated on a file's word. Errors name the
 * file, and ERR_INPUT means that it is unsound. One thread at a time may use it. */
#pragma once

#include "base/json.h"
#include "tensor/tensor_set.h"

struct tensor_file;

struct stored_tensor {
    const char *name;        /* inside nested dictionaries, their keys joined by dots */
    struct tensor_desc desc; /* zeroed if Stoker lacks its type or rank: it cannot then be read */
    uint64_t strides[SHAPE_MAX_RANK]; /* in elements */
    uint64_t member;                  /* of an archive */
    uint64_t offset;                  /* in bytes, into the member or else the file */
    uint64_t end;                     /* likewise; only safetensors says */
    size_t entry_length;              /* of the outermost key, if that holds a dictionary */
    /* For one that a checkpoint only implies, or in a shard: the file or tensor that it is from. */
    const char *source;
    const struct tensor_file *holder; /* if that is another than the one that lists it */
};

struct tensor_format {
    const char *name;
    bool (*claims)(const char *start); /* given TENSOR_FILE_START bytes, zeros past the end */
    enum status (*open)(struct tensor_file *file, struct error *err);
    /* Only an archive has these. */
    enum status (*read)(const struct tensor_file *file, const struct stored_tensor *tensor,
                        void *bytes, size_t count, struct error *err);
    void (*close)(struct tensor_file *file);
};

enum { TENSOR_FILE_START = 512, TENSOR_FILE_MOST_TENSORS = 100000 };

extern const struct tensor_format format_safetensors, format_torch_zip, format_torch_old;

/* A zeroed one is closed. */
struct tensor_file {
    const char *name; /* for messages */
    const struct tensor_format *format;
    int fd;
    uint64_t bytes;
    struct stored_tensor *tensors; /* in the file's order */
    size_t count, capacity;
    struct json *metadata; /* an object of strings */
    struct archive *archive;
    struct tensor_file *companion; /* a checkpoint's frozen weights, or NULL */
    struct tensor_file *shards;    /* if it is only their index */
    int shard_count;
    struct pool pool;
};

/* Call tensor_file_close() whatever the result. */
enum status tensor_file_open(struct tensor_file *file, const char *path, const char *name,
                             struct error *err);
void tensor_file_close(struct tensor_file *file);

/* A floating-point tensor's values, in row-major order. */
enum status tensor_file_read_floats(const struct tensor_file *file,
                                    const struct stored_tensor *tensor, float *values,
                                    struct error *err);

/* Adds all of a safetensors file to `set`, in its own types. */
enum status tensor_file_read_all(const struct tensor_file *file, struct tensor_set *set,
                                 struct error *err);

/* Checks each member of an archive against its CRC. */
enum status tensor_file_check_members(const struct tensor_file *file, struct error *err);

/* Adds `count` of the file's bytes to the hash. */
enum status tensor_file_hash(const struct tensor_file *file, uint64_t offset, uint64_t count,
                             struct hash *hash, struct error *err);

/* tensor_index.c: for the formats, which call nothing above. */

/* The name is copied. */
enum status tensor_file_add(struct tensor_file *file, struct stored_tensor tensor,
                            struct error *err);
enum status tensor_file_refuse_truncated(const struct tensor_file *file, uint64_t needed,
                                         struct error *err);

/* From its first element to its last, in bytes. A double, so that no file can overflow it. */
double stored_tensor_span(const struct stored_tensor *tensor);
