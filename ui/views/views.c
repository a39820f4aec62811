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
    {&trials_view,      '1', "Trials", .is_of_study = true},
    {&curves_view,      '2', "Curves", .is_of_study = true},
    {&keys_view,        '3', "Keys",   .is_of_study = true},
    {&runs_view,        '4', "Runs",   .is_of_study = true},
    {&overlay_view,     '4',           .is_of_study = true},
    {NULL},
};
/* clang-format on */
