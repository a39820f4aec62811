#include "cli/session/viewer.h"

#include <stdio.h>

#include "cli/session/supervisor.h"

static enum status start(struct viewer *viewer, struct error *err)
{
    if (!viewer->script)
        TRY(supervisor_fork(err));
    TRY(channel_new(&viewer->signals.channel, err));
    return viewer->script ? STATUS_OK : signals_start(&viewer->signals, err);
}

enum status viewer_open(struct viewer *viewer, const struct script *script, struct error *err)
{
    *viewer = (struct viewer){script, {.is_unheeded = true}};
    return start(viewer, err);
}

void viewer_run(struct viewer *viewer, struct ui_options options, struct ui_result *result)
{
    options.channel = viewer->signals.channel;
    viewer->signals.is_unheeded = false;
    if (viewer->script)
        ui_run_script(options, viewer->script, result);
    else
        ui_run(options, &viewer->signals.for_ui, result);
    fputs(text_string(&result->failed_screen), stderr);
    text_free(&result->failed_screen);
}

void viewer_close(struct viewer *viewer)
{
    signals_stop();
    channel_free(viewer->signals.channel);
}

void viewer_show(struct ui_options options, const struct script *script, struct ui_result *result)
{
    struct viewer viewer = {script};
    if (start(&viewer, &result->failure) == STATUS_OK)
        viewer_run(&viewer, options, result);
    viewer_close(&viewer);
}
