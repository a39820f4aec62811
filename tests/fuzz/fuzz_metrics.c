/* metrics.jsonl, with the events that only a run's socket carries: each is written and read again,
 * and goes to the workbench's board, which is then drawn. */
#include <stdlib.h>

#include "protocol/records.h"
#include "tests/fuzz/fuzz.h"
#include "ui/app.h"
#include "ui/script/capture.h"
#include "ui/views/views.h"

static struct app *the_app(void)
{
    static struct virtual_screen screen;
    static struct ui_result result;
    static struct app *app;
    struct channel *channel;
    struct error err;
    if (!app) {
        setenv("LC_ALL", "C.UTF-8", 1);
        assert_ok(virtual_screen_open(&screen, 80, 24, &err));
        assert_ok(channel_new(&channel, &err));
        assert_non_null(app = app_new((struct ui_options){channel, true}, &result));
    }
    return app;
}

static bool take(void *board, const struct event *record)
{
    if (record->type == EVENT_TYPE_COUNT)
        return true;
    struct text line = {0};
    struct event event;
    event_write_live(record, &line);
    assert_true(records_parse(line.data, line.length, &event));
    assert_int_equal(event.type, record->type);
    assert_int_equal(event.step, record->step);
    assert_int_equal(event.epoch, record->epoch);
    text_free(&line);

    event = *record;
    event.is_past = false; /* so that it is described too */
    board_take(board, &event);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct view *const drawn[] = {&train_view, &eval_view, &finder_view, &zoom_view};
    struct records records = {scratch_file("metrics.jsonl", data, size)};
    struct app *app = the_app();
    struct error err;
    assert_ok(records_read(&records, INT64_MAX, take, app->context.board, &err));
    assert_true(records.offset == 0 || data[records.offset - 1] == '\n');
    records_last_step(records.path.text);

    bool is_large = size % 2;
    virtual_screen_resize(is_large ? 140 : 80, is_large ? 36 : 24);
    app->context.charts = (struct chart_style){size % 3 == 0, (int)(size % 5 % CHART_SMOOTHINGS)};
    for (int i = 0; i < COUNT_OF(drawn); i++) {
        context_show(&app->context, drawn[i]);
        for (size_t turns = size % TRACK_PEER_LOSS; drawn[i] == &zoom_view && turns > 0; turns--) {
            key_push(PRESS_DOWN);
            app_take_keys(app);
        }
        app_draw(app);
    }
    context_open_run(&app->context, NULL); /* so that the views start afresh */
    board_free(app->context.board);
    *app->context.board = (struct board){0};
    return 0;
}
