/* The workbench on canned events, with no engine. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/support.h"
#include "ui/app.h"
#include "ui/keymap.h"
#include "ui/script/capture.h"
#include "ui/views/views.h"

static struct bench {
    struct virtual_screen screen;
    struct channel *channel;
    struct ui_result result;
    struct text warnings, shown;
    struct app *app;
} bench;

static int open_bench(void **state)
{
    (void)state;
    struct error err;
    setenv("LC_ALL", "C.UTF-8", 1);
    assert_ok(virtual_screen_open(&bench.screen, 80, 24, &err));
    assert_ok(channel_new(&bench.channel, &err));
    bench.result.warnings = &bench.warnings;
    bench.app = app_new((struct ui_options){bench.channel, true}, &bench.result);
    return bench.app == NULL;
}

static int close_bench(void **state)
{
    (void)state;
    app_free(bench.app);
    channel_free(bench.channel);
    virtual_screen_close(&bench.screen);
    text_free(&bench.shown);
    return 0;
}

/* A fresh run of `steps`, whose loss is 1 but for a spike at one step. */
static void start_run(int steps, int spike_at, float spike)
{
    struct board *board = bench.app->context.board;
    board_free(board);
    *board = (struct board){0};
    context_show_home(&bench.app->context);
    virtual_screen_resize(80, 24);
    board_take(board, &(struct event){EVENT_STARTED, .started = {"run", "resnet20", "cpu", "f32",
                                                                 .threads = 2, .batch_size = 8}});
    board_take(board, &(struct event){EVENT_PLAN,
                                      .plan = {2, steps, 2 * (int64_t)steps, 0.1, 1, 0.99, true}});
    board_take(board, &(struct event){EVENT_STATE, .state = STATE_TRAINING});
    struct event event = {EVENT_STEP, .update = {.accuracy = 0.5f, .lr = 0.1, .seconds = 0.01f}};
    for (event.step = 1; event.step <= steps; event.step++) {
        event.update.loss = event.step == spike_at ? spike : 1;
        board_take(board, &event);
    }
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

static void assert_sent(const char *text)
{
    struct command command;
    assert_true(channel_take(bench.channel, ~0U, &command));
    assert_string_equal(command.text, text);
}

TEST(a_series_summarises_any_range)
{
    struct random random = test_random(8);
    struct series series = {0};
    for (int round = 0; round < 2000; round++) {
        int64_t step = MAX(series.steps + (round % 300 ? 1 + random_below(&random, 2) : -100), 1);
        assert_true(series_put(&series, step, (float)random_normal(&random)));
        int64_t after = random_below(&random, 600) - 20, last = after + random_below(&random, 900);
        struct summary want = {0}, got = series_summary(&series, after, last);
        for (int64_t at = MAX(after, 0); at < MIN(last, step); at++)
            summary_add(&want, (double)series.values[at]);
        assert_int_equal(got.count, want.count);
        assert_near("low", got.low, want.low, 0);
        assert_near("high", got.high, want.high, 0);
        assert_near("sum", got.sum, want.sum, 1e-9);
    }
    series_free(&series);
}

TEST(an_axis_covers_its_range_and_wastes_little)
{
    struct random random = test_random(9);
    for (int round = 0; round < 5000; round++) {
        double high = pow(10, random_uniform(&random, -30, 30)),
               low = high * random_uniform(&random, 0, 0.99);
        struct axis axis = axis_linear(low, high, 8 + random_below(&random, 40));
        assert_true(axis.low <= low && axis.high >= high);
        assert_true(axis.high - axis.low < 2 * (high - low));
    }
}

TEST(an_axis_of_shares_has_no_row_above_100_or_below_0)
{
    struct random random = test_random(10);
    for (int round = 0; round < 5000; round++) {
        int rows = 3 + random_below(&random, 45);
        double high = fmin(random_uniform(&random, 0, 130), 100),
               low = high * fmin(random_uniform(&random, -0.1, 1.1), 1);
        low = fmax(low, 0);
        struct axis axis = axis_of_percent(low, high, rows);
        double half_row = (axis.high - axis.low) / rows / 2;
        assert_true(axis.low <= low && axis.high >= high);
        assert_true(axis.low > -half_row && axis.high < 100 + half_row);
    }
}

TEST(panels_tile_the_body)
{
    for (int width = LAYOUT_LEAST_WIDTH; width < 260; width++) {
        for (int height = LAYOUT_LEAST_HEIGHT; height < 80; height++) {
            struct rect body = layout_screen(width, height).body;
            struct train_layout layout = layout_train(body.width, body.height, width % 2);
            int cells = 0;
            for (int i = 0; i < PANEL_COUNT; i++) {
                const struct rect *a = &layout.panels[i];
                cells += a->width * a->height;
                assert_true(i > PANEL_ETA || (a->width >= 14 && a->height >= 7));
                assert_true(a->x + a->width <= body.width && a->y + a->height <= body.height);
            }
            assert_int_equal(cells, body.width * body.height);
        }
    }
}

static void assert_draws(int width, int height)
{
    const char *shown = screen();
    bool is_too_small = width < LAYOUT_LEAST_WIDTH || height < LAYOUT_LEAST_HEIGHT;
    if (width > 20)
        assert_contains(shown, is_too_small ? "too small" : "TRAINING");
}

TEST(every_size_draws)
{
    static const int widths[] = {1, 2, 3, 17, 59, 60, 61, 80, 139, 140, 251};
    static const int heights[] = {1, 2, 3, 17, 18, 19, 24, 31, 32, 70};
    start_run(300, 100, 3e38f);
    struct event search = {
        EVENT_SWEEP_END,
        .search = {.sweep = {{1e-6, 10, .steps = 100}, 1, {2}, {2}}, {.planned = 30, 3, 30}}};
    for (int i = 0; i < search.search.trials.count; i++)
        search.search.trials.items[i] =
            (struct trial){1e-5 * (i + 1), (enum trial_state)(i % TRIAL_CANCELLED), 1, {0.5f}};
    for (int i = 0; i < COUNT_OF(widths) * COUNT_OF(heights); i++) {
        int width = widths[i / COUNT_OF(heights)], height = heights[i % COUNT_OF(heights)];
        virtual_screen_resize(width, height);
        search.search.mode = i % 3 ? SEARCH_RANGE : SEARCH_TPE;
        board_take(bench.app->context.board, &search);
        for (int j = 0; views[j].tabs == TABS_OF_RUN; j++) {
            context_show(&bench.app->context,
                         views[j].view == &overlay_view ? &runs_view : views[j].view);
            assert_draws(width, height);
            bench.app->dialog = (enum dialog)(1 + j % (DIALOG_COUNT - 1));
            assert_draws(width, height);
        }
    }
}

/* Whether the Loss chart has any dots in its upper half. */
static bool has_high_dots(void)
{
    screen();
    for (int y = 3; y < 7; y++)
        for (int x = 0; x < 40; x++)
            if ((capture_cell(x, y).characters[0] & 0xff00) == 0x2800)
                return true;
    return false;
}

TEST(a_spike_of_one_step_in_a_million_shows)
{
    start_run(1000000, 0, 0);
    assert_false(has_high_dots());
    start_run(1000000, 654321, 9);
    assert_true(has_high_dots());
}

TEST(a_steep_opening_flattens_no_long_run_but_an_early_spike_shows)
{
    start_run(2000, 1, 20);
    assert_null(strstr(screen(), "20┤"));
    start_run(300, 1, 20);
    assert_contains(screen(), "20┤");
    start_run(2000, 30, 20);
    assert_contains(screen(), "20┤");
}

TEST(names_are_escaped_and_wide_ones_line_up)
{
    start_run(10, 0, 0);
    string_copy(bench.app->context.board->run.name, sizeof bench.app->context.board->run.name,
                "猫\x1b[2J");
    assert_contains(screen(), "猫\\x1b[2J  resnet20");
    assert_int_equal(capture_cell(78, 0).characters[0], 'G');
}

TEST(a_key_is_acknowledged_before_the_engine_answers)
{
    start_run(10, 0, 0);
    type("p");
    assert_contains(screen(), "pause …");
    type("p");
    assert_sent("pause");
    assert_sent("resume");
}

TEST(the_prompt_completes_edits_and_remembers)
{
    start_run(10, 0, 0);
    type(":se\top\t");
    assert_contains(screen(), "optimizer.lr  optimizer.momentum");
    type("m\tzz\x17"
         "0.55\x7f\n");
    assert_sent("set optimizer.momentum 0.5");
    type(":");
    key_push(PRESS_UP);
    app_take_keys(bench.app);
    type("\n:pasue\n");
    assert_sent("set optimizer.momentum 0.5");
    assert_contains(screen(), "did you mean \"pause\"?");
}

TEST(every_tab_opens_by_its_key_and_follows_the_last)
{
    start_run(10, 0, 0);
    for (const struct view_row *row = views; row->tabs == TABS_OF_RUN; row++) {
        if (!row->short_title)
            continue;
        assert_ptr_equal(bench.app->shown, row);
        type((char[]){'1', (char)row->key, 'j', 'k', 0});
        assert_ptr_equal(bench.app->shown, row);
        type("\t");
    }
    assert_ptr_equal(bench.app->shown, views);
}

/* A row that follows a key which no shared row has would be lost. */
TEST(every_row_of_a_view_is_in_its_keymap)
{
    for (const struct view_row *row = views; row->view; row++) {
        struct keymap keymap = keymap_of_view(row);
        for (const struct action *action = row->view->actions; action->act; action++) {
            int found = 0;
            for (int i = 0; i < keymap.count; i++)
                found += keymap.actions[i] == action;
            assert_int_equal(found, 1);
        }
    }
}

TEST(a_warning_outlasts_routine_news)
{
    start_run(10, 0, 0);
    struct board *board = bench.app->context.board;
    board_take(board,
               &(struct event){EVENT_NOTICE, .time = 100, .notice = {NOTICE_WARNING, "disk full"}});
    board_take(board, &(struct event){EVENT_CHECKPOINT, .step = 10, .time = 101});
    assert_contains(screen(), "disk full");
    board_take(board, &(struct event){EVENT_CHECKPOINT, .step = 10, .time = 200});
    assert_contains(screen(), "saved step 10");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_series_summarises_any_range),
        cmocka_unit_test(an_axis_covers_its_range_and_wastes_little),
        cmocka_unit_test(an_axis_of_shares_has_no_row_above_100_or_below_0),
        cmocka_unit_test(panels_tile_the_body),
        cmocka_unit_test(every_size_draws),
        cmocka_unit_test(a_spike_of_one_step_in_a_million_shows),
        cmocka_unit_test(a_steep_opening_flattens_no_long_run_but_an_early_spike_shows),
        cmocka_unit_test(names_are_escaped_and_wide_ones_line_up),
        cmocka_unit_test(a_key_is_acknowledged_before_the_engine_answers),
        cmocka_unit_test(the_prompt_completes_edits_and_remembers),
        cmocka_unit_test(every_tab_opens_by_its_key_and_follows_the_last),
        cmocka_unit_test(every_row_of_a_view_is_in_its_keymap),
        cmocka_unit_test(a_warning_outlasts_routine_news),
    };
    return cmocka_run_group_tests(tests, open_bench, close_bench);
}
