/* Carries out a script, through the same keys and the same drawing as a terminal's. */
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "ui/app.h"
#include "ui/key.h"
#include "ui/script/capture.h"
#include "ui/script/script.h"

enum { FIRST_WIDTH = 120, FIRST_HEIGHT = 36, FIRST_TIMEOUT = 600, LONGEST_NAP = 100 };

struct driver {
    struct app *app;
    double timeout;
    unsigned seen; /* a bit for each type of event since the last key */
};

static enum status await_event(struct driver *driver, double deadline, struct event *event,
                               struct error *err)
{
    struct app *app = driver->app;
    while (clock_seconds() < deadline) {
        if (app_take_event(app, event)) {
            driver->seen |= event->is_past ? 0 : 1U << event->type;
            return STATUS_OK;
        }
        poll(&(struct pollfd){channel_descriptor(app_channel(app)), POLLIN}, 1, LONGEST_NAP);
    }
    return error_set(err, ERR_SCRIPT, "it took more than %g s", driver->timeout);
}

/* Lets the engine work as `wait` allows, and takes events until it rests or has finished. */
static enum status release(struct driver *driver, struct wait wait, bool *came_true,
                           struct error *err)
{
    struct app *app = driver->app;
    struct command command = command_of(COMMAND_WAIT);
    double deadline = clock_seconds() + driver->timeout;
    struct event event = {EVENT_STEP};
    command.wait = wait;
    channel_post(app_channel(app), &command);
    while (!app->context.board->finished && event.type != EVENT_SETTLED)
        TRY(await_event(driver, deadline, &event, err));
    *came_true = event.type == EVENT_SETTLED && event.wait_came_true;
    return STATUS_OK;
}

/* Until the lookout has carried out every command so far, and has then looked. */
static enum status look_at_study(struct driver *driver, double deadline, struct error *err)
{
    struct app *app = driver->app;
    if (app->lookout)
        lookout_send(app->lookout, "");
    do {
        if (clock_seconds() > deadline)
            return error_set(err, ERR_SCRIPT, "it took more than %g s", driver->timeout);
        poll(&(struct pollfd){channel_descriptor(app->own), POLLIN}, 1, LONGEST_NAP);
        app_take_event(app, &(struct event){0});
    } while (app->lookout && lookout_is_busy(app->lookout));
    app_take_study_news(app);
    return STATUS_OK;
}

/* Until any job is over, and the engine or the study has served every command so far. */
static enum status settle(struct driver *driver, struct error *err)
{
    for (double deadline = clock_seconds() + driver->timeout; job_is_running(&driver->app->job);
         poll(NULL, 0, 5)) {
        if (clock_seconds() > deadline)
            return error_set(err, ERR_SCRIPT, "it took more than %g s", driver->timeout);
        app_refresh(driver->app, false);
    }
    if (driver->app->context.study)
        return look_at_study(driver, clock_seconds() + driver->timeout, err);
    return release(driver, (struct wait){WAIT_NOTHING}, &(bool){false}, err);
}

/* So that a screen does not depend on how long a look at the data takes. */
static enum status await_look(struct driver *driver, struct error *err)
{
    struct app *app = driver->app;
    for (double deadline = clock_seconds() + driver->timeout;; poll(NULL, 0, 5)) {
        app_watch_data(app);
        if (!job_is_running(&app->watch.look))
            return STATUS_OK;
        if (clock_seconds() > deadline)
            return error_set(err, ERR_SCRIPT, "it took more than %g s", driver->timeout);
    }
}

/* A view may ask the engine to write what it then reads. */
static enum status catch_up(struct driver *driver, struct error *err)
{
    for (int round = 0; round < 1 + driver->app->shown->view->asks_engine; round++) {
        TRY(settle(driver, err));
        app_refresh(driver->app, true);
    }
    return await_look(driver, err);
}

static bool is_true(const struct driver *driver, struct wait wait)
{
    const struct board *board = driver->app->context.board;
    if (wait.kind == WAIT_EVENT)
        return driver->seen & (1U << wait.target);
    if (wait.kind == WAIT_STEP)
        return driver->app->link ? board->step >= wait.target : board->step == wait.target;
    return wait.target == board->state;
}

