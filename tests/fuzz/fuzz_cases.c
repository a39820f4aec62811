/* An evaluation as a run keeps it under views/. It is read, and then browsed in the workbench,
 * which takes its scores and tables from the head. */
#include <stdlib.h>

#include "review/casebook.h"
#include "tests/fuzz/fuzz.h"
#include "ui/app.h"
#include "ui/script/capture.h"

/* The head may name any file, or data that would be downloaded. Neither is reached. */
/* NOLINTBEGIN(*-reserved-*): the linker's names */
enum status __wrap_image_read(const char *path, const struct framing *framing, bool whole,
                              struct image_tools *tools, struct error *err);
enum status __wrap_sources_open(struct source_options options, struct source sources[SPLIT_COUNT],
                                struct error *err);

enum status __wrap_image_read(const char *path, const struct framing *framing, bool whole,
                              struct image_tools *tools, struct error *err)
{
    (void)framing, (void)whole, (void)tools;
    return error_set(err, ERR_INPUT, "%.100s: it is not read", path);
}

enum status __wrap_sources_open(struct source_options options, struct source sources[SPLIT_COUNT],
                                struct error *err)
{
    (void)options, (void)sources;
    return error_set(err, ERR_INPUT, "the data is not opened");
}
/* NOLINTEND(*-reserved-*) */

static void check_numbers(const struct casebook *book)
{
    for (int i = 0; i < book->count; i++) {
        const struct review_case *found = &book->cases[i];
        assert_true(casebook_label(book, found->truth) || casebook_label(book, found->predicted));
        casebook_file(book, found->image);
        for (int n = 0; book->queries && n < book->queries[i].nearest_count; n++)
            casebook_file(book, book->queries[i].nearest[n]);
    }
}

static void browse(const struct text *bytes)
{
    static const uint32_t keys[] = {PRESS_END, 'm', PRESS_RIGHT, 'n', PRESS_ENTER, PRESS_ENTER};
    static struct virtual_screen screen;
    static struct channel *channel;
    struct error err;
    if (!channel) {
        setenv("LC_ALL", "C.UTF-8", 1);
        assert_ok(virtual_screen_open(&screen, 80, 24, &err));
        assert_ok(channel_new(&channel, &err));
    }
    bool is_large = bytes->length % 2;
    virtual_screen_resize(is_large ? 140 : 80, is_large ? 40 : 24);
    struct ui_evaluation evaluation = {bytes, "a", .table = scratch_path("fixes.csv")};
    struct ui_result result = {0};
    struct app *app = app_new((struct ui_options){channel, .evaluation = &evaluation}, &result);
    assert_non_null(app);
    app->context.board->run.medium = bytes->length % 3 ? MEDIUM_IMAGES : MEDIUM_TEXT;
    app_refresh(app, true);
    for (int i = 0; i < COUNT_OF(keys); i++) {
        key_push(keys[i]);
        app_take_keys(app);
        if (i % 2 == 0)
            app_draw(app);
    }
    app_free(app);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct casebook book = {0};
    struct text bytes = {0};
    struct error err;
    text_append(&bytes, data, size);
    if (accepts(casebook_read(&book, scratch_file("a.cases", data, size).text, &err), "a.cases")) {
        check_numbers(&book);
        browse(&bytes);
    }
    casebook_free(&book);
    text_free(&bytes);
    return 0;
}
