/* The JSON that lies beside a library's weights: the model's config, that of its images, or the
 * index of its shards. Sound ones stand in for whichever the input is not. */
#include "base/file.h"
#include "base/json_writer.h"
#include "experiment/described.h"
#include "tests/fuzz/fuzz.h"
#include "weights/card.h"

static const char *const models[] = {"vit", "convnext", "dinov2", "resnet", "deit"};

static struct json *read_fixture(size_t model, const char *name)
{
    struct path path = fixture_path(path_format("hubs/%s/%s", models[model], name).text);
    struct json *value;
    struct error err;
    assert_ok(json_read_file(path.text, SIZE_MAX, JSON_STRICT, &value, &err));
    return value;
}

/* As an experiment that names the weights and nothing else takes them. */
static void adopt(const struct card *card)
{
    struct experiment *experiment;
    struct json *config = NULL;
    struct text text = {0};
    struct error err;
    json_put_tree(&(struct json_writer){&text}, NULL, card->experiment);
    if (card->model.arch != UNSET)
        assert_ok(described_write_config(&card->model, &config, &err));
    json_free(config);
    if (accepts(experiment_parse(text.data, text.length, "a.json", NULL,
                                 &(struct setting){"data.path", "a"}, 1, &experiment, &err),
                ""))
        experiment_free(experiment);
    text_free(&text);
}

static void read_card(const struct json *config, const struct json *processor)
{
    struct card card = {0};
    struct name_list classes;
    struct error err;
    assert_ok(card_from_config(&card, config, processor, &err));
    assert_ok(card_list_classes(&card, &card.pool, &classes, &err));
    if (card.has_model)
        adopt(&card);
    card_free(&card);
}

static void read_index(const uint8_t *data, size_t size)
{
    static struct text shard;
    struct error err;
    for (int number = shard.data ? 0 : 5; number > 0; number--) {
        struct path name = path_format("model-%05d-of-00005.safetensors", number);
        assert_ok(file_read(fixture_path(path_join("hubs/registers", name.text).text).text,
                            SIZE_MAX, &shard, &err));
        scratch_file(name.text, shard.data, shard.length);
    }
    fuzz_weights(scratch_file("model.safetensors.index.json", data, size).text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct json *configs[COUNT_OF(models)], *processors[COUNT_OF(models)];
    size_t model = size % COUNT_OF(models);
    if (!configs[model]) {
        configs[model] = read_fixture(model, "config.json");
        processors[model] = read_fixture(model, "preprocessor_config.json");
    }
    struct json *given;
    struct error err;
    if (!accepts(json_parse((const char *)data, size, JSON_RELAXED, &given, &err), ""))
        return 0;
    if (json_member(given, "weight_map"))
        read_index(data, size);
    read_card(given, size % 2 ? processors[model] : NULL);
    read_card(configs[model], given);
    json_free(given);
    return 0;
}
