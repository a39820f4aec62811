/* An image of any kind. A PNG's checksums are mended first. Its pixels must follow from the file
 * alone, whatever the memory held, since a picture is known by their hash. */
#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "data/image/framing.h"
#include "tests/fuzz/fuzz.h"

/* A few bytes can truly be a picture near Stoker's own limit, and would take seconds. */
enum { MOST_PIXELS = 40000 };

static int stale_byte;

/* NOLINTBEGIN(*-reserved-*): the linker's names */
enum status __real_image_check_size(int64_t height, int64_t width, struct error *err);
enum status __wrap_image_check_size(int64_t height, int64_t width, struct error *err);
enum status __real_image_reshape(struct image *image, struct image_shape shape, struct error *err);
enum status __wrap_image_reshape(struct image *image, struct image_shape shape, struct error *err);

enum status __wrap_image_check_size(int64_t height, int64_t width, struct error *err)
{
    TRY(__real_image_check_size(height, width, err));
    return height * width <= MOST_PIXELS ? STATUS_OK
                                         : error_set(err, ERR_CORRUPT, "a.png: too large to fuzz");
}

enum status __wrap_image_reshape(struct image *image, struct image_shape shape, struct error *err)
{
    TRY(__wrap_image_check_size(shape.height, shape.width, err));
    TRY(__real_image_reshape(image, shape, err));
    memset(image->pixels, stale_byte, image_bytes(shape));
    return STATUS_OK;
}
/* NOLINTEND(*-reserved-*) */

static void mend_checksums(uint8_t *png, size_t size)
{
    enum { SIGNATURE = 8, WORD = 4, FRAME = 3 * WORD, TYPE_AT = WORD, BODY_AT = 2 * WORD };
    for (size_t at = SIGNATURE; at + FRAME <= size;) {
        uint32_t length;
        memcpy(&length, png + at, WORD);
        if ((length = be32toh(length)) > size - at - FRAME)
            return;
        uint32_t sum = htobe32((uint32_t)crc32(0, png + at + TYPE_AT, WORD + length));
        memcpy(png + at + BODY_AT + length, &sum, WORD);
        at += FRAME + length;
    }
}

/* Of the framed pixels, and of the decoded ones if they are whole; 0 for a refusal. */
static uint64_t read_framed(const char *path, const struct framing *framing, bool whole)
{
    struct image_tools tools = {0};
    struct error err;
    uint64_t hash = 0;
    if (accepts(image_read(path, framing, whole, &tools, &err), "a.png")) {
        struct image_shape shape = tools.decoded.shape;
        uint8_t *framed = must_allocate(image_bytes(framing->shape) + IMAGE_SLACK);
        assert_true(shape.height > 0 && shape.width > 0);
        assert_true(shape.channels == 1 || shape.channels == 3);
        if (whole)
            hash = hash_of_bytes(tools.decoded.pixels, image_bytes(shape));
        if (accepts(framing_apply(framing, &tools.decoded, &tools, framed, &err), ""))
            hash += hash_of_bytes(framed, image_bytes(framing->shape));
        free(framed);
    }
    image_tools_free(&tools);
    return hash;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *bytes = (uint8_t *)fuzz_string(data, size);
    if (string_after((const char *)bytes, "\x89PNG"))
        mend_checksums(bytes, size);
    struct path path = scratch_file("a.png", bytes, size);
    free(bytes);

    bool whole = size % 3 > 0;
    struct framing framing = {{2, 3, size % 2 ? 1 : 3}, whole ? RESIZE_STRETCH : RESIZE_CROP, 0.5};
    framing.rendering.orientation = ORIENTATION_ANY;
    stale_byte = 0;
    uint64_t first = read_framed(path.text, &framing, whole);
    stale_byte = 0xa5;
    if (first)
        assert_int_equal(read_framed(path.text, &framing, whole), first);
    return 0;
}
