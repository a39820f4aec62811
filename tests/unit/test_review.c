/* The review of an audit, on canned findings. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "findings/findings.h"
#include "tests/support/support.h"
#include "ui/app.h"
#include "ui/review/docket.h"
#include "ui/script/capture.h"

/* Images 0 to 3 are cats, 4 to 7 dogs, and 8 to 11 of a class whose name is hostile. */
enum { EACH = 4, CAT = 0, DOG = 1, IMAGES = 3 * EACH };

static struct bench {
    struct virtual_screen screen;
    struct channel *channel;
    struct workload workload;
    struct findings findings;
    struct path table;
    struct ui_result result;
    struct text shown;
    struct app *app;
} bench;

/* The first cat is three times as wide as it is tall. */
static void write_images(void)
{
    static const char *const classes[] = {"cat", "dog", "猫\x1b[2J"};
    struct random random = test_random(1);
    struct image image = {0};
    struct error err;
    for (int i = 0; i < IMAGES; i++) {
        assert_ok(image_reshape(&image, (struct image_shape){16, i ? 16 : 48, 3}, &err));
        for (size_t at = 0; at < image_bytes(image.shape); at++)
            image.pixels[at] = (uint8_t)random_below(&random, 256);
        struct path name = path_format("data/%s/%d.png", classes[i / EACH], i % EACH);
        assert_ok(image_write_png(scratch_path(name.text).text, &image, &err));
    }
    free(image.pixels);
}

static int open_bench(void **state)
{
    (void)state;
    struct error err;
    setenv("LC_ALL", "C.UTF-8", 1);
    write_images();
    struct path json =
        path_format("{\"data\": {\"path\": \"%s\", \"size\": 8, \"val_fraction\": 0}, "
                    "\"train\": {\"batch_size\": 4}, \"model\": {\"arch\": \"resnet20\"}, "
                    "\"runtime\": {\"device\": \"ref\"}}",
                    scratch_path("data").text);
    assert_ok(workload_open(&bench.workload, must_parse(json.text), NULL, &err));
    assert_ok(virtual_screen_open(&bench.screen, 80, 24, &err));
    assert_ok(channel_new(&bench.channel, &err));
    bench.table = scratch_path("fixes.csv");
    return 0;
}

static int close_bench(void **state)
{
    (void)state;
    struct experiment *experiment = bench.workload.experiment;
    app_free(bench.app);
    findings_free(&bench.findings);
    workload_close(&bench.workload);
    experiment_free(experiment);
    channel_free(bench.channel);
    virtual_screen_close(&bench.screen);
    text_free(&bench.shown);
    return 0;
}

/* `other` is the class that is suggested, or the image that it is a copy of. */
static void add(enum finding_kind kind, int image, int other)
{
    struct finding finding = finding_of(kind, image, 1 - 1e-6 * (double)bench.findings.count);
    struct error err;
    if (kind == FINDING_LABEL)
        finding.suggested = other;
    else
        finding.of = other;
    finding.detail = finding.of != UNSET ? "mirrored" : kind == FINDING_QUALITY ? "dark" : NULL;
    for (int i = 0; kind != FINDING_QUALITY && i < FINDING_NEIGHBOURS; i++)
        finding.neighbours[i] = (image + 3 * i + 1) % IMAGES;
    assert_ok(findings_add(&bench.findings, finding, &err));
}

static void reopen(void)
{
    app_free(bench.app);
    findings_sort(&bench.findings);
    struct ui_audit audit = {&bench.findings, "data", bench.table.text};
    bench.app = app_new((struct ui_options){bench.channel, .audit = &audit}, &bench.result);
    assert_non_null(bench.app);
}

/* Cat 1 is both mislabelled and a copy. */
static int start(void **state)
{
    (void)state;
    remove(bench.table.text);
    virtual_screen_resize(80, 24);
    bench.findings.dataset = bench.workload.dataset;
    bench.findings.count = 0;
    add(FINDING_LABEL, 0, DOG);
    add(FINDING_LABEL, 1, DOG);
    add(FINDING_LABEL, 8, CAT);
    add(FINDING_DUPLICATE, 1, 2);
    add(FINDING_DUPLICATE, 5, 4);
    add(FINDING_OUTLIER, 4, UNSET);
    add(FINDING_QUALITY, 7, UNSET);
    reopen();
    return 0;
}

static const char *screen(void)
{
    app_draw(bench.app);
    text_clear(&bench.shown);
    capture_text(&bench.shown);
    return text_string(&bench.shown);
}

static void type(const char *keys)
{
    for (; *keys; keys++) {
        key_push((uint32_t)*keys);
        app_take_keys(bench.app);
    }
}

static void assert_table(const char *rows)
{
    struct text table = {0};
    struct error err;
    assert_ok(file_read(bench.table.text, 4096, &table, &err));
    assert_string_equal(table.data, path_format("file,action,label\n%s", rows).text);
    text_free(&table);
}

