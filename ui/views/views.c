#include "ui/views/views.h"

/* clang-format off */
const struct view_row views[] = {
    {&train_view,       '1', "Trai"},
    {&zoom_view,        '1'},
    {&eval_view,        '2', "Eval"},
    {&finder_view,      '3', "LR"},
    {&checkpoints_view, '4', "Chec"},
    {&model_view,       '5', "Mode"},
    {&runs_view,        '6', "Runs"},
    {&overlay_view,     '6'},
    {&log_view,         '7', "Log"},
    {&trials_view,      '1', "Trials", TABS_OF_STUDY},
    {&curves_view,      '2', "Curves", TABS_OF_STUDY},
    {&keys_view,        '3', "Keys",   TABS_OF_STUDY},
    {&runs_view,        '4', "Runs",   TABS_OF_STUDY},
    {&overlay_view,     '4', NULL,     TABS_OF_STUDY},
    {&finding_views[FINDING_LABEL],     '1', "Lab",  TABS_OF_AUDIT},
    {&finding_views[FINDING_DUPLICATE], '2', "Dup",  TABS_OF_AUDIT},
    {&finding_views[FINDING_LEAK],      '3', "Leak", TABS_OF_AUDIT},
    {&finding_views[FINDING_OUTLIER],   '4', "Out",  TABS_OF_AUDIT},
    {&finding_views[FINDING_QUALITY],   '5', "Qual", TABS_OF_AUDIT},
    {&guesses_view,     '1', "Guesses", TABS_OF_GUESSES},
    {&eval_view,        '1', "Eval", TABS_OF_EVALUATION},
    {NULL},
};
/* clang-format on */
