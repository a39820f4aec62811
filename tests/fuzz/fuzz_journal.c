/* A study's journal. Whatever it says, the study must be ranked, and a worker must find its way. */
#include "study/schedule.h"
#include "study/standings.h"
#include "tests/fuzz/fuzz.h"

static const char design[] =
    "{\"data\": {\"dataset\": \"shapes\"}, \"model\": {\"arch\": \"resnet20\"}, \"study\": "
    "{\"vary\": {\"optimizer.lr\": \"log:1e-4..1\", \"train.batch_size\": [32, 64]}, "
    "\"trials\": 12, \"prune\": \"asha\", \"seeds\": 2}}";

static void rank(const struct study *study)
{
    struct standings standings = {0};
    struct error err;
    assert_ok(standings_find(&standings, study, &err));
    assert_int_equal(standings.count, study->setting_count);
    assert_true(standings.best_trial >= UNSET && standings.best_trial < study->trial_count);
    for (int place = 0; place < standings.count; place++)
        standings_gap(&standings, place);
    standings_conclusion(&standings, study);
    standings_importance(study, 0);
    standings_importance(study, 1);
    standings_free(&standings);
}

static void choose(struct study *study)
{
    struct journal_lock lock;
    struct error err;
    int trial;
    assert_ok(journal_lock(&lock, study, &err));
    if (accepts(schedule_next(&lock, &trial, &err), ""))
        assert_true(trial == UNSET || study->trials[trial].state == STUDY_WAITING);
    journal_unlock(&lock);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct study study;
    struct error err;
    scratch_file("study.json", design, sizeof design - 1);
    struct path folder = path_folder(scratch_file("journal.jsonl", data, size).text);
    err = (struct error){0};
    enum status status = study_open(&study, folder.text, &err);
    if (status != ERR_VERSION && fuzz_accepts(status, &err, "journal.jsonl")) {
        assert_ok(study_look(&study, &err));
        rank(&study);
        choose(&study);
    }
    study_close(&study);
    return 0;
}
