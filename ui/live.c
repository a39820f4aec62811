/* The workbench on a terminal: one loop that sleeps until there is a key, an event or a signal. */
#include <curses.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "folder/folder.h"
#include "ui/app.h"
#include "ui/terminal.h"

/* Events are drawn at most this often. A key is drawn at once. */
static const double frame_seconds = 0.125;

/* A long history is taken in slices, with keys between them. */
static const double slice_seconds = 0.015;

enum { REFRESH_MILLISECONDS = 250, EVENTS_BETWEEN_LOOKS = 256 };

struct live {
    struct app *app;
    struct ui_signals *signals;
    struct terminal terminal;
    bool away; /* suspended, or since then in the background */
    bool stale, is_behind;
    double next_frame;
};

static void take_events(struct live *live)
{
    double end = clock_seconds() + slice_seconds;
    struct event event;
    live->is_behind = false;
    for (int count = 1; !live->is_behind && app_take_event(live->app, &event); count++) {
        live->stale = true;
        live->is_behind = count % EVENTS_BETWEEN_LOOKS == 0 && clock_seconds() > end;
        if (event.type == EVENT_STARTED && !live->app->link)
            terminal_redirect_output(&live->terminal,
                                     path_join(event.started.folder.text, FOLDER_LOG).text);
    }
}

static void take_signals(struct live *live)
{
    struct app *app = live->app;
    struct ui_signals *signals = live->signals;
    if (atomic_exchange(&signals->suspended, false)) {
        if (!live->away)
            endwin();
        live->away = true;
        raise(SIGSTOP);
    }
    bool returned = live->away && terminal_is_foreground();
    live->away &= !returned;
    if (!live->away && (atomic_exchange(&signals->resized, false) || returned)) {
        terminal_follow_size(&live->terminal);
        live->stale = true;
    }
    if (signals->told_to_end && app->has_engine && !app->quitting) {
        if (app_is_visiting(app))
            context_open_run(&app->context, NULL);
        board_notify(app->context.board, NOTICE_INFO,
                     "saving and stopping; Ctrl-C again exits at once");
        app->quitting = live->stale = true;
    }
    app->result->detached |=
        signals->hung_up || (signals->told_to_end && !app->has_engine && !app->own_study);
    if (app->own_study && !app->result->detached)
        app->result->signal = signals->told_to_end;
}

/* Within a frame's time of the last, only a key wakes it, so that fast steps cost nothing here. A
 * link's history does not wait for frames. */
static void sleep_until_needed(struct live *live)
{
    const struct app *app = live->app;
    double pause = live->away ? frame_seconds : live->next_frame - clock_seconds();
    struct pollfd sources[] = {
        {live->away ? -1 : STDIN_FILENO, POLLIN},
        {pause > 0 ? -1 : channel_descriptor(app->own), POLLIN},
        {app->link && (pause <= 0 || !app->context.board->started)
             ? channel_descriptor(app_channel(app))
             : -1,
         POLLIN},
    };
    poll(sources, COUNT_OF(sources),
         live->is_behind ? 0
         : pause > 0     ? (int)ceil(pause * 1000)
         : live->stale   ? 0
                         : REFRESH_MILLISECONDS);
    if (sources[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        live->signals->hung_up = true;
}

static void loop(struct live *live)
{
    struct app *app = live->app;
    for (live->stale = true;; sleep_until_needed(live)) {
        take_events(live);
        take_signals(live);
        bool pressed = !live->away && app_take_keys(app);
        if (app_is_over(app) || (live->away && app->result->saw_finish))
            return;
        live->stale |= app_refresh(app, false);
        if (!live->away && (pressed || (live->stale && clock_seconds() >= live->next_frame))) {
            app_draw(app);
            live->stale = false;
            live->next_frame = clock_seconds() + frame_seconds;
        }
    }
}

void ui_run(struct ui_options options, struct ui_signals *signals, struct ui_result *result)
{
    struct live live = {.signals = signals};
    if (terminal_open(&live.terminal, &result->failure) != STATUS_OK)
        return;
    signals->holds_terminal = true;
    live.app = app_new(options, result);
    if (live.app)
        loop(&live);
    app_free(live.app);
    terminal_close(&live.terminal);
    signals->holds_terminal = false;
}
