#include "cli/eval/report.h"

#include <math.h>
#include <string.h>

#include "base/format.h"
#include "cli/eval/mistakes.h"
#include "cli/eval/queue.h"
#include "metrics/ledger.h"
#include "tasks/tasks.h"
#include "tensor/variant.h"

enum { USUAL_LOG_EVERY = 100, MOST_CLASS_ROWS = 40 };

/* NULL if it is none. */
static const struct metric *metric_of(const char *name)
{
    int metric = metric_parse(name, &(int){0});
    return metric == METRIC_NONE ? NULL : &metric_table[metric];
}

static enum status refuse_unknown(const char *name, struct error *err)
{
    struct text known = {0};
    tasks_list_metrics(~0U, &known);
    error_format(err, ERR_INPUT, "--metrics: \"%s\" is unknown; there are %s", name,
                 text_string(&known));
    text_free(&known);
    return ERR_INPUT;
}

enum status eval_report_begin(struct eval_report *report, struct error *err)
{
    const char *given = report->arguments->given[OPTION_METRICS];
    int count = 0;
    report->words = path_format("%s", given ? given : "");
    for (char *rest = given ? report->words.text : NULL; rest;) {
        const char *name = string_trim(strsep(&rest, ","));
        int k, metric = metric_parse(name, &k);
        if (metric == METRIC_NONE)
            return refuse_unknown(name, err);
        if (metric_table[metric].format == METRIC_TABLE && eval_is_of_many(report->arguments) &&
            !report->arguments->given[OPTION_JSON])
            return error_set(err, ERR_INPUT, "--metrics: %s of many models needs --json", name);
        if (string_index(report->picks, name) >= 0)
            continue;
        if (count == EVAL_MOST_METRICS)
            return error_set(err, ERR_INPUT, "--metrics: at most %d", EVAL_MOST_METRICS);
        report->picks[count++] = name;
        struct path *list =
            metric_table[metric].from & STATISTIC_CMC ? &report->ranks : &report->tops;
        if (metric_table[metric].stem)
            *list = path_format("[%d%s%s", k, *list->text ? "," : "]",
                                *list->text ? list->text + 1 : "");
    }
    return STATUS_OK;
}

void eval_report_free(struct eval_report *report)
{
    text_free(&report->header);
    ledger_free(report->ledger);
}

/* Unless it is picked, the confusion is only in JSON. */
unsigned eval_report_omitted(const struct eval_report *report)
{
    unsigned wanted = 0;
    for (const char *const *pick = report->picks; *pick; pick++)
        wanted |= metric_of(*pick)->from | metric_of(*pick)->also;
    return *report->picks                          ? STATISTICS_LARGE & ~wanted
           : report->arguments->given[OPTION_JSON] ? 0
                                                   : STATISTIC_CONFUSION;
}

/* What the run went by, or else what the task does; but one of the picks, if there are any. */
static struct score find_headline(const struct eval_report *report, const struct eval_job *job)
{
    struct score headline = {job->plan->eval.metric, 1};
    if (headline.metric == UNSET ||
        !(metric_table[headline.metric].from & job->task->scorer.statistics))
        headline.metric = metric_named(job->task->metric);
    if (!*report->picks || string_index(report->picks, metric_table[headline.metric].name) >= 0)
        return headline;
    for (const char *const *pick = report->picks; *pick; pick++)
        if (metric_choice(headline.metric = metric_parse(*pick, &headline.k)))
            return headline;
    return (struct score){METRIC_NONE};
}

static enum status open_ledger(struct eval_report *report, const struct eval_job *job,
                               struct error *err)
{
    const struct dataset *dataset = job->data.dataset;
    ledger_free(report->ledger);
    report->ledger = NULL;
    report->headline = find_headline(report, job);
    if (report->headline.metric == METRIC_NONE ||
        (eval_is_of_many(report->arguments) && !report->arguments->given[OPTION_JSON]))
        return STATUS_OK;
    report->ledger = ledger_new(report->headline.metric, report->headline.k,
                                (struct accumulator_options){dataset->splits[dataset->scored].count,
                                                             job->saved.model->classes,
                                                             job->task->scorer.statistics});
    return report->ledger ? STATUS_OK : error_memory(err);
}

