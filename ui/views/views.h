/* The views and the dialogs. Each draws from the app, and keeps nothing of its own. Those that take
 * a key are actions. */
#pragma once

#include "ui/app.h"
#include "ui/widgets/chart.h"

struct view {
    uint32_t key; /* of its tab */
    const char *title;
    const char *short_title; /* for a narrow screen; NULL if the view is under another's tab */
    void (*draw)(const struct app *app, struct area area);
    void (*refresh)(struct app *app);               /* reads its files; may be NULL */
    void (*move_by)(struct app *app, uint32_t key); /* NULL unless it is a list */
};

extern const struct view views[FOCUS_VIEW_COUNT];

void view_draw_empty(struct area area, const char *title, const char *words);

/* A file's name that is too long keeps its end. */
struct path view_tail(const char *name, int width);

/* In percent, and at most six columns; or a dash. */
struct formatted view_score(double share);

enum style view_state_style(enum run_state state);

/* train.c, and its panels: curves.c has those that are charts, and gauges.c the rest. */
void train_draw(const struct app *app, struct area area);
void curve_draw_loss(const struct app *app, struct area area);
void curve_draw_accuracy(const struct app *app, struct area area);
void curve_draw_lr(const struct app *app, struct area area);
void curve_draw_gradient(const struct app *app, struct area area);
void compression_draw(const struct app *app, struct area area);
void gauge_draw_ema(const struct app *app, struct area area);
void gauge_draw_eta(const struct app *app, struct area area);
void gauge_draw_machine(const struct app *app, struct area area);

/* A track's chart, in two halves, between which things can be drawn under the curve. */
struct chart curve_begin(const struct app *app, struct area area, enum track track,
                         struct axis steps);
void curve_end(const struct app *app, struct chart *chart, enum track track);
struct axis curve_value_axis(struct summary range, enum track track, bool logarithmic, int rows);

/* The label, then load, memory, temperature and power, as far as they are known and fit. */
void gauge_write_gpu(struct pen *pen, const char *label, const struct gpu_usage *gpu);

/* zoom.c */
void zoom_draw(const struct app *app, struct area area);
void zoom_open(struct app *app, uint32_t key);
void zoom_next_track(struct app *app, uint32_t key);
void zoom_style(struct app *app, uint32_t key);
void zoom_move(struct app *app, uint32_t key);
void zoom_pan(struct app *app, uint32_t key);
void zoom_scale(struct app *app, uint32_t key);
void zoom_next_spike(struct app *app, uint32_t key);
void zoom_list_files(struct app *app, uint32_t key);

/* evaluation.c, and cases.c for its pictures. `chosen` may be UNSET. */
void evaluation_draw(const struct app *app, struct area area);
void evaluation_refresh(struct app *app);
void evaluation_scroll(struct app *app, uint32_t key);
void evaluation_turn_page(struct app *app, uint32_t key);
const char *evaluation_page_footer(const struct app *app, const char *usual);
void cases_draw(const cJSON *evaluation, int chosen, struct area area);

/* finder.c */
void finder_draw(const struct app *app, struct area area);
void finder_move(struct app *app, uint32_t key);
void finder_next_mark(struct app *app, uint32_t key);
void finder_adopt(struct app *app, uint32_t key);
void finder_leave(struct app *app, uint32_t key);

/* trials.c: the finder's table, and the rate of the trial `by` rows from the cursor's. */
struct panel;
void trials_draw(const struct search_result *search, double cursor, struct panel *panel);
double trials_neighbour(const struct trials *trials, double cursor, int by);

/* checkpoints.c */
void checkpoints_draw(const struct app *app, struct area area);
void checkpoints_refresh(struct app *app);
void checkpoints_scroll(struct app *app, uint32_t key);
void checkpoints_evaluate(struct app *app, uint32_t key);
void checkpoints_export(struct app *app, uint32_t key);
void checkpoints_fork(struct app *app, uint32_t key);

/* layers.c */
void layers_draw(const struct app *app, struct area area);
void layers_refresh(struct app *app);
void layers_scroll(struct app *app, uint32_t key);

/* runs.c, and overlay.c for those that it marks. The step of a fork may be UNSET. */
void runs_draw(const struct app *app, struct area area);
void runs_refresh(struct app *app);
void runs_scroll(struct app *app, uint32_t key);
void runs_open(struct app *app, uint32_t key);
void runs_resume(struct app *app, uint32_t key);
void runs_fork(struct app *app, uint32_t key);
void runs_mark(struct app *app, uint32_t key);
void runs_compare(struct app *app, uint32_t key);
void runs_ask_fork(struct app *app, const char *run, int64_t step);
void overlay_draw(const struct app *app, struct area area);
void overlay_scroll(struct app *app, uint32_t key);

/* log.c */
void log_draw(const struct app *app, struct area area);
void log_refresh(struct app *app);
void log_scroll(struct app *app, uint32_t key);
void log_search(struct app *app, uint32_t key);

/* dialogs.c */
void dialog_draw_help(const struct app *app, struct area area);
void dialog_draw_quit(const struct board *board, struct area area);
void dialog_draw_diverged(const struct board *board, struct area area);
void dialog_draw_job(const struct app *app, struct area area);
void dialog_scroll_job(struct app *app, uint32_t key);
