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

enum { FIRST_WIDTH = 120, FIRST_HEIGHT = 36, FIRST_TIMEOUT = 600 };

struct driver {
    struct app *app;
    double timeout;
    unsigned seen; /* a bit for each type of event since the last key */
};

static enum status await_event(struct driver *driver, double deadline, struct event *event,
                               struct error *err)
{
    enum { LONGEST_NAP = 100 };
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

/* Until any job is over, and the engine has served every command so far. */
static enum status settle(struct driver *driver, struct error *err)
{
    for (double deadline = clock_seconds() + driver->timeout; job_is_running(&driver->app->job);
         poll(NULL, 0, 5)) {
        if (clock_seconds() > deadline)
            return error_set(err, ERR_SCRIPT, "it took more than %g s", driver->timeout);
        app_refresh(driver->app, false);
    }
    return release(driver, (struct wait){WAIT_NOTHING}, &(bool){false}, err);
}

/* A view may ask the engine to write what it then reads. */
static enum status catch_up(struct driver *driver, struct error *err)
{
    for (int round = 0; round < 1 + driver->app->shown->view->asks_engine; round++) {
        TRY(settle(driver, err));
        app_refresh(driver->app, true);
    }
    return STATUS_OK;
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

static enum status do_wait(struct driver *driver, const struct instruction *instruction,
                           struct error *err)
{
    struct wait wait = instruction->wait;
    bool came_true = false;
    /* A state may come and go, which only the engine can see. */
    if (wait.kind != WAIT_STATE || driver->app->link || job_is_running(&driver->app->job))
        TRY(settle(driver, err));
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
    for (const char *at = instruction->text; *at && !driver->app->result->detached;) {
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
    for (size_t i = 0; i < script->count && !driver->app->result->detached; i++) {
        const struct instruction *instruction = &script->instructions[i];
        if (handlers[instruction->verb](driver, instruction, err) != STATUS_OK)
            return error_prefix(err, "%s: line %d: %s", script->name, instruction->line_number,
                                instruction->line);
    }
    /* So that the `stop` which follows cuts nothing short. */
    return driver->app->result->detached ? STATUS_OK : settle(driver, err);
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
