#include "remote/tool.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

enum { MOST_OUTPUT_BYTES = 1000000 };

static enum status read_back(int fd, const char *name, struct text *text, struct error *err)
{
    lseek(fd, 0, SEEK_SET);
    return file_read_open(fd, name, MOST_OUTPUT_BYTES, text, err);
}

/* The streams are files, so that neither can fill up while the other is read. */
static enum status run(char *const *words, const int streams[2], struct tool_result *result,
                       struct error *err)
{
    posix_spawn_file_actions_t files;
    pid_t process;
    int status;
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the status would be lost */
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, streams[0], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, streams[1], STDERR_FILENO);
    int failure = posix_spawnp(&process, words[0], &files, NULL, words, environ);
    posix_spawn_file_actions_destroy(&files);
    if (failure == ENOENT)
        return error_set(err, ERR_INPUT, "there is no %s on the PATH", words[0]);
    if (failure || waitpid(process, &status, 0) != process)
        return error_set(err, ERR_IO, "cannot run %s: %s", words[0],
                         strerror(failure ? failure : errno));
    result->has_succeeded = status == 0;
    TRY(read_back(streams[0], words[0], &result->output, err));
    return read_back(streams[1], words[0], &result->errors, err);
}

enum status tool_run(char *const *words, struct tool_result *result, struct error *err)
{
    *result = (struct tool_result){0};
    int streams[] = {memfd_create("output", MFD_CLOEXEC), memfd_create("errors", MFD_CLOEXEC)};
    enum status status = streams[0] >= 0 && streams[1] >= 0
                             ? run(words, streams, result, err)
                             : error_system(err, ERR_IO, "cannot run %s", words[0]);
    for (int i = 0; i < COUNT_OF(streams); i++)
        if (streams[i] >= 0)
            close(streams[i]);
    return status;
}
