/* A file of images, the word LABELS, and a file of labels. Gzipped, they must read the same. */
#include <string.h>
#include <zlib.h>

#include "data/source.h"
#include "tests/fuzz/fuzz.h"

enum { LARGEST_HEADER = 20 };
enum packing { AS_GIVEN, ONE_MEMBER, TWO_MEMBERS };

static size_t read_by_zlib;

/* NOLINTBEGIN(*-reserved-*): the linker's names */
z_size_t __real_gzfread(voidp bytes, z_size_t size, z_size_t count, gzFile file);
z_size_t __wrap_gzfread(voidp bytes, z_size_t size, z_size_t count, gzFile file);

z_size_t __wrap_gzfread(voidp bytes, z_size_t size, z_size_t count, gzFile file)
{
    read_by_zlib += size * count;
    return __real_gzfread(bytes, size, count, file);
}
/* NOLINTEND(*-reserved-*) */

static struct path write_packed(const char *name, const uint8_t *data, size_t size,
                                enum packing packing)
{
    if (packing == AS_GIVEN)
        return scratch_file(name, data, size);
    struct path path = scratch_path(name);
    size_t first = packing == TWO_MEMBERS ? size / 2 : size;
    gzFile file = gzopen(path.text, "wb1");
    gzfwrite(data, 1, first, file);
    if (packing == TWO_MEMBERS)
        gzflush(file, Z_FINISH);
    gzfwrite(data + first, 1, size - first, file);
    assert_int_equal(gzclose(file), Z_OK);
    return path;
}

/* Of the pixels and the labels; empty for a refusal. */
static struct hash_text read_pair(const uint8_t *data, size_t size, enum packing packing)
{
    static const char mark[] = "LABELS";
    const uint8_t *end = data + size, *middle = memmem(data, size, mark, strlen(mark));
    const uint8_t *labels = middle ? middle + strlen(mark) : end;
    write_packed("a-labels-idx1", labels, (size_t)(end - labels), packing);
    struct path path =
        write_packed("a-images-idx3", data, middle ? (size_t)(middle - data) : size, packing);

    struct source sources[SPLIT_COUNT] = {{0}}, *source = &sources[SPLIT_TRAIN];
    struct data_spec spec = {.dataset = UNSET, .splits = {path.text}};
    struct image_tools tools = {0};
    struct error err;
    struct hash hash;
    hash_begin(&hash);
    read_by_zlib = 0;
    bool is_read = accepts(sources_open((struct source_options){&spec}, sources, &err), "-idx");
    for (size_t i = 0; is_read && i < source->sample_count; i++) {
        assert_in_range(source->samples[i].label, 0, source->class_count - 1);
        assert_ok(source_read(source, &source->samples[i], NULL, true, &tools, &err));
        hash_add(&hash, tools.decoded.pixels, image_bytes(tools.decoded.shape));
        hash_add_integer(&hash, source->samples[i].label);
    }
    image_tools_free(&tools);
    source_free(source);
    return is_read ? hash_end(&hash) : (struct hash_text){""};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct hash_text given = read_pair(data, size, AS_GIVEN);
    if (memmem(data, size, "\x1f\x8b", 2))
        return 0;
    assert_string_equal(read_pair(data, size, TWO_MEMBERS).text, given.text);
    assert_string_equal(read_pair(data, size, ONE_MEMBER).text, given.text);
    /* The elements of a sound member are libdeflate's to inflate. */
    assert_true(!*given.text || read_by_zlib <= LARGEST_HEADER + 8);
    return 0;
}
