/* Fails the Nth allocation, read, write, sync and rename of a save and of a load, for every N. A
 * failure must be reported as the system's, never as a damaged file, which resuming would pass
 * over. The sanitized builds check that none leaks. */
#include <glob.h>
#include <string.h>

#include "base/file.h"
#include "folder/checkpoint.h"
#include "inference/saved_model.h"
#include "tests/faults/saboteur.h"
#include "tests/support/support.h"

struct scene {
    struct experiment *experiment;
    struct workload workload;
    struct path file;
    struct text before, after; /* the file, before and after a save that nothing disturbs */
    struct hash_text hash;     /* of the weights that a load should give */
};

struct job {
    enum status (*work)(struct scene *scene, struct error *err);
    void (*judge)(struct scene *scene, bool succeeded);
    unsigned kinds; /* that it must meet */
};

enum {
    LOADING = 1 << SABOTAGE_ALLOCATE | 1 << SABOTAGE_READ,
    SAVING =
        1 << SABOTAGE_ALLOCATE | 1 << SABOTAGE_WRITE | 1 << SABOTAGE_SYNC | 1 << SABOTAGE_RENAME,
};

static void sweep(struct scene *scene, struct job job)
{
    unsigned met = 0;
    for (enum sabotage kind = 0; kind < SABOTAGE_COUNT; kind++) {
        for (int nth = 1, struck = true; struck; nth++) {
            struct error err;
            saboteur_arm(kind, nth);
            enum status status = job.work(scene, &err);
            struck = saboteur_disarm();
            enum status wanted = kind == SABOTAGE_ALLOCATE ? ERR_MEMORY : ERR_IO;
            if (status != (struck ? wanted : STATUS_OK))
                fail_with("%s %d: %s", sabotage_names[kind], nth,
                          status ? err.message : "it went unnoticed");
            job.judge(scene, status == STATUS_OK);
            met |= (unsigned)struck << kind;
            if (!struck && nth > 1)
                print_message("%s: %d calls\n", sabotage_names[kind], nth - 1);
        }
    }
    assert_int_equal(met, job.kinds);
}

static void open_scene(struct scene *scene, const char *weights)
{
    struct error err;
    struct text json = {0}, report = {0};
    struct json *facts;
    assert_ok(
        json_read_file(fixture_path("saved/facts.json").text, 100000, JSON_STRICT, &facts, &err));
    json_put_tree(&(struct json_writer){&json}, NULL, json_member(facts, "experiment"));
    *scene = (struct scene){must_parse(json.data), .file = scratch_path("swept/file.safetensors")};
    assert_ok(experiment_set(scene->experiment, (struct setting){"runtime.device", "ref"}, &err));
    assert_ok(experiment_set(scene->experiment,
                             (struct setting){"model.weights", fixture_path(weights).text}, &err));
    assert_ok(workload_open(&scene->workload, scene->experiment, NULL, &err));
    assert_ok(workload_initialise(&scene->workload, &report, &err));
    json_free(facts);
    text_free(&json);
    text_free(&report);
}

static void close_scene(struct scene *scene)
{
    workload_close(&scene->workload);
    experiment_free(scene->experiment);
    text_free(&scene->before);
    text_free(&scene->after);
}

static void take_step(struct scene *scene)
{
    struct error err;
    assert_ok(trainer_step(scene->workload.trainer, (struct step_options){scene->experiment},
                           &(struct step_result){0}, &err));
}

static struct hash_text hash_of(const struct scene *scene)
{
    struct snapshot snapshot = {0};
    struct error err;
    assert_ok(trainer_capture(scene->workload.trainer, &snapshot, &err));
    struct hash_text hash = snapshot_weights_hash(&snapshot);
    snapshot_free(&snapshot);
    return hash;
}

static enum status save_at(struct scene *scene, const char *path, struct error *err)
{
    struct snapshot snapshot = {0};
    enum status status = trainer_capture(scene->workload.trainer, &snapshot, err);
    struct checkpoint_contents contents = {&snapshot, scene->experiment, scene->workload.dataset,
                                           &scene->workload.environment, ""};
    if (status == STATUS_OK)
        status = checkpoint_write(path, &contents, err);
    snapshot_free(&snapshot);
    return status;
}

static enum status save(struct scene *scene, struct error *err)
{
    return save_at(scene, scene->file.text, err);
}

static enum status export(struct scene *scene, struct error *err) {
    struct saved_model saved;
    struct path source = path_join(path_folder(scene->file.text).text, "../source.safetensors");
    enum status status = saved_model_open(&saved, (struct saved_model_request){source.text}, err);
    if (status == STATUS_OK) status = saved_model_write(&saved, scene->file.text, err);
    saved_model_close(&saved);
    return status;
}

static bool is_same(const struct text *a, const struct text *b)
{
    return a->length == b->length && memcmp(text_string(a), text_string(b), a->length) == 0;
}

