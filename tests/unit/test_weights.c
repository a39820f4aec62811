#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "tests/support/support.h"
#include "weights/matching.h"
#include "weights/names.h"
#include "weights/sealed.h"

static void add(struct tensor_set *set, const char *name, struct shape shape, float value)
{
    struct error err;
    void *data;
    assert_ok(tensor_set_add(set, "", name, (struct tensor_desc){DTYPE_F32, shape}, &data, &err));
    for (size_t i = 0; i < shape_count(&shape); i++)
        ((float *)data)[i] = value;
}

static enum status verify(const void *bytes, size_t count, struct error *err)
{
    struct path path = scratch_file("tried.safetensors", bytes, count);
    struct tensor_file file;
    enum status status = tensor_file_open(&file, path.text, path.text, err);
    if (status == STATUS_OK)
        status = sealed_verify(&file, err);
    tensor_file_close(&file);
    return status;
}

static void check_every_cut_and_flip(struct safetensors_entry entry)
{
    struct path path = scratch_path("whole.safetensors");
    struct tensor_set set = {0};
    struct text file = {0};
    struct error err;
    add(&set, "model.w", SHAPE(2, 3), 1.5f);
    add(&set, "scalar", (struct shape){0}, 2);
    assert_ok(sealed_write(path.text, &set, &entry, 1, &err));
    assert_ok(file_read(path.text, 10000, &file, &err));
    assert_ok(verify(file.data, file.length, &err));
    uint8_t *bytes = (uint8_t *)file.data;
    for (size_t at = 0; at < file.length; at++) {
        assert_refused(verify(bytes, at, &err), "tried.safetensors: truncated");
        for (int bit = 0; bit < 8; bit++) {
            bytes[at] ^= (uint8_t)(1 << bit);
            assert_refused(verify(bytes, file.length, &err), "tried.safetensors: ");
            assert_int_equal(err.status, ERR_INPUT); /* so that resume passes over it */
            bytes[at] ^= (uint8_t)(1 << bit);
        }
    }
    text_free(&file);
    tensor_set_free(&set);
}

TEST(every_cut_and_every_flipped_bit_of_a_checkpoint_is_caught)
{
    check_every_cut_and_flip((struct safetensors_entry){"state", "{\"step\":4}"});
    check_every_cut_and_flip((struct safetensors_entry){SEALED_UNLEARNED_KEY, "omitted"});
}

TEST(headers_that_lie_are_refused)
{
    static const char *const cases[][2] = {
        {"{\"a\":{\"dtype\":\"F32\",\"shape\":[3],\"data_offsets\":[0,8]}}",
         "do not match its shape"},
        {"{\"a\":{\"dtype\":\"F32\",\"shape\":[1],\"data_offsets\":[4,8]}}",
         "does not begin where"},
        {"{\"a\":{\"dtype\":\"F32\",\"shape\":[1],\"data_offsets\":[0,4]}}",
         "bytes after its last tensor"},
        {"{\"a\":{\"dtype\":\"U8\",\"shape\":[1000000,1000000],\"data_offsets\":[0,1e12]}}",
         "truncated"},
        {"{\"a\":{\"dtype\":\"F32\",\"shape\":[-2],\"data_offsets\":[0,8]}}",
         "not a list of sizes"},
        {"{\"a\":{\"dtype\":\"Q4\",\"shape\":[2],\"data_offsets\":[8,0]}}", "needs a dtype"},
        {"{\"__metadata__\":{\"stoker_format\":\"3\"},\"a\":{\"dtype\":\"F32\",\"shape\":[2],"
         "\"data_offsets\":[0,8]}}",
         "needs a newer Stoker"},
    };
    struct error err;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct text file = {0};
        text_append(&file, &(uint64_t){strlen(cases[i][0])}, sizeof(uint64_t));
        text_printf(&file, "%s12345678", cases[i][0]);
        assert_refused(verify(file.data, file.length, &err), cases[i][1]);
        text_free(&file);
    }
}

