#include "ui/panels/compression.h"

#include <math.h>

#include "experiment/schema.h"
#include "ui/widgets/meter.h"
#include "ui/widgets/panel.h"

static void draw_algorithm(const struct compression_state *compressed, enum compression_type type,
                           struct area area)
{
    const struct algorithm_state *own = &compressed->algorithms[type];
    struct pen pen = {area};
    pen_printf(&pen, STYLE_FAINT, "%s ",
               type == COMPRESSION_QUANTIZATION ? "int8" : schema_compression_name(type));
    if (type != COMPRESSION_QUANTIZATION) {
        pen_printf(&pen, STYLE_PLAIN, "%.0f/%.0f%% ", 100 * own->level, 100 * own->target);
        meter_bar(&pen, STYLE_EMA, pen_room(&pen), own->level / own->target);
    } else if (own->stage == STAGE_FULL) {
        pen_printf(&pen, STYLE_PLAIN, "%d quantisers", compressed->quantizers);
    } else {
        pen_write(&pen, STYLE_PLAIN, "not yet");
    }
}

static void draw_shares(const struct compression_state *compressed, struct pen pen)
{
    const struct removed *removed = &compressed->removed;
    pen_field(&pen, "zero weights ", STYLE_PLAIN, "%.1f%%", 100 * compressed->zero_weights);
    if (!compressed->algorithms[COMPRESSION_PRUNING].is_used)
        return;
    pen_field(&pen, "  removed: FLOPs ", STYLE_PLAIN, "%.1f%%", 100 * removed->flops);
    pen_field(&pen, " filters ", STYLE_PLAIN, "%.1f%%", 100 * removed->filters);
    pen_field(&pen, " parameters ", STYLE_PLAIN, "%.1f%%", 100 * removed->parameters);
}

void compression_draw(const struct context *context, struct area area)
{
    enum { GAP = 2 };
    const struct compression_state *compressed = &context->board->compressed;
    double lost = compression_state_lost(compressed);
    struct panel panel = panel_begin(area, "Compression");
    pen_field(&panel.title, "  ",
              compression_state_is_pending(compressed) ? STYLE_WARNING : STYLE_GOOD, "%s",
              stage_names[compression_state_stage(compressed)]);
    if (!isnan(lost)) {
        pen_field(&panel.title, lost > 0 ? "  lost " : "  gained ", STYLE_STRONG, "%s",
                  metric_format_difference(compressed->metric, fabs(lost)).text);
        pen_field(&panel.title, " from ", STYLE_PLAIN, "%s",
                  metric_format(compressed->metric, compressed->start_value, 2).text);
    }

    int count = 0, column = 0;
    for (enum compression_type type = 0; type < COMPRESSION_COUNT; type++)
        count += compressed->algorithms[type].is_used;
    int width = (panel.inside.rect.width + GAP) / MAX(count, 1);
    for (enum compression_type type = 0; type < COMPRESSION_COUNT; type++)
        if (compressed->algorithms[type].is_used)
            draw_algorithm(
                compressed, type,
                area_within(panel.inside, (struct rect){width * column++, 0, width - GAP, 1}));
    draw_shares(compressed, (struct pen){panel.inside, 0, 1});
    panel_end(&panel, compression_state_is_pending(compressed)
                          ? "no best model until fully compressed"
                          : NULL);
}
