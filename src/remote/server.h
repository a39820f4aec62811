/* Serves a run's socket, on a thread of its own: see wire.h. It never waits for a client, and drops
 * one that falls far behind or makes no sense. Only the engine thread calls it. */
#pragma once

#include "protocol/channel.h"

struct server;

/* Clients' commands are posted to `commands`, each with a ticket. *out is NULL on failure. */
enum status server_start(const char *folder, struct channel *commands, struct server **out,
                         struct error *err);

/* Each accepts NULL. Stopping tells the clients that the run is over. */
void server_publish(struct server *server, const struct event *event);
void server_stop(struct server *server);
