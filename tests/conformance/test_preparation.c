/* What the keys of `data` make of a file, against Pillow, tifffile and timm. */
#include <stdlib.h>
#include <string.h>

#include "data/image/framing.h"
#include "tests/support/support.h"

/* Each tensor is named "FILE:TOLERANCE:N", and its metadata is an object of those keys. */
static void check(const char *name, const struct tensor_set *wanted, const struct json *metadata,
                  const void *context)
{
    (void)name, (void)context;
    struct image_tools tools = {0};
    struct error err;
    for (const struct named_tensor *want = wanted->tensors; want < wanted->tensors + wanted->count;
         want++) {
        const char *colon = strchr(want->name, ':');
        struct path file = path_format("%.*s", (int)(colon - want->name), want->name);
        struct experiment *experiment = must_parse(
            path_format("{\"model\": {\"arch\": \"resnet18\"}, \"data\": {\"path\": \"/\", %s}",
                        json_string(metadata, want->name, "{}") + 1)
                .text);
        struct framing framing = framing_of(&experiment->data);
        uint8_t *ours = must_allocate(tensor_bytes(&want->desc));
        double tolerance = strtod(colon + 1, NULL);
        assert_ok(image_read(fixture_path(file.text).text, &framing, true, &tools, &err));
        assert_ok(framing_apply(&framing, &tools.decoded, &tools, ours, &err));
        for (size_t i = 0; i < tensor_count(&want->desc); i++)
            assert_near(want->name, ours[i], ((const uint8_t *)want->data)[i], tolerance);
        free(ours);
        experiment_free(experiment);
    }
    image_tools_free(&tools);
}

TEST(images_are_prepared_as_the_judges_prepare_them)
{
    each_fixture("prepared", check, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(images_are_prepared_as_the_judges_prepare_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
