#include "remote/server.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "remote/wire.h"

enum { MOST_CLIENTS = 64, MOST_UNSENT_BYTES = 4000000, MOST_QUEUED_COMMANDS = 256 };

/* Events are gathered for so long, so that fast steps do not each wake this thread. */
enum { GATHERING_MILLISECONDS = 20, IDLE_MILLISECONDS = 500 };
static const double seconds_to_speak = 5, seconds_to_part = 0.5;

struct client {
    enum { CLIENT_GONE, CLIENT_NEW, CLIENT_WATCHING, CLIENT_ASKING, CLIENT_ANSWERED } role;
    struct wire wire;
    int ticket;
    double since;
    struct command question;
    struct text answer;
    bool is_refused;
    bool attends; /* it could answer a pause or a divergence */
};

struct server {
    pthread_t thread;
    int listener;
    struct channel *commands, *events;
    struct client clients[MOST_CLIENTS];
    int last_ticket;
    struct event latest[EVENT_TYPE_COUNT]; /* of the greeting's types; a time of 0 marks none */
    int64_t step, records_end;
    bool is_over;
    struct text line, record;
};

/* What a new watcher is told, beyond the records. */
static const enum event_type greeting[] = {EVENT_STARTED, EVENT_PLAN,       EVENT_USAGE,
                                           EVENT_PASS,    EVENT_EARLY_EVAL, EVENT_SWEEP_POINT,
                                           EVENT_NOTICE,  EVENT_STATE};

static void post(struct server *server, const struct client *client, struct command command)
{
    command.ticket = client->ticket;
    channel_post(server->commands, &command);
}

static void drop(struct server *server, struct client *client)
{
    if (client->attends)
        post(server, client, command_of(COMMAND_LEAVE));
    wire_close(&client->wire);
    text_free(&client->answer);
    client->role = CLIENT_GONE;
}

static void reply(const struct server *server, struct client *client, bool is_accepted,
                  const char *words)
{
    struct json_writer writer = {&client->wire.out};
    if (*words || client->answer.length == 0)
        text_add_item(&client->answer, "\n", *words ? words : "done");
    json_begin_object(&writer, NULL);
    json_put_printable(&writer, "command", client->question.text);
    json_put_flag(&writer, "accepted", is_accepted && !client->is_refused);
    json_put_string(&writer, "answer", text_string(&client->answer));
    json_put_integer(&writer, "step", server->step);
    json_end_object(&writer);
    text_add(&client->wire.out, "\n");
    client->role = CLIENT_ANSWERED;
}

/* Its answer is what the events say that its command caused. `stop` is answered only once the lock
 * is free. */
static void tell_asker(struct server *server, struct client *client, const struct event *event)
{
    enum run_state state = server->latest[EVENT_STATE].state;
    if (event->type == EVENT_FINISHED)
        reply(server, client,
              client->question.type == COMMAND_STOP
                  ? state != STATE_FAILED
                  : client->question.type == COMMAND_STEP && state == STATE_DONE,
              path_format("%s at step %" PRId64, state_names[state], server->step).text);
    if (event->ticket != client->ticket)
        return;
    if (event->type == EVENT_SERVED) {
        reply(server, client, event->command.accepted, event->command.answer);
        return;
    }
    text_clear(&server->line);
    event_describe(event, &server->line);
    if (server->line.length > 0)
        text_add_item(&client->answer, "\n", server->line.data);
    client->is_refused |= event->type == EVENT_COMMAND && !event->command.accepted;
}

static void remember(struct server *server, const struct event *event)
{
    for (int i = 0; i < COUNT_OF(greeting); i++)
        if (event->type == greeting[i])
            server->latest[event->type] = *event;
    if (event->type == EVENT_SWEEP_END)
        server->latest[EVENT_SWEEP_POINT].time = 0;
    if ((server->is_over = event->type == EVENT_FINISHED))
        return;
    server->step = event->step;
    server->records_end = event->records_end;
}

/* An event is written once, for all watchers. Were that slower than the engine, this would never
 * return, and nobody would be answered. */
static void pass_events_on(struct server *server)
{
    for (struct event event; channel_next_event(server->events, &event);) {
        remember(server, &event);
        text_clear(&server->record);
        for (struct client *client = server->clients; client < server->clients + MOST_CLIENTS;
             client++) {
            if (client->role == CLIENT_ASKING)
                tell_asker(server, client, &event);
            if (client->role != CLIENT_WATCHING || event.type == EVENT_SERVED ||
                (event.type == EVENT_SETTLED && event.ticket != client->ticket))
                continue;
            if (server->record.length == 0)
                event_write_live(&event, &server->record);
            text_add(&client->wire.out, text_string(&server->record));
            client->wire.out.failed |= server->record.failed;
        }
    }
}

static void greet(struct server *server, struct client *client, bool attends)
{
    client->role = CLIENT_WATCHING;
    client->attends = attends;
    if (attends)
        post(server, client, command_of(COMMAND_ARRIVE));
    text_printf(&client->wire.out, "%" PRId64 "\n", server->records_end);
    for (int i = 0; i < COUNT_OF(greeting); i++) {
        struct event event = server->latest[greeting[i]];
        event.step = server->step;
        if (event.time > 0)
            event_write_live(&event, &client->wire.out);
    }
}