enum status eval_report_prepare(struct eval_report *report, const struct eval_job *job,
                                struct error *err)
{
    report->task = job->task;
    report->told = (struct sample_sums){0};
    report->told_batches = 0;
    for (const char *const *pick = report->picks; *pick; pick++)
        if (task_check_metric(job->task, metric_parse(*pick, &(int){0}), *pick,
                              job->saved.model->classes, err) != STATUS_OK)
            return error_prefix(err, "--metrics");
    return open_ledger(report, job, err);
}

static struct formatted format_value(enum metric_format format, double value)
{
    struct formatted result = {"-"};
    if (!isnan(value) && format == METRIC_NUMBER)
        string_format(result.text, sizeof result.text, value < 1e9 ? "%.8f" : "%.3e", value);
    else if (!isnan(value))
        string_format(result.text, sizeof result.text, "%.3f%%", 100 * value);
    return result;
}

static void add_term(struct text *line, const char *name, double value, int count)
{
    text_add_item(line, "; ", name);
    text_printf(line, " = %s", format_value(metric_of(name)->format, value).text);
    if (metric_of(name)->is_mean_of_samples)
        text_printf(line, " * %d", count);
}

static const char *const *line_metrics(const struct eval_report *report)
{
    return *report->picks ? report->picks : report->task->headline;
}

static bool logs(const struct arguments *arguments)
{
    if (arguments->given[OPTION_AS_VIEW])
        return false;
    return !eval_is_of_many(arguments) || arguments->given[OPTION_LOG_FIRST] ||
           arguments->given[OPTION_LOG_EVERY];
}

static FILE *log_stream(const struct arguments *arguments)
{
    return arguments->given[OPTION_JSON] || eval_is_of_many(arguments) ? stderr : stdout;
}

void eval_report_batch(struct eval_report *report, const struct accumulator *accumulator, int batch,
                       bool is_last)
{
    const struct arguments *arguments = report->arguments;
    int64_t every =
        arguments->given[OPTION_LOG_EVERY] ? arguments->counts[OPTION_LOG_EVERY] : USUAL_LOG_EVERY;
    bool is_due = batch <= arguments->counts[OPTION_LOG_FIRST] ||
                  (every > 0 && (batch % every == 0 || (is_last && report->told_batches > 0)));
    if (!is_due || !logs(arguments))
        return;
    struct accumulator part = {.sums = sample_sums_since(accumulator->sums, report->told)};
    struct text line = {0};
    for (const char *const *name = line_metrics(report); *name; name++) {
        int k, metric = metric_parse(*name, &k);
        if (metric_table[metric].is_mean_of_samples)
            add_term(&line, *name, metric_compute(metric, k, &part), part.sums.samples);
    }
    cli_print_line(log_stream(arguments), "batches %d-%d%s%s", report->told_batches + 1, batch,
                   line.length ? ": " : "", text_string(&line));
    text_free(&line);
    report->told = accumulator->sums;
    report->told_batches = batch;
}

static void write_interval(struct score headline, struct interval interval,
                           struct json_writer *writer)
{
    json_put_string(writer, "metric", metric_name(headline.metric, headline.k).text);
    if (isnan(interval.low))
        json_put_null(writer, "interval");
    else
        json_put_numbers(writer, "interval", (const double[]){interval.low, interval.high}, 2);
}

/* Everything that is known, from which each form takes what it shows. */
static enum status gather(const struct eval_report *report, const struct eval_job *job,
                          const struct accumulator *accumulator, const struct scores *scores,
                          struct json **out, struct error *err)
{
    const struct dataset *dataset = job->data.dataset;
    const char *prefix = job->saved.pretrained.prefix;
    struct interval interval = {0};
    if (report->ledger)
        TRY(ledger_interval(accumulator, &interval, err));
    struct text json = {0};
    struct json_writer writer = {&json};
    json_begin_object(&writer, NULL);
    json_put_printable(&writer, "model", job->saved.pretrained.file.name);
    if (job->step != UNSET) {
        json_put_integer(&writer, "step", job->step);
        json_put_string(&writer, "variant",
                        variant_names[string_equal(prefix, variant_prefixes[VARIANT_EMA])]);
    }
    json_put_printable(&writer, "data", dataset->splits[dataset->scored].source->path);
    json_put_string(&writer, "split", dataset->is_whole ? "all" : split_names[dataset->scored]);
    json_put_string(&writer, "computed_in", saved_model_precision(&job->saved));
    scores_write(scores, &writer);
    dataset_write_unknown(dataset, &writer);
    if (report->ledger)
        write_interval(report->headline, interval, &writer);
    if (accumulator->kept & STATISTIC_CLASSES) {
        json_put_integer(&writer, "unlabelled",
                         dataset->splits[dataset->scored].count - scores->samples -
                             scores->unreadable);
        scores_write_tables(accumulator, dataset->classes, dataset->class_count, &writer);
    }
    json_end_object(&writer);
    enum status status = text_check(&json, err);
    if (status == STATUS_OK)
        status = json_parse(json.data, json.length, JSON_STRICT, out, err);
    text_free(&json);
    return status;
}

