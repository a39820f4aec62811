/* The two queues between the engine thread and everyone else. Publishing never waits for the
 * reader, and behind a frozen terminal it takes no more memory: see protocol/backlog.h. */
#pragma once

#include "protocol/command.h"

struct channel;

enum status channel_new(struct channel **out, struct error *err);
void channel_free(struct channel *channel);

/* From any thread. False if the engine has finished, or memory ran out. */
bool channel_post(struct channel *channel, const struct command *command);

size_t channel_queued(struct channel *channel); /* commands */
bool channel_is_finished(struct channel *channel);
size_t channel_unread(struct channel *channel); /* bytes of events */

/* From the one thread that watches. The descriptor is readable when there may be new events, or
 * after channel_wake(), which any thread may call. */
int channel_descriptor(const struct channel *channel);
bool channel_next_event(struct channel *channel, struct event *event);
void channel_wake(struct channel *channel);

/* From the engine thread. `types` is a mask of COMMAND_BIT()s; others stay queued, in order. */
#define COMMAND_BIT(type) (1U << (type))
bool channel_take(struct channel *channel, unsigned types, struct command *command);
bool channel_holds(struct channel *channel, unsigned types);
void channel_await(struct channel *channel, unsigned types, double most_seconds);

/* For one that waits on other things too: readable from when a command is posted until it is
 * cleared. */
int channel_command_descriptor(const struct channel *channel);
void channel_clear_command_descriptor(struct channel *channel);

/* Names the metrics.jsonl that the events' `records_end` is of. Until then, all are queued. */
void channel_rely_on(struct channel *channel, const char *records);

/* EVENT_FINISHED closes the channel to commands, and always arrives. */
void channel_publish(struct channel *channel, const struct event *event);
