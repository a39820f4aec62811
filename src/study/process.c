#include "study/process.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.h"
#include "folder/checkpoint_folder.h"

/* The words end in NULL. */
struct command_line {
    char **words;
    size_t count, capacity;
    bool failed;
    struct pool pool;
};

static void add(struct command_line *line, const char *word)
{
    char *copy = pool_string(&line->pool, word);
    if (!copy || !memory_reserve(&line->words, &line->capacity, line->count + 2, sizeof copy)) {
        line->failed = true;
        return;
    }
    line->words[line->count++] = copy;
    line->words[line->count] = NULL;
}

static void add_settings(struct command_line *line, const struct setting *settings, int count)
{
    for (int i = 0; i < count; i++) {
        struct text word = {0};
        text_printf(&word, "--set=%s=%s", settings[i].key, settings[i].value);
        line->failed |= word.failed;
        add(line, text_string(&word));
        text_free(&word);
    }
}

/* That which an earlier trial had, and this one must have too; or NULL. */
static const char *find_fingerprint(const struct study *study, int trial)
{
    for (int i = 0; i < study->trial_count; i++)
        if (*study->trials[i].report.fingerprint &&
            space_shares_data(&study->design.space, study_setting_of(study, i)->values,
                              study_setting_of(study, trial)->values))
            return study->trials[i].report.fingerprint;
    return NULL;
}

/* An earlier trial of the same data whose checkpoint names its classes; or nothing. */
static struct path find_classes(const struct study *study, int trial)
{
    bool has_classes = media[study->design.experiment->data.medium].has_pixels;
    for (int i = 0; has_classes && i < study->trial_count; i++) {
        struct path run = study_trial_folder(study, i);
        if (i != trial && *study->trials[i].report.fingerprint &&
            space_shares_data(&study->design.space, study_setting_of(study, i)->values,
                              study_setting_of(study, trial)->values) &&
            path_exists(path_join(run.text, FOLDER_CHECKPOINTS "/" CHECKPOINT_LATEST).text))
            return run;
    }
    return (struct path){""};
}

static void compose(struct command_line *line, const struct study *study, int trial,
                    struct process_options options)
{
    const struct study_design *design = &study->design;
    struct design_settings settings;
    design_settings_of(design, study_setting_of(study, trial)->values, trial % design->seeds,
                       &settings);
    add(line, system_program().text);
    add(line, "train");
    add(line, path_resolve(NULL, path_join(study->folder.text, FOLDER_STUDY).text).text);
    add(line, path_format("--out=%s", study_trial_folder(study, trial).text).text);
    add(line, "--resume");
    add(line, "--headless");
    add_settings(line, options.runtime, options.runtime_count);
    add_settings(line, settings.items, settings.count);
    const char *fingerprint = find_fingerprint(study, trial);
    if (fingerprint)
        add(line, path_format("--fingerprint=%s", fingerprint).text);
    struct path elder = find_classes(study, trial);
    if (*elder.text)
        add(line, path_format("--classes-of=%s", elder.text).text);
    if (study->data)
        add(line, path_format("--data=%s", study->data).text);
    if (study->trials[trial].aim < design->rung_count)
        add(line, path_format("--stop-at=%d%%", design->rungs[study->trials[trial].aim]).text);
    if (isfinite(options.seconds))
        add(line, path_format("--time-limit=%.3f", fmax(options.seconds, 0.001)).text);
}

/* A GPU's driver may have started threads, so only what is safe in a signal handler is done here.
 */
static _Noreturn void become(char **words, int errors, pid_t parent)
{
    sigset_t none;
    sigemptyset(&none);
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent && null >= 0 &&
        dup2(null, STDIN_FILENO) >= 0 && dup2(null, STDOUT_FILENO) >= 0 &&
        dup2(errors, STDERR_FILENO) >= 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execv(words[0], words);
    _exit(127);
}

enum status process_start(struct trial_process *process, const struct study *study,
                          struct process_options options, struct error *err)
{
    struct command_line line = {0};
    enum status status = STATUS_OK;
    pid_t parent = getpid();
    compose(&line, study, process->trial, options);
    if (line.failed)
        status = error_memory(err);
    else if ((process->errors = memfd_create("trial", MFD_CLOEXEC)) < 0)
        status = error_system(err, ERR_IO, "cannot start a process");
    else if ((process->id = fork()) == 0)
        become(line.words, process->errors, parent);
    if (process->id < 0) {
        status = error_system(err, ERR_IO, "cannot start a process");
        close(process->errors);
        process->id = 0;
    }
    free(line.words);
    pool_free(&line.pool);
    return status;
}

void process_stop(struct trial_process *process)
{
    if (process->id > 0 && !process->is_stopping)
        kill(process->id, SIGTERM);
    process->is_stopping = true;
}

/* The program's last complaint, without its name; or else the last line. */
static struct path read_last_words(int fd)
{
    struct path tail = {""};
    off_t first = MAX(lseek(fd, 0, SEEK_END) - PATH_MAX, 0);
    if (pread(fd, tail.text, PATH_MAX, first) < 0)
        return tail;
    const char *words = "", *complaint = NULL;
    for (char *rest = string_trim(tail.text); rest;) {
        words = strsep(&rest, "\n");
        complaint = string_after(words, "stoker: ") ? string_after(words, "stoker: ") : complaint;
    }
    return path_format("%s", complaint ? complaint : words);
}

bool process_reap(struct trial_process *process, int *status, struct path *last_words)
{
    if (process->id == 0 || waitpid(process->id, status, WNOHANG) != process->id)
        return false;
    *last_words = read_last_words(process->errors);
    close(process->errors);
    process->id = 0;
    return true;
}