static bool is_wanted(const struct eval_report *report, const char *name)
{
    return !*report->picks || !metric_of(name) || string_index(report->picks, name) >= 0;
}

static void write_json(const struct eval_report *report, const struct json *result,
                       struct text *text)
{
    struct json_writer writer = {text, .pretty = !eval_is_of_many(report->arguments)};
    json_begin_object(&writer, NULL);
    for (const struct json *member = result->child; member; member = member->next)
        if (is_wanted(report, member->key))
            json_put_tree(&writer, member->key, member);
    if (report->mistakes)
        eval_mistakes_write(report->mistakes, &writer);
    json_end_object(&writer);
    text_add(text, "\n");
}

/* A number that belongs in a table. Everything is in the top k of fewer classes than that. */
static const struct metric *tabled(const struct eval_report *report, const struct json *result,
                                   const struct json *member)
{
    int k, metric = metric_parse(member->key, &k);
    const struct json *classes = json_member(result, "classes");
    if (metric == METRIC_NONE || metric_table[metric].format == METRIC_TABLE ||
        (classes && k > json_size(classes)))
        return NULL;
    return is_wanted(report, member->key) ? &metric_table[metric] : NULL;
}

static void write_row(struct eval_report *report, const struct json *result, struct text *text)
{
    struct text header = {0}, row = {0};
    int64_t step = json_integer(result, "step", UNSET);
    text_printf(&header, "%9s  %-7s %8s", "step", "weights", "samples");
    text_printf(&row, "%9s  %-7s %8s", step == UNSET ? "-" : format_count(step).text,
                json_string(result, "variant", "-"),
                format_count(json_integer(result, "samples", 0)).text);
    for (const struct json *member = result->child; member; member = member->next) {
        const struct metric *metric = tabled(report, result, member);
        if (!metric ||
            (!*report->picks && (metric->is_derived || metric->is_diagnostic) &&
             !string_equal(metric->name, report->task->metric) &&
             !string_equal(metric->name, report->task->companion ? report->task->companion : "")))
            continue;
        int width = MAX((int)strlen(member->key), metric->format == METRIC_NUMBER ? 11 : 8);
        text_printf(&header, "  %*s", width, member->key);
        text_printf(&row, "  %*s", width,
                    format_value(metric->format, json_as_number(member)).text);
    }
    if (!string_equal(text_string(&header), text_string(&report->header)))
        text_printf(text, "%s  model\n", text_string(&header));
    text_printf(text, "%s  %s\n", text_string(&row), json_string(result, "model", ""));
    text_free(&report->header);
    text_free(&row);
    report->header = header;
}

static void write_classes(const struct json *result, struct text *text)
{
    static const char *const columns[] = {"precision", "recall", "f1", "ap", "threshold"};
    const struct json *rows = json_member(result, "per_class"),
                      *name = json_item(json_member(result, "classes"), 0), *row;
    int count = COUNT_OF(columns) - !json_member(json_item(rows, 0), "threshold");
    text_printf(text, "\n%9s", "samples");
    for (int i = 0; i < count; i++)
        text_printf(text, " %10s", columns[i]);
    text_add(text, "  class\n");
    JSON_EACH (row, rows) {
        text_printf(text, "%9s", format_count(json_integer(row, "samples", 0)).text);
        for (int i = 0; i < count; i++)
            text_printf(text, " %10s",
                        format_value(METRIC_SHARE, json_number(row, columns[i], (double)NAN)).text);
        text_add_line(text, "  %s", name ? name->text : "");
        name = name ? name->next : NULL;
    }
}

