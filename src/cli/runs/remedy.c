#include "cli/runs/remedy.h"

#include "cli/runs/tabular.h"

/* What is known of the runs that have a score, short of opening their data. */
struct survey {
    struct text operands;   /* as a shell takes them */
    struct path found_data; /* the last that is still where its run says */
    bool has_lost_data;
    struct pictures held; /* out by each of them that records a hold-out */
    int holders;
};

static void survey_data(const char *run, struct survey *survey)
{
    struct experiment *experiment;
    if (folder_read_experiment(run, &experiment, &(struct error){0}) != STATUS_OK)
        return;
    const char *path = experiment->data.path;
    if (path && path_exists(path))
        survey->found_data = path_from_here(path);
    else if (path)
        survey->has_lost_data = true;
    experiment_free(experiment);
}

static void survey_hold_out(const char *run, struct survey *survey)
{
    struct exposure exposure = {0};
    struct pictures *held = &survey->held;
    if (folder_read_exposure(run, &exposure, &(struct error){0}) == STATUS_OK &&
        exposure.held.count > 0) {
        if (survey->holders++ == 0)
            pictures_join(held, &exposure.held, &(struct error){0});
        size_t kept = 0;
        for (size_t i = 0; i < held->count; i++)
            if (pictures_have(&exposure.held, held->hashes[i]))
                held->hashes[kept++] = held->hashes[i];
        held->count = kept;
    }
    exposure_free(&exposure);
}

static struct survey survey_runs(const struct overviews *runs, enum split_kind split)
{
    struct survey survey = {0};
    for (const struct overview *run = runs->items; run < runs->items + runs->count; run++) {
        const char *folder = run->run.folder.text;
        if (!isfinite(run->scores[split].value))
            continue;
        text_printf(&survey.operands, " %s%s", *folder == '-' ? "./" : "",
                    path_for_shell(folder).text);
        survey_data(folder, &survey);
        if (split == SPLIT_VAL)
            survey_hold_out(folder, &survey);
    }
    return survey;
}

static void write_remedy(const struct cohorts *cohorts, const struct survey *survey,
                         struct text *text)
{
    const struct footing *first = cohorts->footings.items;
    bool is_divisible = media[first->medium].has_pixels && first->gallery == 0, differ = false;
    for (const struct footing *other = first + 1; other < first + cohorts->footings.count;
         other++) {
        if (!string_equal(footing_noun(first), footing_noun(other)))
            return;
        differ |= footing_match(first, other) == FOOTING_OTHER;
    }
    struct text command = {0};
    if (differ && (!is_divisible || (survey->holders > 0 && survey->held.count == 0))) {
        tabular_add_prose(
            text, 0,
            is_divisible ? "They share no validation or test image. To compare them, evaluate on "
                           "images that none of them was trained on:"
                         : "To compare them, evaluate on data that none of them was trained on:");
        text_printf(&command, "stoker eval%s --data PATH", text_string(&survey->operands));
    } else {
        tabular_add_prose(text, 0,
                          cohorts->footings.count == 1 ? "To compare them sample by sample, run:"
                          : is_divisible
                              ? "To evaluate them on the unseen images that they share, run:"
                              : "To evaluate them in the same way, run:");
        text_printf(&command, "stoker compare%s --rescore%s", text_string(&survey->operands),
                    first->split == SPLIT_TEST ? " --split test" : "");
        if (survey->has_lost_data && *survey->found_data.text)
            text_printf(&command, " --data %s", path_for_shell(survey->found_data.text).text);
    }
    text_add(text, "  ");
    text_add_printable(text, text_string(&command));
    text_add(text, "\n");
    text_free(&command);
}

void remedy_write(const struct overviews *runs, const struct cohorts *cohorts, struct text *text)
{
    size_t count = cohorts->footings.count;
    if (count == 0 || (count == 1 && !cohort_is_unsettled(cohorts->items)))
        return;
    struct survey survey = survey_runs(runs, cohorts->footings.items->split);
    write_remedy(cohorts, &survey, text);
    text->failed |= survey.operands.failed;
    text_free(&survey.operands);
    exposure_free(&(struct exposure){.held = survey.held});
}
