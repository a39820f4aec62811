/* The keys that work in every view, and those of their actions that other rows use too. */
#pragma once

#include "ui/view.h"

/* Those of a run's views, of a study's, of an audit's, of a view that is the only tab, and those
 * that work in dialogs too. Each ends in a zeroed row. */
extern const struct action run_actions[], study_actions[], audit_actions[], lone_actions[],
    global_actions[];

/* The command that c, e, f, g or t stands for. */
void action_send(struct context *context, uint32_t key);

/* r resumes a study, and p pauses or resumes it. If it has no worker, both offer to start one. */
void action_steer_study(struct context *context, uint32_t key);

/* s changes every chart's smoothing, and l its scale. */
void action_restyle_charts(struct context *context, uint32_t key);

/* From a view that lies under a tab, to the tab's own. */
void action_go_back(struct context *context, uint32_t key);

/* Esc: cancels an evaluation or a search, or else goes from a trial to its study. */
void action_cancel_or_go_back(struct context *context, uint32_t key);

void action_detach(struct context *context, uint32_t key);
void action_stop(struct context *context, uint32_t key);

const char *footer_unless_diverged(const struct context *context, const char *usual);
const char *footer_if_detachable(const struct context *context, const char *usual);