/* For a run that is not held. */
static enum status watch_until(struct driver *driver, struct wait wait, struct error *err)
{
    struct event event;
    for (double deadline = clock_seconds() + driver->timeout;
         !driver->app->context.board->finished && !is_true(driver, wait);)
        TRY(await_event(driver, deadline, &event, err));
    return STATUS_OK;
}

/* A study has come to a state once its trials and its workers have. */
static bool is_true_of_study(const struct scoreboard *board, struct wait wait)
{
    if (wait.kind == WAIT_STEP)
        return board->steps >= wait.target;
    if (wait.target == STATE_PAUSED)
        return board->state == STATE_PAUSED &&
               study_count_trials(&board->study, STUDY_RUNNING) == 0;
    if (wait.target == STATE_STOPPED)
        return board->state != STATE_DONE && board->workers == 0;
    return wait.target == board->state && (board->state != STATE_DONE || board->workers == 0);
}

/* Nothing holds a study, so this only watches. */
static enum status wait_for_study(struct driver *driver, struct wait wait, struct error *err)
{
    enum { MILLISECONDS_BETWEEN_LOOKS = 25 };
    const struct scoreboard *board = &driver->app->roster.board;
    if (wait.kind == WAIT_EVENT)
        return error_set(err, ERR_SCRIPT, "a study has no events; Enter opens one of its trials");
    for (double deadline = clock_seconds() + driver->timeout; !is_true_of_study(board, wait);) {
        if (board->workers == 0)
            return error_set(err, ERR_SCRIPT, "it can no longer come true: the study is %s",
                             board->state_word ? board->state_word : "closed");
        poll(NULL, 0, MILLISECONDS_BETWEEN_LOOKS);
        TRY(look_at_study(driver, deadline, err));
    }
    return STATUS_OK;
}

static enum status do_wait(struct driver *driver, const struct instruction *instruction,
                           struct error *err)
{
    struct wait wait = instruction->wait;
    bool came_true = false;
    /* A state may come and go, which only the engine can see. */
    if (wait.kind != WAIT_STATE || driver->app->link || driver->app->lookout ||
        job_is_running(&driver->app->job))
        TRY(settle(driver, err));
    if (driver->app->context.study)
        return wait_for_study(driver, wait, err);
    struct board *board =
        driver->app->context.board; /* only now, since a job may have opened a run */
    board->is_held |= wait.kind == WAIT_STEP && !board_why_idle(board) && !is_true(driver, wait);
    if (!board->is_held)
        TRY(watch_until(driver, wait, err));
    else if (wait.kind == WAIT_STATE || !is_true(driver, wait))
        TRY(release(driver, wait, &came_true, err));
    if (is_true(driver, wait) || (came_true && wait.kind == WAIT_STATE))
        return STATUS_OK;
    return error_set(err, ERR_SCRIPT, "it can no longer come true: the run is %s at step %" PRId64,
                     state_names[driver->app->context.board->state],
                     driver->app->context.board->step);
}

/* What a key does may depend on the run's state, so the screen catches up first. */
static enum status press(struct driver *driver, uint32_t key, struct error *err)
{
    TRY(catch_up(driver, err));
    driver->seen = 0;
    key_push(key);
    app_take_keys(driver->app);
    app_draw(driver->app);
    return STATUS_OK;
}

static enum status do_key(struct driver *driver, const struct instruction *instruction,
                          struct error *err)
{
    return press(driver, instruction->key, err);
}

static enum status do_type(struct driver *driver, const struct instruction *instruction,
                           struct error *err)
{
    for (const char *at = instruction->text; *at && !app_is_left(driver->app);) {
        uint32_t key;
        at += utf8_decode(at, &key);
        TRY(press(driver, key, err));
    }
    return STATUS_OK;
}

static enum status read_screen(struct driver *driver, struct text *screen, struct error *err)
{
    TRY(catch_up(driver, err));
    app_draw(driver->app);
    capture_text(screen);
    return text_check(screen, err);
}