static void write_confusion(const struct json *result, struct text *text)
{
    const struct json *name = json_item(json_member(result, "classes"), 0), *row, *cell;
    int width = (int)strlen(format_count(json_integer(result, "samples", 0)).text);
    text_add(text, "\nconfusion: a row for each true class, and a column for each predicted one\n");
    JSON_EACH (row, json_member(result, "confusion")) {
        JSON_EACH (cell, row)
            text_printf(text, " %*d", width, json_as_int(cell));
        text_add_line(text, "  %s", name ? name->text : "");
        name = name ? name->next : NULL;
    }
}

static void write_score(const struct json *result, const struct json *member,
                        enum metric_format format, struct text *text)
{
    const struct json *low = json_item(json_member(result, "interval"), 0);
    text_printf(text, "%-17s%s\n", member->key, format_value(format, json_as_number(member)).text);
    if (low && string_equal(member->key, json_string(result, "metric", "")))
        text_printf(text, "%-17s%s to %s\n", "  95% interval",
                    format_value(format, low->number).text,
                    format_value(format, low->next->number).text);
}

static void write_words(const struct eval_report *report, const struct json *result,
                        struct text *text)
{
    static const struct {
        const char *key, *words;
    } counts[] = {{"gallery", "in the gallery"},
                  {"skipped", "more have no match, and are skipped"},
                  {"unlabelled", "more have no label"},
                  {"left_out", "more are of classes that the model does not know"},
                  {"unreadable", "more cannot be read"}};
    text_printf(text, "\nmodel            %s", json_string(result, "model", ""));
    if (json_member(result, "step"))
        text_printf(text, ": the %s weights of step %s", json_string(result, "variant", ""),
                    format_count(json_integer(result, "step", 0)).text);
    text_printf(text, ", in %s", json_string(result, "computed_in", ""));
    text_printf(text, "\ndata             %s: %s\n%-17s%s", json_string(result, "data", ""),
                json_string(result, "split", ""),
                json_member(result, "gallery") ? "queries" : "samples",
                format_count(json_integer(result, "samples", 0)).text);
    for (int i = 0; i < COUNT_OF(counts); i++)
        if (json_integer(result, counts[i].key, 0) > 0)
            text_printf(text, "; %s %s", format_count(json_integer(result, counts[i].key, 0)).text,
                        counts[i].words);
    text_add(text, "\n");
    if (json_integer(result, "samples", 0) == 0)
        return;
    for (const struct json *member = result->child; member; member = member->next)
        if (tabled(report, result, member))
            write_score(result, member, metric_of(member->key)->format, text);
    int classes = json_size(json_member(result, "classes"));
    if (*report->picks ? is_wanted(report, "per_class") : classes > 0 && classes <= MOST_CLASS_ROWS)
        write_classes(result, text);
    if (*report->picks && is_wanted(report, "confusion"))
        write_confusion(result, text);
}

static void log_final(const struct eval_report *report, const struct json *result,
                      const struct scores *scores, int batches)
{
    struct text line = {0};
    for (const char *const *name = line_metrics(report); *name; name++)
        if (metric_of(*name)->format != METRIC_TABLE)
            add_term(&line, *name, json_number(result, *name, (double)NAN), scores->samples);
    cli_print_line(log_stream(report->arguments), "final, batches 1-%d%s%s", batches,
                   line.length ? ": " : "", text_string(&line));
    text_free(&line);
}

enum status eval_report_result(struct eval_report *report, const struct eval_job *job,
                               const struct accumulator *accumulator, int batches,
                               struct error *err)
{
    struct scores scores = scores_of(accumulator);
    struct text text = {0};
    struct json *result = NULL;
    TRY(gather(report, job, accumulator, &scores, &result, err));
    if (logs(report->arguments) && scores.samples > 0)
        log_final(report, result, &scores, batches);
    if (report->arguments->given[OPTION_JSON])
        write_json(report, result, &text);
    else if (eval_is_of_many(report->arguments))
        write_row(report, result, &text);
    else
        write_words(report, result, &text);
    json_free(result);
    enum status status = cli_write(&text, err);
    text_free(&text);
    return status;
}
