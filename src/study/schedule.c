#include "study/schedule.h"

#include <stdlib.h>

#include "folder/folder.h"
#include "study/search.h"
#include "study/standings.h"

static bool has_new_settings(const struct study *study)
{
    return study->chosen < study->budget;
}

/* What was asked for by hand comes first. A trial that somebody is training by hand must wait. */
static int find_waiting(const struct study *study)
{
    for (int by_hand = true; by_hand >= false; by_hand--) {
        for (int i = 0; i < study->trial_count; i++) {
            const struct study_setting *setting = study_setting_of(study, i);
            if (study->trials[i].state == STUDY_WAITING &&
                (setting->is_queued || setting->is_promoted) == by_hand &&
                folder_find_use(study_trial_folder(study, i).text) != FOLDER_IN_USE)
                return i;
        }
    }
    return UNSET;
}

/* The settings that have come to one rung, or have fallen on the way to it. */
struct rung {
    int arrived, promoted;
    bool expects_more;
    struct standing leader; /* of those that rest there */
    int ahead;              /* of that one */
};

static bool counts_at(const struct study *study, int setting, int rung)
{
    const struct study_setting *own = &study->settings[setting];
    return !own->is_queued && !own->is_promoted && own->level >= rung;
}

static struct rung survey(const struct study *study, int number)
{
    struct rung rung = {.leader = {UNSET}};
    for (int i = 0; i < study->setting_count; i++) {
        struct standing own = standing_of(study, i, number + 1);
        bool has_arrived = own.is_out || own.passed > number;
        rung.expects_more |= !has_arrived && own.state <= STUDY_WAITING;
        if (!has_arrived || !counts_at(study, i, number))
            continue;
        rung.arrived++;
        rung.promoted += study->settings[i].level > number;
        if (own.state >= STUDY_PRUNED && study->settings[i].level == number &&
            standing_of(study, i, number + 2).passed == number + 1 &&
            (rung.leader.setting == UNSET || standing_compare(&own, &rung.leader) < 0))
            rung.leader = own;
    }
    for (int i = 0; i < study->setting_count && rung.leader.setting != UNSET; i++) {
        struct standing own = standing_of(study, i, number + 1);
        rung.ahead += counts_at(study, i, number) && standing_compare(&own, &rung.leader) < 0;
    }
    return rung;
}

static bool leader_goes_on(const struct study *study, struct rung rung)
{
    int places = rung.arrived / SCHEDULE_REDUCTION;
    if (has_new_settings(study))
        return rung.promoted < places &&
               rung.ahead < rung.arrived / (SCHEDULE_REDUCTION * SCHEDULE_REDUCTION);
    return (rung.promoted < places && rung.ahead < places) ||
           (rung.ahead == 0 && !rung.expects_more);
}

/* A lower rung is settled first, so that the next chooses among all that will come to it. */
static int find_promotion(const struct study *study)
{
    for (int number = 0; number < study->design.rung_count; number++) {
        struct rung rung = survey(study, number);
        if (rung.leader.setting != UNSET && leader_goes_on(study, rung))
            return rung.leader.setting;
    }
    return UNSET;
}

enum status schedule_next(struct journal_lock *lock, int *trial, struct error *err)
{
    const struct study *study = lock->study;
    while ((*trial = find_waiting(study)) == UNSET) {
        int setting = find_promotion(study);
        if (setting != UNSET)
            TRY(journal_promote(lock, setting, study->settings[setting].level + 1, false, err));
        else if (has_new_settings(study))
            TRY(search_add_setting(lock, err));
        else
            break;
    }
    return STATUS_OK;
}

bool schedule_expects_more(const struct study *study)
{
    for (int i = 0; i < study->trial_count; i++)
        if (study->trials[i].state == STUDY_WAITING ||
            (study->trials[i].state == STUDY_RUNNING &&
             study->trials[i].aim < study->design.rung_count))
            return true;
    return has_new_settings(study) || find_promotion(study) != UNSET;
}

bool schedule_is_over(const struct study *study)
{
    return study_count_trials(study, STUDY_RUNNING) == 0 && !schedule_expects_more(study);
}
