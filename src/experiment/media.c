#include "experiment/media.h"

#include "base/strings.h"

const struct medium media[MEDIUM_COUNT] = {
    [MEDIUM_IMAGES] = {"images", "images", "an image", "img", "path", "train", "size", "predict",
                       "formats", .has_pixels = true},
    [MEDIUM_TEXT] = {"text", "tokens", "a token", "tokens", "text", "text", "tokens", "generate",
                     "encoding"},
};

static bool gives(const struct json *data, const char *key)
{
    return json_member(data, key) && !json_is(json_member(data, key), JSON_NULL);
}

enum medium_kind medium_of_experiment(const struct json *data)
{
    enum medium_kind kind = MEDIUM_COUNT - 1;
    while (kind > 0 && !gives(data, media[kind].train_key))
        kind--;
    return kind;
}

enum medium_kind medium_of_card(const struct json *data)
{
    enum medium_kind kind = MEDIUM_COUNT - 1;
    while (kind > 0 && !gives(data, media[kind].card_key))
        kind--;
    return kind;
}

enum medium_kind medium_named(const char *name)
{
    enum medium_kind kind = MEDIUM_COUNT - 1;
    while (kind > 0 && !string_equal(name, media[kind].name))
        kind--;
    return kind;
}
