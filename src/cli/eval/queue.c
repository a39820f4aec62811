#include "cli/eval/queue.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"
#include "folder/overview.h"

enum { LARGEST_LIST = 10000000, POLL_MICROSECONDS = 100000 };

static bool follows_run(const struct arguments *arguments)
{
    return arguments->given[OPTION_ALL] || arguments->given[OPTION_WATCH];
}

bool eval_is_of_many(const struct arguments *arguments)
{
    return follows_run(arguments) || arguments->given[OPTION_LIST] || arguments->operand_count > 1;
}

enum status eval_queue_begin(struct eval_queue *queue, struct error *err)
{
    const struct arguments *arguments = queue->arguments;
    const char *list = arguments->given[OPTION_LIST];
    queue->deadline = clock_seconds() + arguments->timeout;
    if (!arguments->operand && !list)
        return error_set(err, ERR_INPUT, "usage: stoker eval MODEL... [OPTIONS]");
    if (follows_run(arguments)) {
        if (list || arguments->operand_count > 1)
            return error_set(err, ERR_INPUT, "--all and --watch take one run folder");
        queue->run = arguments->operand;
        if (!arguments->given[OPTION_WATCH] ||
            (path_exists(arguments->operand) && !path_is_folder(arguments->operand)))
            return folder_expect_run(arguments->operand, err);
        if (!folder_is_run(arguments->operand))
            cli_print_line(stderr, "stoker: waiting for a run to begin in %s", arguments->operand);
    }
    if (!list)
        return STATUS_OK;
    TRY(file_read(list, LARGEST_LIST, &queue->list, err));
    if (encoding_decode(&queue->list, NULL, "", err) != STATUS_OK)
        return error_prefix(err, "%s", list);
    queue->rest = queue->list.data;
    return STATUS_OK;
}

void eval_queue_free(struct eval_queue *queue)
{
    text_free(&queue->list);
    free(queue->seen.steps);
}

static bool was_seen(const struct eval_queue *queue, int64_t step)
{
    for (size_t i = queue->seen.count; i-- > 0;)
        if (queue->seen.steps[i] == step)
            return true;
    return false;
}

/* A checkpoint gets its name only when it is whole, so any that is listed can be read. */
static enum status find_unseen(struct eval_queue *queue, struct path *model, struct error *err)
{
    const int64_t *counts = queue->arguments->counts;
    struct saved_steps list = {0};
    struct saved_steps *seen = &queue->seen;
    enum status status = path_exists(path_join(queue->run, FOLDER_CHECKPOINTS).text)
                             ? checkpoint_folder_list(queue->run, &list, err)
                             : STATUS_OK;
    for (size_t i = list.count; status == STATUS_OK && !*model->text && i-- > 0;) {
        if (list.steps[i] < counts[OPTION_FROM_STEP] || was_seen(queue, list.steps[i]))
            continue;
        if (!memory_reserve(&seen->steps, &seen->capacity, seen->count + 1, sizeof *seen->steps)) {
            status = error_memory(err);
            break;
        }
        seen->steps[seen->count++] = list.steps[i];
        if (queue->eligible++ % MAX(counts[OPTION_STRIDE], 1) == 0)
            *model = checkpoint_folder_path(queue->run, list.steps[i]);
    }
    free(list.steps);
    return status;
}

static bool has_ended(const struct eval_queue *queue)
{
    struct json *summary;
    bool is_live;
    if (folder_find_use(queue->run) == FOLDER_IN_USE ||
        folder_read_summary(queue->run, &summary, &(struct error){0}) != STATUS_OK)
        return false;
    overview_find_state(queue->run, summary, &is_live);
    json_free(summary);
    return !is_live;
}

static void tell_ending(const struct eval_queue *queue)
{
    struct overview overview;
    overview_read(queue->run, &overview);
    if (overview.state != STATE_DONE)
        cli_print_line(stderr,
                       "stoker: the run is %s at step %lld of %lld; when it resumes, watch it with "
                       "--from-step %lld",
                       state_names[overview.state], (long long)overview.step,
                       (long long)overview.plan.total_steps,
                       (long long)queue->seen.steps[queue->seen.count - 1] + 1);
}

/* Whether it has ended is asked first, so that its last checkpoint cannot be missed. */
static enum status next_checkpoint(struct eval_queue *queue, struct path *model, struct error *err)
{
    for (; clock_seconds() < queue->deadline; usleep(POLL_MICROSECONDS)) {
        bool is_last_look = !queue->arguments->given[OPTION_WATCH] || has_ended(queue);
        TRY(find_unseen(queue, model, err));
        if (is_last_look && queue->eligible == 0)
            return error_set(err, ERR_INPUT, "%s: it has no checkpoint%s", queue->run,
                             queue->arguments->given[OPTION_FROM_STEP] ? " from that step on" : "");
        if (!*model->text && is_last_look && queue->arguments->given[OPTION_WATCH])
            tell_ending(queue);
        if (*model->text || is_last_look)
            return STATUS_OK;
    }
    if (!folder_is_run(queue->run))
        return error_set(err, ERR_INPUT, "%s: no run began there before --timeout", queue->run);
    cli_print_line(stderr, "stoker: --timeout has passed");
    return STATUS_OK;
}

/* A list's paths start from its own folder. */
enum status eval_queue_next(struct eval_queue *queue, struct path *model, struct error *err)
{
    const struct arguments *arguments = queue->arguments;
    *model = (struct path){""};
    if (follows_run(arguments))
        return next_checkpoint(queue, model, err);
    if (queue->next_operand < arguments->operand_count)
        *model = path_format("%s", arguments->operands[queue->next_operand++]);
    while (!*model->text && queue->rest) {
        const char *line = string_trim(strsep(&queue->rest, "\n"));
        struct path folder = path_folder(arguments->given[OPTION_LIST]);
        if (*line && *line != '#')
            *model = path_is_url(line) || (string_equal(folder.text, ".") && *line != '~')
                         ? path_format("%s", line)
                         : path_resolve(folder.text, line);
    }
    if ((queue->eligible += *model->text != '\0') == 0)
        return error_set(err, ERR_INPUT, "%s: it names no model", arguments->given[OPTION_LIST]);
    return STATUS_OK;
}
