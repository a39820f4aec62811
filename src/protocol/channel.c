#include "protocol/channel.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "protocol/backlog.h"

/* The room that a longer backlog took is given back once it has been read. */
enum { MOST_KEPT_BYTES = 1000000 };

enum { MOST_QUEUED_BYTES = 500000 };

struct channel {
    pthread_mutex_t lock; /* guards all but `reading` and what follows it */
    pthread_cond_t posted;
    int postings; /* an eventfd, as `wakeups` is */
    struct command *commands;
    size_t command_count, command_capacity;
    struct text published;
    struct records records; /* just after the last event */
    struct backlog backlog; /* which follows those */
    bool finished;

    /* The watcher swaps the two texts, so the lock is never held while events are handled. */
    struct text reading;
    size_t read_at;
    struct backlog missed;
    bool told_finished;
    int wakeups;
};

enum status channel_new(struct channel **out, struct error *err)
{
    struct channel *channel = malloc(sizeof *channel);
    *out = NULL;
    if (!channel)
        return error_memory(err);
    *channel = (struct channel){PTHREAD_MUTEX_INITIALIZER,
                                .postings = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                .wakeups = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (channel->wakeups < 0 || channel->postings < 0) {
        error_system(err, ERR_IO, "cannot make an event descriptor");
        close(MAX(channel->wakeups, channel->postings));
        free(channel);
        return ERR_IO;
    }
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&channel->posted, &attributes);
    pthread_condattr_destroy(&attributes);
    *out = channel;
    return STATUS_OK;
}

void channel_free(struct channel *channel)
{
    if (!channel)
        return;
    pthread_cond_destroy(&channel->posted);
    close(channel->wakeups);
    close(channel->postings);
    free(channel->commands);
    text_free(&channel->published);
    text_free(&channel->reading);
    backlog_free(&channel->backlog);
    backlog_free(&channel->missed);
    free(channel);
}

bool channel_post(struct channel *channel, const struct command *command)
{
    pthread_mutex_lock(&channel->lock);
    bool posted =
        !channel->finished && memory_reserve(&channel->commands, &channel->command_capacity,
                                             channel->command_count + 1, sizeof *command);
    if (posted)
        channel->commands[channel->command_count++] = *command;
    pthread_cond_signal(&channel->posted);
    pthread_mutex_unlock(&channel->lock);
    eventfd_write(channel->postings, 1);
    return posted;
}

int channel_command_descriptor(const struct channel *channel)
{
    return channel->postings;
}

void channel_clear_command_descriptor(struct channel *channel)
{
    eventfd_read(channel->postings, &(eventfd_t){0});
}

static size_t read_locked(struct channel *channel, const size_t *count)
{
    pthread_mutex_lock(&channel->lock);
    size_t value = *count;
    pthread_mutex_unlock(&channel->lock);
    return value;
}

size_t channel_queued(struct channel *channel)
{
    return read_locked(channel, &channel->command_count);
}

size_t channel_unread(struct channel *channel)
{
    return read_locked(channel, &channel->published.length);
}

bool channel_is_finished(struct channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    bool finished = channel->finished;
    pthread_mutex_unlock(&channel->lock);
    return finished;
}

/* With the lock held. */
static struct command *find(const struct channel *channel, unsigned types)
{
    for (size_t i = 0; i < channel->command_count; i++)
        if (types & COMMAND_BIT(channel->commands[i].type))
            return &channel->commands[i];
    return NULL;
}

bool channel_take(struct channel *channel, unsigned types, struct command *command)
{
    pthread_mutex_lock(&channel->lock);
    struct command *found = find(channel, types);
    if (found) {
        *command = *found;
        size_t behind = --channel->command_count - (size_t)(found - channel->commands);
        memmove(found, found + 1, behind * sizeof *found);
    }
    pthread_mutex_unlock(&channel->lock);
    return found != NULL;
}

bool channel_holds(struct channel *channel, unsigned types)
{
    pthread_mutex_lock(&channel->lock);
    bool holds = find(channel, types) != NULL;
    pthread_mutex_unlock(&channel->lock);
    return holds;
}

void channel_await(struct channel *channel, unsigned types, double most_seconds)
{
    double whole, fraction = modf(clock_seconds() + most_seconds, &whole);
    struct timespec deadline = {(time_t)whole, (long)(fraction * 1e9)};
    pthread_mutex_lock(&channel->lock);
    for (int failure = 0; !failure && !find(channel, types);)
        failure = pthread_cond_timedwait(&channel->posted, &channel->lock, &deadline);
    pthread_mutex_unlock(&channel->lock);
}

void channel_wake(struct channel *channel)
{
    eventfd_write(channel->wakeups, 1);
}

void channel_rely_on(struct channel *channel, const char *records)
{
    pthread_mutex_lock(&channel->lock);
    channel->records.path = channel->backlog.records.path = path_format("%s", records);
    pthread_mutex_unlock(&channel->lock);
}

/* With the lock held. */
static void enqueue(struct channel *channel, const struct event *event)
{
    if (!channel->backlog.is_open && *channel->records.path.text &&
        channel->published.length > MOST_QUEUED_BYTES)
        channel->backlog = (struct backlog){true, .records = channel->records};
    if (channel->backlog.is_open)
        backlog_add(&channel->backlog, event);
    else
        text_append(&channel->published, event, event_bytes(event->type));
    channel->records.offset = event->records_end;
}

/* If memory runs out the watcher misses events, but metrics.jsonl does not. */
void channel_publish(struct channel *channel, const struct event *event)
{
    pthread_mutex_lock(&channel->lock);
    bool was_empty = channel->published.length == 0;
    if (event->type == EVENT_FINISHED)
        channel->finished = true;
    else
        enqueue(channel, event);
    pthread_mutex_unlock(&channel->lock);
    if (was_empty)
        channel_wake(channel);
}

int channel_descriptor(const struct channel *channel)
{
    return channel->wakeups;
}

/* Returns whether the engine had finished by then. */
static bool take_published(struct channel *channel)
{
    text_clear(&channel->reading);
    if (channel->reading.capacity > MOST_KEPT_BYTES)
        text_free(&channel->reading);
    channel->read_at = 0;
    if (channel->missed.is_open)
        backlog_read(&channel->missed, &channel->reading);
    if (channel->reading.length > 0)
        return false;

    eventfd_read(channel->wakeups, &(eventfd_t){0});
    pthread_mutex_lock(&channel->lock);
    struct text emptied = channel->reading;
    channel->reading = channel->published;
    channel->published = emptied;
    if (channel->backlog.is_open) {
        channel->missed = channel->backlog;
        channel->backlog = (struct backlog){0};
    }
    bool finished = channel->finished;
    pthread_mutex_unlock(&channel->lock);
    return finished;
}

bool channel_next_event(struct channel *channel, struct event *event)
{
    bool finished = channel->read_at == channel->reading.length && take_published(channel);
    if (channel->read_at < channel->reading.length) {
        const char *bytes = channel->reading.data + channel->read_at;
        memcpy(&event->type, bytes, sizeof event->type);
        channel->read_at += event_bytes(event->type);
        memcpy(event, bytes, event_bytes(event->type));
        return true;
    }
    if (!finished || channel->told_finished)
        return false;
    *event = (struct event){EVENT_FINISHED, .time = clock_unix()};
    channel->told_finished = true;
    return true;
}
