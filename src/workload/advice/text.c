#include "workload/advice/text.h"

#include <math.h>

#include "base/format.h"
#include "base/path.h"

/* Smallest first. */
static const struct text_design {
    int embedding, width, depth;
    double rate;
} text_designs[] = {
    {32, 128, 1, 0.01},   {128, 256, 1, 0.01},   {128, 512, 1, 0.005},
    {128, 512, 2, 0.003}, {256, 1024, 2, 0.002},
};

enum { STREAMS = 32, STREAMS_ON_A_GPU = 128, FEWEST_STEPS_AN_EPOCH = 20 };
enum { MOST_HELD_TOKENS = 200000, MOST_EPOCHS = 20, WANTED_STEPS = 500 };

/* A model is worth choosing if the text has a token for each of its weights, and there is time to
 * train on this many for each. */
static const double tokens_a_weight = 20;
static const double budget_share = 0.8;

/* Without the embedding and the decoder, whose sizes follow the vocabulary. */
static double count_weights(const struct text_design *design)
{
    return LSTM_GATES * design->width *
           (double)(design->embedding + (2 * design->depth - 1) * design->width);
}

static int count_all_tokens(const struct advice *advice)
{
    return advice->dataset->splits[SPLIT_TRAIN].count + advice->dataset->splits[SPLIT_VAL].count;
}

static double val_fraction(const struct advice *advice)
{
    return fmin(advice->spec->val_fraction, (double)MOST_HELD_TOKENS / count_all_tokens(advice));
}

static void put_string(struct text *text, const char *key, const char *value, const char *rest)
{
    text_printf(text, "\"%s\": ", key);
    json_put_string(&(struct json_writer){text}, NULL, value);
    text_add(text, rest);
}

static void write_data(const struct advice *advice, const struct text_plan *plan, struct text *text)
{
    text_add(text, "  \"data\": {\n    ");
    put_string(text, advice->data_key, advice->data_value, ",\n    ");
    if (advice->spec->encoding)
        put_string(text, "encoding", advice->spec->encoding, ",\n    ");
    put_string(text, "tokens", token_names[advice->spec->tokens],
               ", // characters, bytes or words\n");
    text_printf(text, "    \"sequence_length\": %d, // tokens in each training sequence\n",
                advice->dataset->sequence_length);
    text_printf(text, "    \"val_fraction\": %.2g, // the text's end is the validation set\n",
                val_fraction(advice));
    if (plan->limit > 0)
        text_printf(text, "    \"train_limit\": %d, // all that there is time for\n", plan->limit);
    text_add(text, "  },\n");
}

/* What is read only once or twice cannot be learned by heart, and so needs no dropout. */
static void write_recipe(const struct advice *advice, const struct text_plan *plan,
                         struct text *text)
{
    const struct text_design *design = plan->design;
    text_add(text, "{ // `stoker schema --markdown` lists every key\n  ");
    put_string(text, "name", advice->name, ",\n");
    write_data(advice, plan, text);
    text_printf(text,
                "  \"model\": {\"layers\": [\n"
                "    {\"type\": \"embedding\", \"out\": %d, \"name\": \"embed\"},\n"
                "    {\"type\": \"lstm\", \"out\": %d, \"depth\": %d, \"name\": \"rnn\"},\n",
                design->embedding, design->width, design->depth);
    if (plan->epochs > 4)
        text_printf(text, "    {\"type\": \"dropout\", \"prob\": %g},\n",
                    plan->epochs > 10 ? 0.2 : 0.1);
    text_add(text, "    {\"type\": \"linear\", \"name\": \"decoder\"},\n  ]},\n");
    text_printf(text,
                "  \"optimizer\": {\"type\": \"adamw\", \"lr\": %g, \"beta2\": 0.99,\n"
                "    \"weight_decay\": 0.07, \"no_decay_1d\": true, \"clip_norm\": 1},\n",
                design->rate);
    text_add(text, "  \"schedule\": [{\"type\": \"one_cycle\", \"pct_start\": 0.05, \"anneal\": "
                   "\"linear\"}],\n");
    text_printf(text, "  \"train\": {\"epochs\": %d, \"batch_size\": %d},\n}\n", plan->epochs,
                plan->streams);
}

