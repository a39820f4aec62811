/* A run that this process does not train, made to look like an engine. A thread publishes its
 * history and then its news on a channel, and passes that channel's commands on. It uses the run's
 * socket whenever that answers, and otherwise follows the folder, read-only. It ends with
 * EVENT_FINISHED, once the run has ended. */
#pragma once

#include "protocol/channel.h"

struct link;

/* A run waits for a link that `attends` to answer a pause or a divergence. The channel is the
 * link's, and lasts until it is closed. *out is NULL on failure. */
enum status link_open(const char *folder, bool attends, struct link **out, struct error *err);
struct channel *link_channel(const struct link *link);

/* Accepts NULL. The run goes on. */
void link_close(struct link *link);
