/* The user's note on a run: a plain file in its folder, which is no part of the experiment. Neither
 * reading nor writing it needs the lock, so a live run's can change. */
#pragma once

#include "base/text.h"

#define FOLDER_NOTE "note.txt"

/* So that the workbench's prompt holds any note that Stoker has written. */
enum { NOTE_MOST_BYTES = 1000 };

struct note {
    char text[NOTE_MOST_BYTES + 1]; /* any bytes; empty if the run has none */
    bool is_cut;                    /* an editor has made the file longer */
};

struct note note_read(const char *run);

enum status note_check(const char *words, struct error *err);

/* Durably. Words that are only white space remove it. */
enum status note_write(const char *run, const char *words, struct error *err);