/* False if the client is to be dropped. */
static bool take_line(struct server *server, struct client *client, const char *line)
{
    struct command command;
    struct error err;
    if (client->role == CLIENT_NEW &&
        (string_equal(line, WIRE_WATCH) || string_equal(line, WIRE_LISTEN))) {
        greet(server, client, string_equal(line, WIRE_WATCH));
        return true;
    }
    if (channel_queued(server->commands) >= MOST_QUEUED_COMMANDS)
        return false;
    if (client->attends && command_parse_any(line, &command)) {
        post(server, client, command);
        return true;
    }
    if (client->role != CLIENT_NEW)
        return false;
    client->role = CLIENT_ASKING;
    if (command_parse(line, &client->question, &err) != STATUS_OK) {
        reply(server, client, false, err.message);
        return true;
    }
    client->question.is_unattended = true;
    post(server, client, client->question);
    return true;
}

/* False if the client is to be dropped. */
static bool serve_client(struct server *server, struct client *client, short happenings)
{
    struct wire *wire = &client->wire;
    if (happenings & ~POLLOUT && !wire_receive(wire))
        return false;
    for (const char *line; (line = wire_line(wire));)
        if (!take_line(server, client, line))
            return false;
    return wire_send(wire) && wire->in.length - wire->taken <= COMMAND_LONGEST &&
           wire->out.length <= MOST_UNSENT_BYTES &&
           !(client->role == CLIENT_NEW && clock_seconds() - client->since > seconds_to_speak) &&
           !((client->role == CLIENT_ANSWERED || server->is_over) && wire->out.length == 0);
}

static void admit(struct server *server)
{
    int fd = wire_accept(server->listener);
    for (struct client *client = server->clients;
         fd >= 0 && client < server->clients + MOST_CLIENTS; client++) {
        if (client->role == CLIENT_GONE) {
            server->last_ticket = server->last_ticket % INT32_MAX + 1;
            *client = (struct client){CLIENT_NEW, {fd}, server->last_ticket, clock_seconds()};
            return;
        }
    }
    if (fd >= 0)
        close(fd);
    else /* another user's client, or a lack of descriptors, must not make it spin */
        poll(NULL, 0, GATHERING_MILLISECONDS);
}

/* Gives how many clients are left. */
static int serve_once(struct server *server, bool *is_gathering)
{
    struct pollfd sources[2 + MOST_CLIENTS] = {
        {server->is_over ? -1 : server->listener, POLLIN},
        {*is_gathering ? -1 : channel_descriptor(server->events), POLLIN}};
    int count = 0;
    for (int i = 0; i < MOST_CLIENTS; i++) {
        const struct client *client = &server->clients[i];
        sources[2 + i] = (struct pollfd){client->role == CLIENT_GONE ? -1 : client->wire.fd,
                                         wire_wants(&client->wire)};
    }
    poll(sources, COUNT_OF(sources),
         *is_gathering || server->is_over ? GATHERING_MILLISECONDS : IDLE_MILLISECONDS);
    *is_gathering = sources[1].revents != 0;
    pass_events_on(server);
    for (int i = 0; i < MOST_CLIENTS; i++) {
        struct client *client = &server->clients[i];
        if (client->role != CLIENT_GONE && !serve_client(server, client, sources[2 + i].revents))
            drop(server, client);
        count += client->role != CLIENT_GONE;
    }
    if (sources[0].revents && !server->is_over)
        admit(server);
    return count;
}

static void *serve(void *context)
{
    struct server *server = context;
    bool is_gathering = false;
    int clients = 0;
    while (!server->is_over)
        clients = serve_once(server, &is_gathering);
    for (double end = clock_seconds() + seconds_to_part; clients > 0 && clock_seconds() < end;)
        clients = serve_once(server, &is_gathering);
    return NULL;
}

static void release(struct server *server)
{
    for (struct client *client = server->clients; client < server->clients + MOST_CLIENTS; client++)
        if (client->role != CLIENT_GONE)
            drop(server, client);
    close(server->listener);
    channel_free(server->events);
    text_free(&server->line);
    text_free(&server->record);
    free(server);
}

enum status server_start(const char *folder, struct channel *commands, struct server **out,
                         struct error *err)
{
    int listener;
    *out = NULL;
    TRY(wire_listen(folder, &listener, err));
    struct server *server = calloc(1, sizeof *server);
    if (!server) {
        close(listener);
        return error_memory(err);
    }
    server->listener = listener;
    server->commands = commands;
    enum status status = channel_new(&server->events, err);
    if (status == STATUS_OK && pthread_create(&server->thread, NULL, serve, server) != 0)
        status = error_set(err, ERR_MEMORY, "cannot start a thread");
    if (status == STATUS_OK)
        *out = server;
    else
        release(server);
    return status;
}

void server_publish(struct server *server, const struct event *event)
{
    if (server)
        channel_publish(server->events, event);
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    server_publish(server, &(struct event){EVENT_FINISHED});
    pthread_join(server->thread, NULL);
    release(server);
}