static enum status do_expect(struct driver *driver, const struct instruction *instruction,
                             struct error *err)
{
    struct text screen = {0};
    enum status status = read_screen(driver, &screen, err);
    if (status == STATUS_OK && !strstr(screen.data, instruction->text) != instruction->negated)
        status = error_set(err, ERR_SCRIPT, "the screen %s that",
                           instruction->negated ? "shows" : "does not show");
    text_free(&screen);
    return status;
}

static enum status save_text(const char *path, const struct text *screen, struct error *err)
{
    static const char header[] = " stoker";
    struct stat info;
    /* A pipe, a device or an empty file holds nothing to lose. */
    bool is_void = stat(path, &info) == 0 && (!S_ISREG(info.st_mode) || info.st_size == 0);
    TRY(file_check_replaceable(path,
                               is_void || file_has_at(path, 0, header, strlen(header)) ||
                                   file_has_at(path, 0, screen->data, MIN(screen->length, 64)),
                               err));
    FILE *file = fopen(path, "we");
    bool written = file && fputs(screen->data, file) != EOF;
    if (file && fclose(file) != 0)
        written = false;
    return written ? STATUS_OK : error_system(err, ERR_IO, "%s: cannot write", path);
}

static enum status do_screen(struct driver *driver, const struct instruction *instruction,
                             struct error *err)
{
    const char *path = instruction->text, *extension = strrchr(path, '.');
    struct text screen = {0};
    enum status status = read_screen(driver, &screen, err);
    if (status == STATUS_OK)
        status = extension && strcasecmp(extension, ".png") == 0 ? capture_picture(path, err)
                                                                 : save_text(path, &screen, err);
    text_free(&screen);
    return status;
}

static enum status do_size(struct driver *driver, const struct instruction *instruction,
                           struct error *err)
{
    (void)err;
    virtual_screen_resize(instruction->size.width, instruction->size.height);
    app_draw(driver->app);
    return STATUS_OK;
}

static enum status do_clock(struct driver *driver, const struct instruction *instruction,
                            struct error *err)
{
    (void)instruction;
    (void)err;
    driver->app->context.board->fixed_clock = true;
    return STATUS_OK;
}

static enum status do_timeout(struct driver *driver, const struct instruction *instruction,
                              struct error *err)
{
    (void)err;
    driver->timeout = instruction->seconds;
    return STATUS_OK;
}

static enum status (*const handlers[VERB_COUNT])(struct driver *driver,
                                                 const struct instruction *instruction,
                                                 struct error *err) = {
    [VERB_SIZE] = do_size,   [VERB_WAIT] = do_wait,       [VERB_KEY] = do_key,
    [VERB_TYPE] = do_type,   [VERB_EXPECT] = do_expect,   [VERB_SCREEN] = do_screen,
    [VERB_CLOCK] = do_clock, [VERB_TIMEOUT] = do_timeout,
};

static enum status perform(struct driver *driver, const struct script *script, struct error *err)
{
    for (size_t i = 0; i < script->count && !app_is_left(driver->app); i++) {
        const struct instruction *instruction = &script->instructions[i];
        if (handlers[instruction->verb](driver, instruction, err) != STATUS_OK)
            return error_prefix(err, "%s: line %d: %s", script->name, instruction->line_number,
                                instruction->line);
    }
    /* So that the `stop` which follows cuts nothing short. */
    return app_is_left(driver->app) ? STATUS_OK : settle(driver, err);
}

void ui_run_script(struct ui_options options, const struct script *script, struct ui_result *result)
{
    struct virtual_screen screen;
    struct driver driver = {.timeout = FIRST_TIMEOUT};
    struct error err;
    if (virtual_screen_open(&screen, FIRST_WIDTH, FIRST_HEIGHT, &result->failure) == STATUS_OK)
        driver.app = app_new(options, result);
    if (driver.app)
        driver.app->context.board->is_held = options.has_engine;
    if (driver.app && perform(&driver, script, &err) != STATUS_OK) {
        result->failure = err;
        app_draw(driver.app);
        if (driver.app->context.board->started || !options.has_engine)
            capture_text(&result->failed_screen);
    }
    app_free(driver.app);
    virtual_screen_close(&screen);
}
