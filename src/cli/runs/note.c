/* `stoker note`. */
#include "folder/note.h"
#include "base/file.h"
#include "cli/cli.h"
#include "folder/folder.h"

enum { LARGEST_PRINTED = 10000000 };

/* The whole file, to which an editor may have added lines. */
static enum status read_whole(const char *run, struct text *text, struct error *err)
{
    struct path path = path_join(run, FOLDER_NOTE);
    struct text bytes = {0};
    enum status status =
        path_exists(path.text) ? file_read(path.text, LARGEST_PRINTED, &bytes, err) : STATUS_OK;
    if (status == STATUS_OK && bytes.length > 0) {
        text_add_prose(text, &bytes, 0);
        text_add(text, bytes.data[bytes.length - 1] == '\n' ? "" : "\n");
    }
    text_free(&bytes);
    return status;
}

static enum status carry_out(const struct arguments *arguments, struct text *text,
                             struct error *err)
{
    if (arguments->operand_count > 2)
        return error_set(err, ERR_INPUT,
                         "\"%s\" is not expected here; name one run, and put the note in quotes",
                         arguments->operands[2]);
    TRY(folder_expect_run(arguments->operand, err));
    if (arguments->operand_count == 1)
        return read_whole(arguments->operand, text, err);
    /* As when a shell has expanded a pattern to two runs. */
    if (*arguments->operands[1] && folder_has_begun(arguments->operands[1]))
        return error_set(err, ERR_INPUT, "%s is a run, and not a note; name one run at a time",
                         arguments->operands[1]);
    return note_write(arguments->operand, arguments->operands[1], err);
}

static int run(const struct arguments *arguments)
{
    struct text text = {0};
    struct error err;
    return carry_out(arguments, &text, &err) == STATUS_OK ? cli_emit(&text, EXIT_DONE)
                                                          : cli_fail(&err);
}

const struct subcommand subcommand_note = {
    .name = "note",
    .operand = "RUN [TEXT]",
    .summary = "Write a note on a run, or print it",
    .details = "An empty TEXT clears the [note](comparing.md#notes). The run may be live.",
    .run = run,
    .takes_more = true,
};