static enum status time_plan(const struct advice *advice, struct text_plan *plan,
                             struct backend *backend, struct error *err)
{
    struct text recipe = {0};
    double step_seconds;
    progress_note(advice->progress, "timing an LSTM of %d by %d", plan->design->depth,
                  plan->design->width);
    write_recipe(advice, plan, &recipe);
    enum status status = advice_time_recipe(advice, &recipe, backend, &step_seconds, err);
    text_free(&recipe);
    TRY(status);
    plan->tokens_per_second = plan->streams * advice->dataset->sequence_length / step_seconds;
    return STATUS_OK;
}

/* A validation scores two sets of weights, and a forward pass is about a third of a step. */
static void fill_budget(const struct advice *advice, struct text_plan *plan)
{
    const struct plan_facts *facts = &advice->facts;
    double held = val_fraction(advice) * count_all_tokens(advice), scoring = 2 * held / 3;
    double trained = count_all_tokens(advice) - held;
    double step = (double)plan->streams * advice->dataset->sequence_length;
    double room = (budget_share * facts->budget - facts->opening_seconds) * plan->tokens_per_second;
    double most = fmax(MOST_EPOCHS, fmin(WANTED_STEPS * step / trained, 10 * MOST_EPOCHS));
    plan->epochs = facts->epochs ? facts->epochs : (int)CLAMP(room / (trained + scoring), 1, most);
    double each = fmax(room / plan->epochs - scoring, FEWEST_STEPS_AN_EPOCH * step);
    if (each < trained && !facts->epochs)
        trained = plan->limit = (int)(floor(each / step) * step);
    plan->tokens = plan->epochs * trained;
    plan->seconds =
        facts->opening_seconds + plan->epochs * (trained + scoring) / plan->tokens_per_second;
}

enum status text_advice_choose(struct advice *advice, struct backend *backend, struct error *err)
{
    int tokens = advice->dataset->splits[SPLIT_TRAIN].count;
    int streams = CLAMP(tokens / advice->dataset->sequence_length / FEWEST_STEPS_AN_EPOCH, 1,
                        backend->is_gpu ? STREAMS_ON_A_GPU : STREAMS);
    for (const struct text_design *design = text_designs;
         design < text_designs + COUNT_OF(text_designs); design++) {
        struct text_plan plan = {design, streams, .epochs = 1};
        bool is_first = design == text_designs;
        if (!is_first && count_weights(design) > tokens)
            break;
        if (time_plan(advice, &plan, backend, err) != STATUS_OK)
            return is_first ? err->status : STATUS_OK;
        fill_budget(advice, &plan);
        bool has_time =
            advice->facts.epochs || plan.tokens >= tokens_a_weight * count_weights(design);
        if (!is_first && (!has_time || plan.seconds > advice->facts.budget))
            break;
        advice->text_plan = plan;
        advice->plan.seconds = plan.seconds;
        advice->plan.fits = plan.seconds <= advice->facts.budget;
    }
    return STATUS_OK;
}

static struct path in_words(const struct advice *advice)
{
    const struct text_design *design = advice->text_plan.design;
    return path_format("an LSTM of %s of %d", format_plural(design->depth, "layer").text,
                       design->width);
}

void text_advice_write(const struct advice *advice, struct text *text)
{
    const struct text_plan *plan = &advice->text_plan;
    text_printf(text, "// Chosen:   %s, the largest that this text and the time can train.\n",
                in_words(advice).text);
    advice_write_time(advice, plan->tokens_per_second, text);
    write_recipe(advice, plan, text);
}

void text_advice_write_json(const struct advice *advice, struct json_writer *writer)
{
    const struct text_plan *plan = &advice->text_plan;
    json_begin_object(writer, "plan");
    json_put_string(writer, "method", "scratch");
    json_put_string(writer, "chosen", in_words(advice).text);
    json_put_integer(writer, "epochs", plan->epochs);
    advice_write_time_json(advice, plan->tokens_per_second, writer);
    json_end_object(writer);
}
