#include "cli/session/viewer.h"

#include <stdio.h>

#include "cli/session/signals.h"
#include "cli/session/supervisor.h"

static enum status show(struct ui_options options, const struct script *script,
                        struct ui_result *result, struct error *err)
{
    struct signals signals = {0};
    if (!script)
        TRY(supervisor_fork(err));
    TRY(channel_new(&signals.channel, err));
    options.channel = signals.channel;
    enum status status = script ? STATUS_OK : signals_start(&signals, err);
    if (script)
        ui_run_script(options, script, result);
    else if (status == STATUS_OK)
        ui_run(options, &signals.for_ui, result);
    signals_stop();
    channel_free(signals.channel);
    return status;
}

void viewer_show(struct ui_options options, const struct script *script, struct ui_result *result)
{
    struct error err;
    if (show(options, script, result, &err) != STATUS_OK)
        result->failure = err;
    fputs(text_string(&result->failed_screen), stderr);
    text_free(&result->failed_screen);
}