static void write_table(const char *text)
{
    scratch_file("fixes.csv", text, strlen(text));
}

TEST(each_key_records_and_moves_on_to_what_is_undecided)
{
    assert_contains(screen(), "labelled cat, but looks like dog");
    type("as");
    assert_contains(screen(), "3 of 7 decided");
    type("nx");
    assert_contains(screen(), "unlike any class");
    type("sa");
    assert_contains(screen(), "labelled 猫\\x1b[2J, but looks like cat");
    assert_table("cat/0.png,relabel,dog\ncat/1.png,keep,\ndog/1.png,drop,\ndog/0.png,keep,\n"
                 "dog/3.png,drop,\n");
    type("a");
    assert_contains(screen(), "all 7 decided");
    assert_contains(screen(), "relabelled cat; all are decided");
}

TEST(a_review_goes_on_where_it_was_left)
{
    type("ass");
    reopen();
    assert_contains(screen(), "mirrored copy of dog/0.png");
    type("1");
    assert_contains(screen(), "● relabelled dog");
    type("\x7f");
    assert_contains(screen(), "→ dog?");
}

TEST(undo_goes_back_through_every_change)
{
    write_table("file,action,label\ncat/0.png,relabel,dog\n");
    reopen();
    type("kx2jo");
    assert_table("cat/0.png,drop,\ndog/0.png,drop,\ndog/1.png,keep,\n");
    type("u");
    assert_contains(screen(), "mirrored copy of dog/0.png");
    assert_table("cat/0.png,drop,\n");
    type("uu");
    assert_contains(screen(), "nothing to undo");
    assert_table("cat/0.png,relabel,dog\n");
}

TEST(keeping_a_copy_leaves_its_new_label)
{
    type("j");
    assert_contains(screen(), "also: mirrored copy of cat/2.png");
    type("a2");
    assert_contains(screen(), "● relabelled dog");
    type("s");
    assert_table("cat/1.png,relabel,dog\n");
    type("2ko");
    assert_table("cat/1.png,relabel,dog\ncat/2.png,drop,\n");
    type("1ks");
    assert_contains(screen(), "cat/1.png kept; it was relabelled dog");
}

/* The label that is shown is then the table's, and `keep` would bring back the data's. */
TEST(keeping_leaves_a_label_that_the_table_has_given)
{
    write_table("file,action,label\ncat/0.png,relabel,cat\n");
    reopen();
    type("kxks");
    assert_table("cat/0.png,relabel,cat\n");
}

TEST(both_of_a_pair_are_dropped_only_on_purpose)
{
    type("2ja");
    assert_contains(screen(), "unlike any class");
    type("aaxx");
    assert_contains(screen(), "its duplicate is dropped already");
    assert_table("dog/1.png,drop,\n");
    type("X");
    assert_table("dog/1.png,drop,\ndog/0.png,drop,\n");
    type("uu4x2aa");
    assert_table("dog/0.png,drop,\n");
}

TEST(what_another_process_has_decided_is_heeded)
{
    type("2j");
    write_table("file,action,label\ndog/0.png,drop,\n");
    type("a");
    assert_table("dog/0.png,drop,\n");
}

TEST(a_decision_that_is_not_saved_is_not_shown)
{
    mkdir(bench.table.text, 0700);
    type("a");
    assert_contains(screen(), "not saved");
    assert_contains(screen(), "0 of 7 decided");
    assert_contains(screen(), "→ dog?");
    reopen();
    assert_contains(screen(), "no decision can be saved");
    rmdir(bench.table.text);
    type("a");
    assert_table("cat/0.png,relabel,dog\n");
}

TEST(the_prompt_takes_only_a_class)
{
    type("r");
    assert_contains(screen(), ">dog   cat");
    type("zebra\n");
    assert_contains(screen(), "there is no class \"zebra\"");
    type("r\x1b");
    assert_false(path_exists(bench.table.text));
    type("r\nrCA\nr\t\n");
    assert_contains(screen(), "4 of 7 decided");
    assert_table("cat/0.png,relabel,dog\ncat/1.png,keep,\n猫\\x1b[2J/0.png,relabel,dog\n");
}

TEST(the_best_of_a_thousand_names_come_first_and_any_can_be_reached)
{
    enum { COUNT = 1000 };
    static const char *names[COUNT] = {"bobcat", "tabby cat", "catfish", "Cat", "cat"};
    struct pool pool = {0};
    for (int i = 5; i < COUNT; i++)
        names[i] = pool_string(&pool, path_format("n%d", i).text);
    struct choices choices = {names, COUNT, "n500"};
    for (int place = 0; place < 5; place++)
        assert_string_equal(choices_at(&choices, "cat", place), names[4 - place]);
    assert_null(choices_at(&choices, "cat", 5));
    context_ask(&bench.app->context, &(struct question){"class: ", "", .choices = choices});
    assert_contains(screen(), ">n500   bobcat");
    assert_contains(screen(), " more");
    key_push(PRESS_UP);
    app_take_keys(bench.app);
    assert_contains(screen(), ">n999");
    type("\x1b");
    pool_free(&pool);
}

