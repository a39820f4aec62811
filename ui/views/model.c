/* The Model view. */
#include <math.h>

#include "base/clock.h"
#include "folder/folder.h"
#include "ui/document.h"
#include "ui/views/views.h"
#include "ui/widgets/list.h"
#include "ui/widgets/meter.h"
#include "ui/widgets/panel.h"

enum { FIGURES_WIDTH = 33, TYPE_WIDTH = 15, SHAPE_WIDTH = 15, LONGEST_NAME = 36, LEAST_NAME = 12 };

/* Each costs the engine a copy of the weights. */
static const double seconds_between_model_views = 5;

struct model_state {
    struct document document;
    double asked_at; /* for a new one */
    int row;
};

static const struct json *layers_of(const struct model_state *model)
{
    return json_member(model->document.root, "layers");
}

static void refresh(struct context *context)
{
    struct model_state *model = context->state;
    document_refresh(&model->document,
                     path_join(context->board->run.folder.text, FOLDER_VIEW_MODEL).text);
    bool is_due =
        context->board->is_held || clock_seconds() > model->asked_at + seconds_between_model_views;
    if (is_due && !board_why_idle(context->board) &&
        json_integer(model->document.root, "step", UNSET) != context->board->step) {
        context_post(context, COMMAND_MODEL_VIEW);
        model->asked_at = clock_seconds();
    }
}

static void scroll(struct context *context, uint32_t key)
{
    struct model_state *model = context->state;
    model->row = list_move(model->row, json_size(layers_of(model)), key);
}

struct table {
    int name_width;
    bool has_type, has_shape;
    const char *cost; /* the member that is shared out */
    double total, most;
};

static struct table plan_table(const struct context *context, struct area area)
{
    const struct model_state *model = context->state;
    const struct json *layer;
    bool is_timed = !context->board->fixed_clock &&
                    json_is(json_member(layers_of(model)->child, "time_share"), JSON_NUMBER);
    struct table table = {LEAST_NAME, .cost = is_timed ? "time_share" : "flops"};
    double sum = 0;
    JSON_EACH (layer, layers_of(model)) {
        table.name_width = CLAMP(paint_width(area.theme, json_string(layer, "name", "")),
                                 table.name_width, LONGEST_NAME);
        table.most = fmax(table.most, json_number(layer, table.cost, 0));
        sum += json_number(layer, table.cost, 0);
    }
    table.total = is_timed ? 1 : sum; /* some of a step's time is no layer's */
    int room = area.rect.width - 3 - FIGURES_WIDTH;
    table.has_shape = room > LEAST_NAME + SHAPE_WIDTH;
    room -= table.has_shape * (SHAPE_WIDTH + 1);
    table.has_type = room > table.name_width + TYPE_WIDTH;
    table.name_width = MIN(table.name_width, room);
    return table;
}

static void write_words(const struct table *table, struct pen *pen, enum style style,
                        const char *const words[3])
{
    list_cell(pen, style, table->name_width, words[0]);
    if (table->has_type)
        list_cell(pen, STYLE_FAINT, TYPE_WIDTH, words[1]);
    if (table->has_shape)
        list_cell(pen, STYLE_FAINT, SHAPE_WIDTH, words[2]);
}

static struct formatted norm_of(const struct json *layer, const char *key)
{
    struct formatted norm = {""};
    if (json_is(json_member(layer, key), JSON_NUMBER))
        string_format(norm.text, sizeof norm.text, "%.3g", json_number(layer, key, 0));
    return norm;
}

static void draw_layer(const struct table *table, const struct json *layer, struct pen pen)
{
    double parameters = json_number(layer, "parameters", 0),
           cost = json_number(layer, table->cost, 0);
    write_words(table, &pen, STYLE_PLAIN,
                (const char *const[]){json_string(layer, "name", ""),
                                      json_string(layer, "type", ""),
                                      json_string(layer, "output", "")});
    pen_printf(&pen, STYLE_PLAIN, "%7s %8s", parameters > 0 ? format_short(parameters).text : "",
               norm_of(layer, "weight_norm").text);
    pen_printf(&pen, json_flag(layer, "frozen") ? STYLE_LR : STYLE_GRADIENT, " %9s",
               json_flag(layer, "frozen") ? "frozen" : norm_of(layer, "gradient_norm").text);
    if (cost <= 0)
        return;
    pen_printf(&pen, STYLE_PLAIN, " %5.1f%% ", 100 * cost / table->total);
    meter_bar(&pen, STYLE_LOSS, MIN(pen_room(&pen), 40), cost / table->most);
}

static void draw(const struct context *context, struct area area)
{
    const struct model_state *model = context->state;
    int count = json_size(layers_of(model)), selected = model->row;
    if (count == 0) {
        panel_draw_empty(area, "Model",
                         board_why_idle(context->board)
                             ? "The layers will be listed after the next checkpoint."
                             : "Measuring…");
        return;
    }
    struct panel panel = panel_begin(area, "Model");
    struct table table = plan_table(context, panel.inside);
    int height = panel.inside.rect.height - 1, first = list_first(selected, count, height);
    pen_field(&panel.title, "  ", STYLE_PLAIN, "%s, %s parameters", context->board->run.model,
              format_count(context->board->run.parameters).text);
    pen_field(&panel.title, "  at step ", STYLE_PLAIN, "%s",
              format_count(json_integer(model->document.root, "step", 0)).text);
    struct pen pen = list_pen(panel.inside, 0, false);
    write_words(&table, &pen, STYLE_FAINT, (const char *const[]){"layer", "type", "output"});
    pen_printf(&pen, STYLE_FAINT, "%7s %8s %9s %6s", "params", "|weight|", "|grad.|",
               string_equal(table.cost, "flops") ? "FLOPs" : "time");
    const struct json *layer = json_item(layers_of(model), first);
    for (int i = 0; layer && i < height; i++, layer = layer->next)
        draw_layer(&table, layer, list_pen(panel.inside, 1 + i, first + i == selected));
    panel_end(&panel, list_position(selected, count).text);
}

static void end_visit(void *state)
{
    struct model_state *model = state;
    model->asked_at = 0;
}

static void end_run(void *state)
{
    struct model_state *model = state;
    document_clear(&model->document);
    model->row = 0;
}

static const struct action actions[] = {SCROLL_ACTION(scroll), {{PRESS_NONE}}};

const struct view model_view = {
    .title = "Model",
    .state_size = sizeof(struct model_state),
    .actions = actions,
    .draw = draw,
    .refresh = refresh,
    .asks_engine = true,
    .end_visit = end_visit,
    .end_run = end_run,
};
