/* MNIST's IDX files, gzipped or not: two zero bytes, a type, a rank, each dimension as a
 * big-endian 32-bit number, then the elements. Images and labels are a pair of files. */
#include <errno.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/strings.h"
#include "data/formats/formats.h"

enum { TYPE_BYTE = 8, MOST_RANK = 4, CHUNK_BYTES = 1 << 22, MOST_AT_ONCE = 1 << 27 };
enum { MOST_INFLATION = 1032 }; /* that deflate is capable of */

struct array {
    int rank;
    size_t dims[MOST_RANK];
    uint8_t *bytes;
    size_t count, capacity;
};

static enum status read_exactly(gzFile file, void *bytes, size_t count, struct error *err)
{
    if (gzfread(bytes, 1, count, file) == count)
        return STATUS_OK;
    int code;
    gzerror(file, &code);
    if (code == Z_ERRNO)
        return error_system(err, ERR_IO, "cannot read");
    return error_set(err, ERR_INPUT, "%s",
                     code == Z_DATA_ERROR ? "the gzip data is damaged" : "the file ends too early");
}

static enum status read_header(gzFile file, struct array *array, struct error *err)
{
    uint8_t word[4];
    TRY(read_exactly(file, word, sizeof word, err));
    if (word[0] != 0 || word[1] != 0 || word[3] < 1 || word[3] > MOST_RANK)
        return error_set(
            err, ERR_INPUT,
            "not an IDX file, a list, a table or a folder; if it is an archive, unpack it, and if "
            "it is a text to learn, give `init` --set data.tokens=characters");
    if (word[2] != TYPE_BYTE)
        return error_set(err, ERR_INPUT, "IDX type %#x is not unsigned bytes", word[2]);
    array->rank = word[3];
    double count = 1;
    for (int i = 0; i < array->rank; i++) {
        TRY(read_exactly(file, word, sizeof word, err));
        array->dims[i] =
            (size_t)word[0] << 24 | (size_t)word[1] << 16 | (size_t)word[2] << 8 | word[3];
        count *= (double)array->dims[i];
    }
    if (count == 0 || count > FORMAT_LARGEST_ARRAY)
        return error_set(err, ERR_INPUT, "its header gives %.0f bytes; the limit is 1 to %.0f GB",
                         count, FORMAT_LARGEST_ARRAY / 1e9);
    array->count = (size_t)count;
    if (array->dims[0] > SOURCE_MOST_SAMPLES)
        return error_set(err, ERR_INPUT, "more than the limit of %d million images",
                         SOURCE_MOST_SAMPLES / 1000000);
    return image_check_size((int64_t)array->dims[1], (int64_t)array->dims[2], err);
}

static bool inflates_exactly(const void *packed, size_t packed_bytes, void *bytes, size_t count)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    size_t used = 0;
    bool inflated =
        inflater && libdeflate_gzip_decompress_ex(inflater, packed, packed_bytes, bytes, count,
                                                  &used, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return inflated && used == packed_bytes;
}

/* Inflating is the largest part of the demo's launch, and libdeflate is nearly twice as fast as
 * zlib. But it needs the whole file in memory and cannot say what is wrong, so whatever is large,
 * damaged or in several gzip members is left to read_elements(). */
static bool read_elements_at_once(const char *path, struct array *array)
{
    struct error ignored;
    uint64_t size;
    int fd;
    if (array->count > MOST_AT_ONCE || file_open(path, &fd, &size, &ignored) != STATUS_OK)
        return false;
    size_t header = 4 * (1 + (size_t)array->rank), whole = header + array->count;
    bool may_fit = size <= MOST_AT_ONCE && whole <= MOST_INFLATION * size;
    uint8_t *packed = may_fit ? memory_aligned(size) : NULL;
    uint8_t *bytes = may_fit ? memory_aligned(whole) : NULL;
    bool done = packed && bytes && file_read_at(fd, path, 0, packed, size, &ignored) == STATUS_OK &&
                inflates_exactly(packed, size, bytes, whole);
    close(fd);
    free(packed);
    if (done)
        array->bytes = memmove(bytes, bytes + header, array->count);
    else
        free(bytes);
    return done;
}