/* Opens a file, and reads each tensor that a small model could want. `hash` is of their values. */
static enum status load(const struct text *contents, struct hash_text *result, struct error *err)
{
    struct path path = scratch_file("tried.pth", contents->data, contents->length);
    struct tensor_file file;
    struct hash hash;
    float values[200];
    hash_begin(&hash);
    enum status status = tensor_file_open(&file, path.text, path.text, err);
    for (size_t i = 0; status == STATUS_OK && i < file.count; i++) {
        const struct tensor_desc *desc = &file.tensors[i].desc;
        if (!dtype_is_float(desc->dtype) || tensor_count(desc) > (size_t)COUNT_OF(values))
            continue;
        status = tensor_file_read_floats(&file, &file.tensors[i], values, err);
        hash_add(&hash, values, status == STATUS_OK ? tensor_count(desc) * sizeof *values : 0);
    }
    tensor_file_close(&file);
    *result = hash_end(&hash);
    return status;
}

TEST(every_cut_of_a_pth_is_called_truncated)
{
    static const char *const names[] = {"saved/views.pth", "saved/old.pth"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        struct text file = {0};
        struct error err;
        assert_ok(file_read(fixture_path(names[i]).text, 100000, &file, &err));
        while (file.length-- > 0)
            assert_refused(load(&file, &(struct hash_text){0}, &err), "truncated");
        text_free(&file);
    }
}

/* The old layout has no checksum, so there it is only safety that is tested. */
TEST(a_pth_with_a_changed_byte_is_refused_or_gives_the_same_values)
{
    static const char *const names[] = {"saved/nested.pth", "saved/repacked.pth",
                                        "saved/old-nested.pth", "saved/old-views.pth"};
    struct random random = test_random(5);
    for (int i = 0; i < COUNT_OF(names); i++) {
        struct text file = {0};
        struct hash_text sound, now;
        struct error err;
        int refused = 0;
        assert_ok(file_read(fixture_path(names[i]).text, 100000, &file, &err));
        assert_ok(load(&file, &sound, &err));
        for (int trial = 0; trial < 1000; trial++) {
            char *byte = &file.data[random_below(&random, (int)file.length)], was = *byte;
            *byte = (char)random_below(&random, 256);
            enum status status = load(&file, &now, &err);
            if (status != STATUS_OK)
                assert_refused(status, "tried.pth: ");
            else if (!strstr(names[i], "old"))
                assert_string_equal(now.text, sound.text);
            assert_true(status == STATUS_OK || status == ERR_INPUT);
            refused += status != STATUS_OK;
            *byte = was;
        }
        assert_true(refused > 100);
        text_free(&file);
    }
}

