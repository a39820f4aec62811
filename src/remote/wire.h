/* The socket of a live run, and lines over it.
 *
 * It is in Linux's abstract namespace, under a name that follows from the folder's lock. So it does
 * not care where the folder lies, leaves nothing behind, outlasts a logout, and does not answer for
 * a copy of the folder. Each side checks that the other is the same user. All descriptors are
 * non-blocking.
 *
 * A client's first line is either WIRE_WATCH or a command. To a command the run answers with one
 * JSON object, of `command`, `accepted`, `answer` and `step`, and closes. To a watcher it says how
 * many bytes of metrics.jsonl came before, as a line with that number, and then each event as a
 * line of JSON; the watcher may send commands. WIRE_LISTEN is for one that sends none, and so must
 * not be waited for. */
#pragma once

#include <stdint.h>

#include "base/text.h"

#define WIRE_WATCH "watch"
#define WIRE_LISTEN "listen"

enum status wire_listen(const char *folder, int *fd, struct error *err);

/* The next of the owner's clients, or -1. */
int wire_accept(int listener);

/* -1 unless a process of this user's, on this machine, is serving the run. */
int wire_connect(const char *folder);

struct wire {
    int fd;
    struct text in, out;
    size_t taken; /* of `in` */
};

/* Each moves what it can without waiting, and is false once the other side has gone. */
bool wire_receive(struct wire *wire);
bool wire_send(struct wire *wire);

/* The next whole line that has been received, without its end; or NULL. It lasts until
 * wire_receive(). */
char *wire_line(struct wire *wire);

/* What poll() should wait for. */
short wire_wants(const struct wire *wire);

void wire_close(struct wire *wire);
