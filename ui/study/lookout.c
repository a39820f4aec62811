#include "ui/study/lookout.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "study/commands.h"

static const double seconds_between_looks = 0.25, seconds_to_close = 2;

/* A slow look puts the next one off by so many times its own length. */
static const double idleness = 10, longest_rest = 3;

struct lookout {
    pthread_t thread;
    atomic_int owners; /* the thread and its caller; the last to leave frees it */

    /* The thread's own. */
    struct study study;
    struct hash_text seen; /* of what the last scoreboard was made from */
    bool is_failing;

    pthread_mutex_t lock; /* for all that follows; it is never held over a file */
    pthread_cond_t called;
    struct channel *channel; /* NULL once it is closing */
    struct text lines;       /* each with its terminator, and there until it has been answered */
    struct scoreboard fresh; /* or empty */
    struct notice_event notice;
};

/* All else follows from the journal, and that only grows. */
static struct hash_text fingerprint(const struct study *study)
{
    struct hash hash;
    hash_begin(&hash);
    hash_add(&hash, (const int64_t[]){study->read_bytes, study_count_workers(study)},
             2 * sizeof(int64_t));
    for (const struct study_trial *own = study->trials; own < study->trials + study->trial_count;
         own++)
        hash_add(&hash,
                 (const int64_t[]){own->state, own->report.records_bytes, own->report.total_steps},
                 3 * sizeof(int64_t));
    return hash_end(&hash);
}

/* `board` stays empty if nothing has changed. */
static enum status look(struct lookout *lookout, struct scoreboard *board, struct error *err)
{
    TRY(study_look(&lookout->study, err));
    struct hash_text now = fingerprint(&lookout->study);
    if (string_equal(now.text, lookout->seen.text))
        return STATUS_OK;
    enum status status = scoreboard_make(board, &lookout->study, err);
    if (status == STATUS_OK)
        lookout->seen = now;
    else
        scoreboard_free(board);
    return status;
}

static struct notice_event notice_of(enum notice_level level, const char *words)
{
    struct notice_event notice = {level};
    string_copy(notice.text, sizeof notice.text, words);
    return notice;
}

static struct notice_event carry_out(struct study *study, const char *line)
{
    struct path answer;
    struct error err;
    if (study_command(study, line, &answer, &err) != STATUS_OK)
        return notice_of(NOTICE_WARNING, err.message);
    if (!string_equal(study_standing_word(study), "stopped"))
        return notice_of(NOTICE_INFO, answer.text);
    return notice_of(NOTICE_WARNING,
                     path_format("%s; no worker is there, and r starts one", answer.text).text);
}

/* Call it with the lock, which it gives up meanwhile. */
static void take_turn(struct lookout *lookout)
{
    struct path line = path_format("%s", text_string(&lookout->lines));
    size_t taken = lookout->lines.length > 0 ? strlen(lookout->lines.data) + 1 : 0;
    struct notice_event notice = {0};
    struct scoreboard board = {0};
    struct error err;
    pthread_mutex_unlock(&lookout->lock);
    if (*line.text)
        notice = carry_out(&lookout->study, line.text);
    bool fails = look(lookout, &board, &err) != STATUS_OK;
    if (fails && !lookout->is_failing)
        notice = notice_of(NOTICE_ERROR, err.message);
    lookout->is_failing = fails;

    pthread_mutex_lock(&lookout->lock);
    text_consume(&lookout->lines, taken);
    if (*notice.text)
        lookout->notice = notice;
    if (board.state_word) {
        scoreboard_free(&lookout->fresh);
        lookout->fresh = board;
    }
    if (lookout->channel && (taken > 0 || *notice.text || board.state_word))
        channel_wake(lookout->channel);
}

static struct timespec moment_after(double seconds)
{
    double whole, part = modf(clock_unix() + seconds, &whole);
    return (struct timespec){(time_t)whole, (long)(part * 1e9)};
}

static void leave(struct lookout *lookout)
{
    if (--lookout->owners > 0)
        return;
    scoreboard_free(&lookout->fresh);
    study_close(&lookout->study);
    text_free(&lookout->lines);
    free(lookout);
}

static void *keep_watch(void *context)
{
    struct lookout *lookout = context;
    pthread_mutex_lock(&lookout->lock);
    for (double rest = seconds_between_looks;;) {
        struct timespec end = moment_after(rest);
        if (lookout->channel && lookout->lines.length == 0)
            pthread_cond_timedwait(&lookout->called, &lookout->lock, &end);
        if (!lookout->channel && lookout->lines.length == 0)
            break;
        double start = clock_seconds();
        take_turn(lookout);
        rest = CLAMP(idleness * (clock_seconds() - start), seconds_between_looks, longest_rest);
    }
    pthread_mutex_unlock(&lookout->lock);
    leave(lookout);
    return NULL;
}

enum status lookout_open(const char *folder, struct channel *channel, struct lookout **out,
                         struct error *err)
{
    *out = NULL;
    struct lookout *lookout = malloc(sizeof *lookout);
    if (!lookout)
        return error_memory(err);
    *lookout = (struct lookout){.owners = 2,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .called = PTHREAD_COND_INITIALIZER,
                                .channel = channel};
    enum status status = study_open(&lookout->study, folder, err);
    if (status == STATUS_OK)
        status = look(lookout, &lookout->fresh, err);
    if (status == STATUS_OK && pthread_create(&lookout->thread, NULL, keep_watch, lookout) != 0)
        status = error_set(err, ERR_MEMORY, "cannot start a thread");
    if (status == STATUS_OK) {
        *out = lookout;
    } else {
        lookout->owners = 1;
        leave(lookout);
    }
    return status;
}

void lookout_send(struct lookout *lookout, const char *line)
{
    pthread_mutex_lock(&lookout->lock);
    text_append(&lookout->lines, line, strlen(line) + 1);
    if (lookout->lines.failed)
        lookout->notice = notice_of(NOTICE_ERROR, "out of memory");
    pthread_cond_signal(&lookout->called);
    pthread_mutex_unlock(&lookout->lock);
}

bool lookout_is_busy(struct lookout *lookout)
{
    pthread_mutex_lock(&lookout->lock);
    bool is_busy = lookout->lines.length > 0;
    pthread_mutex_unlock(&lookout->lock);
    return is_busy;
}

bool lookout_take(struct lookout *lookout, struct scoreboard *board, struct notice_event *notice)
{
    pthread_mutex_lock(&lookout->lock);
    bool is_news = lookout->fresh.state_word;
    if (is_news) {
        scoreboard_free(board);
        *board = lookout->fresh;
        lookout->fresh = (struct scoreboard){0};
    }
    *notice = lookout->notice;
    *lookout->notice.text = '\0';
    pthread_mutex_unlock(&lookout->lock);
    return is_news;
}

void lookout_close(struct lookout *lookout)
{
    if (!lookout)
        return;
    struct timespec end = moment_after(seconds_to_close);
    pthread_mutex_lock(&lookout->lock);
    lookout->channel = NULL;
    pthread_cond_signal(&lookout->called);
    pthread_mutex_unlock(&lookout->lock);
    if (pthread_timedjoin_np(lookout->thread, NULL, &end) != 0)
        pthread_detach(lookout->thread);
    leave(lookout);
}
