#include "experiment/migrate.h"

#include "base/path.h"
#include "base/strings.h"
#include "experiment/schema.h"

/* How releases up to 1.0.0 prepared images. Their models' mean and std were measured on such
 * pixels. Later ones store all of these, the first even in a model's card. */
static const struct {
    const char *key, *value;
} built_in[] = {
    {"interpolation", "bilinear"}, {"crop_rounding", "none"},
    {"levels", "[0, 65535]"},      {"background", "white"},
    {"orientation", "exif_short"}, {"formats", "[\"png\", \"jpeg\", \"webp\", \"bmp\"]"},
};

bool migrate_is_stored(const char *path)
{
    struct path folder = path_folder(path);
    return string_equal(path_name(path), "experiment.json") &&
           path_exists(path_join(folder.text, "metrics.jsonl").text) &&
           path_exists(path_join(folder.text, "summary.json").text);
}

enum status migrate_stored(struct json *document, struct error *err)
{
    const struct json *data = json_member(document, "data");
    if (!json_is(data, JSON_OBJECT) || json_member(data, built_in[0].key) ||
        !media[medium_of_card(data)].has_pixels)
        return STATUS_OK;
    for (int i = 0; i < COUNT_OF(built_in); i++)
        if (!json_member(data, built_in[i].key))
            TRY(schema_patch(document, path_format("data.%s", built_in[i].key).text,
                             built_in[i].value, err));
    return STATUS_OK;
}