/* Of the half blocks that touch the first. */
static struct rect first_picture(void)
{
    struct rect found = {0};
    screen();
    for (int x = 0; x < 40; x++)
        for (int y = 0; y < 24; y++)
            if (capture_cell(x, y).characters[0] == U'▀') {
                found = found.width ? found : (struct rect){x, y};
                found.width = x + 1 - found.x;
                found.height = y + 1 - found.y;
            }
    return found;
}

TEST(a_picture_is_as_large_as_fits_and_keeps_its_aspect)
{
    assert_int_equal(first_picture().width, 37);
    assert_int_equal(first_picture().height, 6);
    type("j");
    assert_int_equal(first_picture().width, 32);
    assert_int_equal(first_picture().height, 16);
}

TEST(an_image_that_has_gone_is_said_to_have)
{
    struct path file = scratch_path("data/dog/3.png"), aside = scratch_path("aside");
    assert_int_equal(rename(file.text, aside.text), 0);
    type("5");
    assert_contains(screen(), "No such file");
    assert_int_equal(rename(aside.text, file.text), 0);
}

TEST(a_long_list_reads_only_the_images_that_it_shows)
{
    for (int i = 0; i < 50000; i++)
        add(FINDING_OUTLIER, i % IMAGES, UNSET);
    reopen();
    assert_contains(screen(), "0 of 50,007 decided");
    int read = 0;
    for (int i = 0; i < ALBUM_PAGES; i++)
        read += bench.app->context.audit->album.pages[i].seen_at > 0;
    assert_int_equal(read, 1 + FINDING_NEIGHBOURS);
}

TEST(an_empty_list_says_so_and_takes_any_key)
{
    type("3");
    assert_contains(screen(), "Nothing of this kind");
    bench.findings.count = 0;
    reopen();
    type("arxsXoun\177jk\t");
    assert_contains(screen(), "found nothing");
    assert_false(path_exists(bench.table.text));
}

TEST(any_keys_at_any_size_leave_the_screen_true_to_the_table)
{
    static const char keys[] = "arxsXoun\177jk\t\n\033?12345c";
    struct random random = test_random(20);
    struct error err;
    for (int round = 0; round < 400; round++) {
        virtual_screen_resize(1 + random_below(&random, 160), 1 + random_below(&random, 50));
        type((char[]){keys[random_below(&random, COUNT_OF(keys) - 1)], 0});
        assert_null(strchr(screen(), '\x1b'));
        const struct docket *docket = bench.app->context.audit;
        struct fixes saved = {0};
        int undecided = 0;
        assert_ok(fixes_read(bench.table.text, &saved, &err));
        for (size_t i = 0; i < bench.findings.count; i++) {
            const struct fix *fix = fixes_find(&saved, docket->files[i]);
            assert_int_equal(docket_decision(docket, (int)i).action, fix ? fix->action : FIX_NONE);
            undecided += !fix;
        }
        assert_int_equal(docket_count_undecided(docket), undecided);
        fixes_free(&saved);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_key_records_and_moves_on_to_what_is_undecided, start),
        cmocka_unit_test_setup(a_review_goes_on_where_it_was_left, start),
        cmocka_unit_test_setup(undo_goes_back_through_every_change, start),
        cmocka_unit_test_setup(keeping_a_copy_leaves_its_new_label, start),
        cmocka_unit_test_setup(keeping_leaves_a_label_that_the_table_has_given, start),
        cmocka_unit_test_setup(both_of_a_pair_are_dropped_only_on_purpose, start),
        cmocka_unit_test_setup(what_another_process_has_decided_is_heeded, start),
        cmocka_unit_test_setup(a_decision_that_is_not_saved_is_not_shown, start),
        cmocka_unit_test_setup(the_prompt_takes_only_a_class, start),
        cmocka_unit_test_setup(the_best_of_a_thousand_names_come_first_and_any_can_be_reached,
                               start),
        cmocka_unit_test_setup(a_picture_is_as_large_as_fits_and_keeps_its_aspect, start),
        cmocka_unit_test_setup(an_image_that_has_gone_is_said_to_have, start),
        cmocka_unit_test_setup(a_long_list_reads_only_the_images_that_it_shows, start),
        cmocka_unit_test_setup(an_empty_list_says_so_and_takes_any_key, start),
        cmocka_unit_test_setup(any_keys_at_any_size_leave_the_screen_true_to_the_table, start),
    };
    return cmocka_run_group_tests(tests, open_bench, close_bench);
}