/* The folder holds the old file or the new, whole, and nothing else. The old is then put back. */
static void judge_file(struct scene *scene, bool succeeded)
{
    struct text now = {0};
    struct error err;
    glob_t litter;
    assert_ok(file_read(scene->file.text, 1000000, &now, &err));
    assert_true(is_same(&now, &scene->after) || (!succeeded && is_same(&now, &scene->before)));
    assert_int_equal(
        glob(path_join(path_folder(scene->file.text).text, ".stoker*").text, 0, NULL, &litter),
        GLOB_NOMATCH);
    globfree(&litter);
    scratch_file(path_join("swept", path_name(scene->file.text)).text, scene->before.data,
                 scene->before.length);
    text_free(&now);
}

static void sweep_writing(struct job job)
{
    struct scene scene;
    struct error err;
    open_scene(&scene, "saved/plain.safetensors");
    struct text *states[] = {&scene.before, &scene.after};
    for (int i = 0; i < COUNT_OF(states); i++) {
        take_step(&scene);
        assert_ok(save_at(&scene, scratch_path("source.safetensors").text, &err));
        assert_ok(job.work(&scene, &err));
        assert_ok(file_read(scene.file.text, 1000000, states[i], &err));
    }
    assert_false(is_same(&scene.before, &scene.after));
    judge_file(&scene, true);
    sweep(&scene, job);
    close_scene(&scene);
}

TEST(saving_a_checkpoint)
{
    sweep_writing((struct job){save, judge_file, SAVING});
}

TEST(exporting)
{
    sweep_writing((struct job){export, judge_file, SAVING | LOADING});
}

static enum status record(struct scene *scene, struct error *err)
{
    static const struct fix fixes[] = {{"a.png", FIX_RELABEL, "cat"}, {"c.png", FIX_DROP}};
    return fixes_record(scene->file.text, fixes, COUNT_OF(fixes), err);
}

TEST(recording_fixes)
{
    struct scene scene = {.file = scratch_path("swept/fixes.csv")};
    text_add(&scene.before, "file,action,label\na.png,keep,\nb.png,drop,\n");
    text_add(&scene.after, "file,action,label\na.png,relabel,cat\nb.png,drop,\nc.png,drop,\n");
    scratch_file("swept/fixes.csv", scene.before.data, scene.before.length);
    sweep(&scene, (struct job){record, judge_file, SAVING});
    text_free(&scene.before);
    text_free(&scene.after);
}

static enum status restore(struct scene *scene, struct error *err)
{
    struct checkpoint checkpoint;
    enum status status = checkpoint_read(scene->file.text, &checkpoint, err);
    if (status == STATUS_OK)
        status = checkpoint_check_experiment(&checkpoint, scene->experiment, err);
    if (status == STATUS_OK)
        status = trainer_restore(scene->workload.trainer, &checkpoint.snapshot, err);
    checkpoint_free(&checkpoint);
    return status;
}

static enum status start(struct scene *scene, struct error *err)
{
    struct text report = {0};
    enum status status = workload_initialise(&scene->workload, &report, err);
    text_free(&report);
    return status;
}

/* The step takes the weights away from what the next load should give. */
static void judge_weights(struct scene *scene, bool succeeded)
{
    if (!succeeded)
        return;
    assert_string_equal(hash_of(scene).text, scene->hash.text);
    take_step(scene);
}

TEST(loading_a_checkpoint)
{
    struct scene scene;
    struct error err;
    open_scene(&scene, "saved/plain.safetensors");
    take_step(&scene);
    assert_ok(save(&scene, &err));
    scene.hash = hash_of(&scene);
    take_step(&scene);
    sweep(&scene, (struct job){restore, judge_weights, LOADING});
    close_scene(&scene);
}

TEST(loading_each_format)
{
    static const char *const files[] = {"saved/plain.safetensors", "saved/nested.pth",
                                        "saved/old-nested.pth"};
    for (int i = 0; i < COUNT_OF(files); i++) {
        struct scene scene;
        open_scene(&scene, files[i]);
        scene.hash = hash_of(&scene);
        take_step(&scene);
        sweep(&scene, (struct job){start, judge_weights, LOADING});
        close_scene(&scene);
    }
}

/* libpng's allocations too, of which the one for eXIf only draws a warning from it. */
TEST(a_png_is_neither_corrupt_nor_unturned_for_lack_of_memory)
{
    struct path path = fixture_path("images/0-turned.png");
    int nth = 0;
    for (bool struck = true; struck;) {
        struct image_tools tools = {0};
        saboteur_arm(SABOTAGE_ALLOCATE, ++nth);
        enum status status = image_read(path.text, NULL, true, &tools, &(struct error){0});
        struck = saboteur_disarm();
        assert_int_equal(status, struck ? ERR_MEMORY : STATUS_OK);
        image_tools_free(&tools);
    }
    assert_true(nth > 8); /* Stoker's own are three */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saving_a_checkpoint),
        cmocka_unit_test(exporting),
        cmocka_unit_test(recording_fixes),
        cmocka_unit_test(loading_a_checkpoint),
        cmocka_unit_test(loading_each_format),
        cmocka_unit_test(a_png_is_neither_corrupt_nor_unturned_for_lack_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
