#include "ui/data_watch.h"

#include <string.h>

#include "base/clock.h"
#include "folder/folder.h"

static const double least_seconds_between = 10;

/* Looking takes one part in so many of the time. */
enum { REST_WHILE_LIVE = 50, REST_WHEN_OVER = 10 };

static struct path find_data(const char *run)
{
    struct experiment *experiment;
    struct path place = {""};
    if (folder_read_experiment(run, &experiment, &(struct error){0}) != STATUS_OK)
        return place;
    const struct data_spec *data = &experiment->data;
    bool has_one_split = !data->splits[SPLIT_VAL] && !data->splits[SPLIT_TEST];
    const char *whole = data->path ? data->path : has_one_split ? data->splits[SPLIT_TRAIN] : NULL;
    if (media[data->medium].has_pixels)
        place = whole ? path_format("%s", whole) : experiment_data_folder(data);
    experiment_free(experiment);
    return place;
}

/* Data that cannot be read is nothing to fork on. */
static void take_answer(struct data_watch *watch)
{
    const struct text *output = &watch->look.output;
    struct json *answer = NULL;
    if (!watch->look.has_failed)
        json_parse(text_string(output), output->length, JSON_STRICT, &answer, &(struct error){0});
    const char *summary = json_string(answer, "summary", "");
    string_copy(watch->news, sizeof watch->news,
                !json_flag(answer, "changed") ? ""
                : *summary                    ? summary
                                              : "some images differ");
    json_free(answer);
    job_end(&watch->look);
}

static void begin_look(struct data_watch *watch)
{
    struct job_request request = {JOB_FIND_CHANGES, watch->run, UNSET, .data = watch->data.text};
    watch->began = clock_seconds();
    watch->due = watch->began + least_seconds_between;
    job_start(&watch->look, &request, &(struct error){0});
}

bool data_watch_follow(struct data_watch *watch, const struct board *board, bool is_just_read)
{
    const char *run = board && board->started ? board->run.folder.text : "";
    char before[sizeof watch->news];
    double now = clock_seconds();
    memcpy(before, watch->news, sizeof before);
    if (!string_equal(run, watch->run.text)) {
        data_watch_end(watch);
        watch->run = path_format("%s", run);
        watch->data = *run ? find_data(run) : watch->run;
        watch->due = is_just_read ? now + least_seconds_between : 0;
    }
    if (board && *watch->data.text) {
        if (job_is_running(&watch->look) && job_poll(&watch->look)) {
            double rest = board->finished ? REST_WHEN_OVER : REST_WHILE_LIVE;
            watch->due = now + MAX(least_seconds_between, rest * (now - watch->began));
            take_answer(watch);
        }
        if (!job_is_running(&watch->look)) {
            if (now >= watch->due || board->finished != watch->was_finished)
                begin_look(watch);
            watch->was_finished = board->finished;
        }
    }
    return !string_equal(before, watch->news);
}

void data_watch_end(struct data_watch *watch)
{
    job_end(&watch->look);
    *watch = (struct data_watch){0};
}

void data_watch_draw(const struct data_watch *watch, struct area row)
{
    struct pen pen = {row};
    pen_write(&pen, STYLE_WARNING, "The data has changed. ");
    pen_write(&pen, STYLE_KEY, "U");
    pen_write(&pen, STYLE_STRONG, " forks on it: ");
    pen_write_fitted(&pen, STYLE_PLAIN, watch->news);
}
