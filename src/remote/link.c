#include "remote/link.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "folder/overview.h"
#include "protocol/records.h"
#include "remote/wire.h"

enum { FOLLOWING_MILLISECONDS = 250, MOST_UNREAD_BYTES = 2000000 };

struct link {
    pthread_t thread;
    struct channel *channel;
    atomic_bool is_closing;
    struct path folder;
    struct records records;
    uint64_t mark;
    bool is_past; /* what is read now */
    int64_t step; /* of the events so far */
    struct wire wire;
    bool attends, is_greeted, is_over;
};

static void go_to(struct link *link, const char *folder)
{
    link->folder = path_format("%s", folder);
    link->records.path = path_join(folder, FOLDER_METRICS);
}

/* Events go no faster than they are taken. A run lets go of a viewer that stalls. */
static void wait_for_reader(struct link *link)
{
    for (useconds_t pause = 1000;
         channel_unread(link->channel) > MOST_UNREAD_BYTES && !link->is_closing;
         pause = MIN(2 * pause, 100000))
        usleep(pause);
}

static void publish(struct link *link, struct event *event)
{
    if (event->type == EVENT_STARTED && event->started.has_moved)
        go_to(link, event->started.folder.text);
    if (event->type == EVENT_STARTED)
        event->started.folder = link->folder;
    if (event->type == EVENT_STEP || event->type == EVENT_REWOUND)
        link->step = event->step;
    link->is_over |= event->type == EVENT_FINISHED;
    wait_for_reader(link);
    if (event->type < EVENT_FINISHED)
        channel_publish(link->channel, event);
}

static void say(struct link *link, struct event event)
{
    event.step = link->step;
    event.time = clock_unix();
    publish(link, &event);
}

static void tell_failure(struct link *link, const char *message)
{
    struct event event = {EVENT_NOTICE, .notice = {NOTICE_ERROR}};
    string_copy(event.notice.text, sizeof event.notice.text, message);
    say(link, event);
}

static bool take_record(void *context, const struct event *record)
{
    struct link *link = context;
    struct event event;
    if (record->type < EVENT_TYPE_COUNT && event_is_recorded(record->type)) {
        memcpy(&event, record, event_bytes(record->type));
        event.is_past = link->is_past;
        publish(link, &event);
    }
    return !link->is_closing;
}

static void start_over(struct link *link)
{
    link->step = link->records.offset = 0;
    link->is_past = true;
    say(link, (struct event){EVENT_REWOUND, .is_past = true});
}

static void read_records(struct link *link, int64_t end)
{
    struct error err;
    if (records_read(&link->records, end, take_record, link, &err) != STATUS_OK)
        tell_failure(link, err.message);
    link->mark = records_mark(&link->records);
    link->is_past = false;
}

static void take_line(struct link *link, const char *line)
{
    struct event event;
    if (!link->is_greeted) {
        link->is_greeted = true;
        start_over(link);
        read_records(link, strtoll(line, NULL, 10));
    } else if (records_parse(line, strlen(line), &event)) {
        event.is_past = false;
        publish(link, &event);
    }
}

/* Until the run ends or lets go. */
static void relay(struct link *link)
{
    struct wire *wire = &link->wire;
    link->is_greeted = false;
    text_add(&wire->out, link->attends ? WIRE_WATCH "\n" : WIRE_LISTEN "\n");
    for (bool is_there = true; is_there && !link->is_closing && !link->is_over;) {
        struct pollfd sources[] = {{wire->fd, wire_wants(wire)},
                                   {channel_command_descriptor(link->channel), POLLIN}};
        poll(sources, COUNT_OF(sources), -1);
        channel_clear_command_descriptor(link->channel);
        for (struct command command; channel_take(link->channel, ~0U, &command);)
            command_write(&command, &wire->out);
        wire_send(wire);
        is_there = wire_receive(wire);
        for (const char *line; (line = wire_line(wire));)
            take_line(link, line);
    }
    wire_close(wire);
    /* The socket has told part of the file, so that must be read afresh. */
    link->is_past |= link->is_greeted;
}

/* What the engine would have said of itself, as far as the folder shows it. */
static void introduce(struct link *link, const struct overview *overview)
{
    struct event started = {EVENT_STARTED, .is_past = true, .started = overview->run};
    started.started.is_read_only = true;
    say(link, started);
    say(link, (struct event){EVENT_PLAN, .plan = overview->plan});
    if (*overview->error)
        tell_failure(link, overview->error);
    say(link, (struct event){EVENT_STATE, .state = overview->state});
}

static void refuse_commands(struct link *link)
{
    channel_clear_command_descriptor(link->channel);
    for (struct command command; channel_take(link->channel, ~0U, &command);) {
        if (command.type == COMMAND_WAIT)
            say(link,
                (struct event){EVENT_SETTLED, .wait_came_true = command.wait.kind == WAIT_NOTHING});
        else if (command.type < COMMAND_SPELLED_COUNT)
            say(link,
                (struct event){EVENT_COMMAND,
                               .command = {.answer = "this run cannot be reached from here"}});
    }
}

/* Whether it has ended is asked first, so that its last records cannot be missed. */
static void follow_once(struct link *link, double *summarised_at)
{
    struct overview overview;
    double modified = file_modified(path_join(link->folder.text, FOLDER_SUMMARY).text);
    if (link->is_past || records_mark(&link->records) != link->mark)
        start_over(link);
    bool is_news = link->is_past || modified != *summarised_at ||
                   folder_find_use(link->folder.text) == FOLDER_FREE;
    if (is_news)
        overview_read(link->folder.text, &overview);
    read_records(link, INT64_MAX);
    if (is_news)
        introduce(link, &overview);
    *summarised_at = modified;
    link->is_over = is_news && !overview.is_live;
    refuse_commands(link);
}

static void *follow(void *context)
{
    struct link *link = context;
    double summarised_at = 0;
    for (link->is_past = true; !link->is_closing && !link->is_over;) {
        if ((link->wire.fd = wire_connect(link->folder.text)) >= 0)
            relay(link);
        if (!link->is_closing && !link->is_over)
            follow_once(link, &summarised_at);
        if (!link->is_closing && !link->is_over)
            poll(&(struct pollfd){channel_command_descriptor(link->channel), POLLIN}, 1,
                 FOLLOWING_MILLISECONDS);
    }
    channel_publish(link->channel, &(struct event){EVENT_FINISHED});
    return NULL;
}

enum status link_open(const char *folder, bool attends, struct link **out, struct error *err)
{
    *out = NULL;
    TRY(folder_expect_run(folder, err));
    struct link *link = calloc(1, sizeof *link);
    if (!link)
        return error_memory(err);
    go_to(link, folder);
    link->attends = attends;
    enum status status = channel_new(&link->channel, err);
    if (status == STATUS_OK && pthread_create(&link->thread, NULL, follow, link) != 0)
        status = error_set(err, ERR_MEMORY, "cannot start a thread");
    if (status == STATUS_OK) {
        *out = link;
    } else {
        channel_free(link->channel);
        free(link);
    }
    return status;
}

struct channel *link_channel(const struct link *link)
{
    return link->channel;
}

/* The last command wakes the thread, which still sends those that came before it. */
void link_close(struct link *link)
{
    if (!link)
        return;
    struct command farewell = command_of(COMMAND_LEAVE);
    link->is_closing = true;
    channel_post(link->channel, &farewell);
    pthread_join(link->thread, NULL);
    channel_free(link->channel);
    free(link);
}