/* Memory grows with what is really there, so a header that lies costs nothing. */
static enum status read_elements(gzFile file, struct array *array, struct error *err)
{
    for (size_t done = 0; done < array->count; done += CHUNK_BYTES) {
        size_t count = MIN(array->count - done, CHUNK_BYTES);
        if (!memory_reserve(&array->bytes, &array->capacity, done + count, 1))
            return error_memory(err);
        TRY(read_exactly(file, array->bytes + done, count, err));
    }
    /* Reading on also makes zlib check its checksum. */
    int code;
    bool more = gzgetc(file) != -1;
    gzerror(file, &code);
    if (more || code != Z_OK)
        return error_set(err, ERR_INPUT, "%s",
                         more ? "it is longer than its header says" : "the gzip data is damaged");
    return STATUS_OK;
}

static enum status read_array(const char *path, struct array *array, struct error *err)
{
    errno = ENOMEM; /* which zlib leaves as it is when its own allocation fails */
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return error_system(err, ERR_INPUT, "%s", path);
    gzbuffer(file, 1 << 17);
    enum status status = read_header(file, array, err);
    if (status == STATUS_OK && (gzdirect(file) || !read_elements_at_once(path, array)))
        status = read_elements(file, array, err);
    gzclose(file);
    return status == STATUS_OK ? STATUS_OK : error_prefix(err, "%s", path);
}

static bool claims(const char *path)
{
    (void)path;
    return true;
}

static int resembles(const char *folder, const struct listing_entry *entry, enum split_kind split)
{
    static const char *const marks[SPLIT_COUNT][2] = {{"train-images", "train-images"},
                                                      {"val-images", "valid-images"},
                                                      {"t10k-images", "test-images"}};
    (void)folder;
    return entry->is_file && strstr(entry->name, "idx") &&
           (strstr(entry->name, marks[split][0]) || strstr(entry->name, marks[split][1]));
}

/* train-images-idx3-ubyte has its labels in train-labels-idx1-ubyte, gzipped or not. */
static enum status find_labels(const char *images, struct path *labels, struct error *err)
{
    *labels = path_format("%s", images);
    char *name = labels->text + (path_name(images) - images);
    char *word = strstr(name, "images"), *rank = strstr(name, "idx");
    if (!word)
        return error_set(err, ERR_INPUT,
                         "%s: its labels cannot be found, since its name has no \"images\" to "
                         "replace by \"labels\"",
                         images);
    for (const char *letter = "labels"; *letter; letter++)
        *word++ = *letter;
    if (rank && (rank[3] == '3' || rank[3] == '4'))
        rank[3] = '1';
    struct path other = string_ends_with(name, ".gz")
                            ? path_format("%.*s", (int)strlen(labels->text) - 3, labels->text)
                            : path_format("%s.gz", labels->text);
    if (!path_exists(labels->text) && path_exists(other.text))
        *labels = other;
    return STATUS_OK;
}

static enum status read_pair(struct source *source, struct array *images, struct array *labels,
                             struct error *err)
{
    struct path labels_path;
    TRY(read_array(source->path, images, err));
    size_t channels = images->rank == 4 ? images->dims[3] : 1;
    if (images->rank < 3 || (channels != 1 && channels != 3))
        return error_set(err, ERR_INPUT, "%s: this IDX file does not hold grey or RGB images",
                         source->path);
    source->shape = (struct image_shape){(int)images->dims[1], (int)images->dims[2], (int)channels};

    TRY(find_labels(source->path, &labels_path, err));
    TRY(read_array(labels_path.text, labels, err));
    if (labels->rank != 1 || labels->count != images->dims[0])
        return error_set(err, ERR_INPUT, "%s: it has %zu labels for the %zu images of %s",
                         labels_path.text, labels->count, images->dims[0], path_name(source->path));
    for (size_t i = 0; i < labels->count; i++) {
        TRY(source_add_sample(source, NULL, labels->bytes[i], err));
        while (source->class_count <= labels->bytes[i])
            TRY(source_add_class(source, path_format("%zu", source->class_count).text, err));
    }

    struct hash hash;
    hash_begin(&hash);
    hash_add(&hash, images->bytes, images->count);
    source->contents = hash_end(&hash);
    return STATUS_OK;
}

static enum status read_idx(struct source *source, struct source_options options, struct error *err)
{
    (void)options;
    struct array images = {0}, labels = {0};
    enum status status = read_pair(source, &images, &labels, err);
    source->pixels = images.bytes;
    free(labels.bytes);
    return status;
}

const struct format format_idx = {claims, resembles, read_idx};
