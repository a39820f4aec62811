/* A thread that has a study open for the workbench. It looks at the folder a few times a second and
 * carries out commands, so that neither the journal's lock nor a slow file system holds up a key.
 * None of these calls waits for it, but the last. */
#pragma once

#include "protocol/channel.h"
#include "ui/study/scoreboard.h"

struct lookout;

/* The first scoreboard is there when it returns. It wakes the channel whenever it has news. *out is
 * NULL on failure. */
enum status lookout_open(const char *folder, struct channel *channel, struct lookout **out,
                         struct error *err);

/* A line for study_command(), after which it looks; or an empty one, only to have it look now. */
void lookout_send(struct lookout *lookout, const char *line);

/* Whether anything that was sent is not yet in its news. */
bool lookout_is_busy(struct lookout *lookout);

/* Replaces `board` if the study has changed, and says whether it has. Free the board before the
 * lookout is closed. `notice` gets the latest answer or failure, or else no text. */
bool lookout_take(struct lookout *lookout, struct scoreboard *board, struct notice_event *notice);

/* Accepts NULL. It gives the commands that are left a moment, and then leaves the thread to them.
 */
void lookout_close(struct lookout *lookout);