TEST(names_are_grouped)
{
    static const char *const cases[][2] = {
        {"classA classB clab", "cla{b,ssA,ssB}"},
        {"class dlaps_model", "{class,dlaps_model}"},
        {"layer1.0.bn1.weight fc.bias layer1.0.bn1.bias", "fc.bias, layer1.0.bn1.{bias,weight}"},
        {"b.10.w b.9.w", "b.9.w, b.10.w"},
        {"a.1.w a.2.w a.3.w a.4.w a.5.w a.6.w a.7.w b.1.w b.2.w b.3.w b.4.w b.5.w b.6.w b.7.w c.w",
         "a.* (7), b.* (7), c.w"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct path words = path_format("%s", cases[i][0]);
        const char *names[16];
        size_t count = 0;
        struct text line = {0};
        for (char *rest = words.text; rest;)
            names[count++] = strsep(&rest, " ");
        names_describe(names, count, &line);
        assert_string_equal(line.data, cases[i][1]);
        text_free(&line);
    }
}

/* Both lists are of "name:length". `sources` gets where each of the model's tensors comes from. */
static enum status match(const char *theirs, const char *query, const char *ours,
                         struct text *sources, struct text *report, struct error *err)
{
    struct path path = scratch_path("theirs.safetensors");
    struct path file_words = path_format("%s", theirs), model_words = path_format("%s", ours);
    struct tensor_set set = {0};
    struct durable_file file;
    for (char *rest = file_words.text; rest;) {
        const char *name = strsep(&rest, ":");
        add(&set, name, SHAPE((int)strtol(strsep(&rest, " "), NULL, 10)), 1);
    }
    assert_int_equal(durable_begin(&file, path.text, err), STATUS_OK);
    assert_int_equal(safetensors_commit(&file, &set, NULL, 0, err), STATUS_OK);
    tensor_set_free(&set);

    struct match matches[8] = {{0}};
    size_t count = 0;
    for (char *rest = model_words.text; rest; count++) {
        matches[count].name = strsep(&rest, ":");
        matches[count].shape = SHAPE((int)strtol(strsep(&rest, " "), NULL, 10));
    }
    struct pretrained pretrained;
    enum status status =
        pretrained_open(&pretrained, path_format("%s%s", path.text, query).text, NULL, NULL, err);
    if (status == STATUS_OK)
        status = matching_find(&pretrained, (struct spelling){0}, matches, count, MATCHING_ANY,
                               report, err);
    for (size_t i = 0; status == STATUS_OK && i < count; i++)
        text_add_item(sources, " ", matches[i].sources[0] ? matches[i].sources[0]->name : "-");
    pretrained_close(&pretrained);
    return status;
}

TEST(tensors_are_matched)
{
    static const char loose[] = "?matching_heuristics=True";
    static const char three[] = "layer1:1 layer2:1 res.layer2:1";
    static const char deeper[] = "block1.layer1:1 layer2:1 res.layer2:1";
    static const struct {
        const char *file, *query, *model, *sources, *words; /* no sources: it is refused */
    } cases[] = {
        {three, loose, deeper, "layer1 layer2 res.layer2", "loaded 3 of 3"},
        {three, "", deeper, "- layer2 res.layer2", "missing from the file (1): block1.layer1"},
        {three, "?matching_heuristics=0", deeper, "- layer2 res.layer2", "not used (1): layer1"},
        {"w:1 b.w:2 c:1", loose, "a.b.w:1 c:1", "- c", "a.b.w ([2] in the file, [1] here)"},
        {"w:1 c:1", loose, "aw:1 c:1", "- c", "loaded 1 of 2"},
        {"w:1", "?matching_heuristics=1", "a.w:1 b.w:1", NULL,
         "w is ambiguous: it matches both a.w and b.w"},
        {"w:1", loose, "a.w:1 b.w:2", "w -", "the shape differs (1)"},
        {"module._orig_mod.w:1", "", "w:1", "module._orig_mod.w", "loaded 1 of 1"},
        {"module.w:1 v:1", "", "w:1 v:1", "- v", "not used (1): module.w"},
        {"model.w:1 v:1", "", "model.w:1 v:1", "model.w v", "loaded 2 of 2"},
        {"net.module.w:1 w:1", "?key=net", "w:1", "net.module.w", "loaded 1 of 1"},
        {"net.w:1", "", "w:1", NULL, "try ?key=net"},
        {"w:1", "", "net.w:1", NULL, "try ?matching_heuristics=true"},
        {"net.w:1 net.v:1 x.w:1", "?key=ent", "w:1", NULL, "under \"ent\", only under net, x"},
        {"w:1", "?heuristics=1", "w:1", NULL, "unknown query \"heuristics=1\""},
        {"w:1", "?matching_heuristics=maybe", "w:1", NULL, "true or false"},
        {"w:1", "?sha256=abc", "w:1", NULL, "64 hexadecimal digits"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct text sources = {0}, report = {0};
        struct error err;
        enum status status =
            match(cases[i].file, cases[i].query, cases[i].model, &sources, &report, &err);
        if (cases[i].sources) {
            assert_ok(status);
            assert_string_equal(sources.data, cases[i].sources);
            assert_contains(report.data, cases[i].words);
        } else {
            assert_refused(status, cases[i].words);
        }
        text_free(&sources);
        text_free(&report);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cut_and_every_flipped_bit_of_a_checkpoint_is_caught),
        cmocka_unit_test(headers_that_lie_are_refused),
        cmocka_unit_test(every_cut_of_a_pth_is_called_truncated),
        cmocka_unit_test(a_pth_with_a_changed_byte_is_refused_or_gives_the_same_values),
        cmocka_unit_test(names_are_grouped),
        cmocka_unit_test(tensors_are_matched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
