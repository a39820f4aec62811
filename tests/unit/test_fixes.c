#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "data/fixes.h"
#include "folder/fixes_copy.h"
#include "tasks/tasks.h"
#include "tests/support/support.h"

static struct path table_of(const char *text)
{
    return scratch_file("fixes.csv", text, strlen(text));
}

static void assert_file_is(const char *path, const char *wanted)
{
    struct text text = {0};
    struct error err;
    assert_ok(file_read(path, 1 << 20, &text, &err));
    assert_string_equal(text_string(&text), wanted);
    text_free(&text);
}

TEST(tables_are_read_as_people_write_them)
{
    static const char *const tables[] = {
        "file,action,label\ncat/1.jpg,relabel,dog\ncat/x2.jpg,drop,\n",
        "\xef\xbb\xbf\"file\",\"action\",label\r\ncat/1.jpg,relabel,dog\r\n\r\ncat/x2.jpg,drop\r\n",
        "Second look;;\nFile;Action;Label\ncat/1.jpg;Relabel;dog\ncat/x2.jpg;DROP;cat\n;;\n",
        "label, note, action, file\ndog, \"a, b\", relabel, ./cat//1.jpg\n, , drop, cat\\x2.jpg",
        "file\taction\tlabel\n.\\cat\\1.jpg\trelabel\tdog\n# later\ncat/3.jpg\ncat/x2.jpg\tdrop\n",
        "file,action,label\ncat/1.jpg,relabel,dog\ncat/x2.jpg,drop\n./cat/1.jpg,relabel,dog\n",
    };
    for (int i = 0; i < COUNT_OF(tables); i++) {
        struct fixes fixes;
        struct error err;
        assert_ok(fixes_read(table_of(tables[i]).text, &fixes, &err));
        assert_int_equal(fixes.count, 2);
        assert_string_equal(fixes_find(&fixes, "cat/1.jpg")->label, "dog");
        assert_int_equal(fixes_find(&fixes, "cat/x2.jpg")->action, FIX_DROP);
        assert_null(fixes_find(&fixes, "cat/x2.jpg")->label);
        fixes_free(&fixes);
    }
}

TEST(a_wrong_table_is_neither_read_nor_changed)
{
    static const char *const cases[][2] = {
        {"file,label\na.jpg,cat\n", "fixes.csv: line 1: it has no column named action"},
        {"a.jpg,drop,\n", "line 1: it has no column named file"},
        {"file,action,Action\n", "line 1: two columns are named action"},
        {"file,action\n\na.jpg,jump\n", "line 3: the action is \"jump\""},
        {"file,action,label\na.jpg,,cat\n", "line 2: the action is \"\""},
        {"file,action,label\na.jpg,relabel\n", "line 2: it has no label"},
        {"file,action,label\n,drop\n", "line 2: it names no file"},
        {"file,action,label\na.jpg,relabel,cat,dog\n", "line 2: it has more cells"},
        {"file,action\na.jpg,drop\n./a.jpg,keep\n", "line 3: it disagrees with line 2"},
        {"file,action,label\na,relabel,x\na,relabel,y\n", "line 3: it disagrees with line 2"},
        {"file,action\n\"a.jpg,drop\n", "line 2: a quote is never closed"},
        {"file,action\ncaf\xe9.jpg,drop\n", "line 2: it is not UTF-8"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct path path = table_of(cases[i][0]);
        struct fixes fixes;
        struct error err;
        assert_refused(fixes_read(path.text, &fixes, &err), cases[i][1]);
        fixes_free(&fixes);
        assert_refused(fixes_record(path.text, &(struct fix){"b", FIX_DROP}, 1, &err), cases[i][1]);
        assert_file_is(path.text, cases[i][0]);
    }
}

TEST(recording_keeps_what_the_user_wrote)
{
    static const struct fix fixes[] = {{"a", FIX_DROP},
                                       {"b", FIX_NONE},
                                       {"z", FIX_NONE},
                                       {"a", FIX_RELABEL, "x|y"},
                                       {"=c", FIX_KEEP}};
    static const char *const cases[][2] = {
        {"", "file,action,label\na,relabel,x|y\n'=c,keep,\n"},
        {"file,action,label\nb,drop,\nq , Drop\na,keep",
         "file,action,label\nq , Drop\na,relabel,x|y\n'=c,keep,\n"},
        {"\xef\xbb\xbfnote;label;action;file\r\n\"1;\r\n2\";;keep;a\r\n=A1;;drop;b\r\n",
         "\xef\xbb\xbfnote;label;action;file\r\n\"1;\r\n2\";x|y;relabel;a\r\n=A1;;;b\r\n;;keep;'="
         "c\r\n"},
        {"sep=|\n# mine\nfile|action\nq|drop|why",
         "sep=|\n# "
         "mine\n\"file\"|\"action\"|\"\"|label\nq|drop|why\na|relabel||\"x|y\"\n'=c|keep||\n"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct path path = table_of(cases[i][0]);
        struct error err;
        assert_ok(fixes_record(path.text, fixes, COUNT_OF(fixes), &err));
        assert_file_is(path.text, cases[i][1]);
    }
}

TEST(every_name_comes_back_as_it_was)
{
    static const char *const parts[] = {
        "=",   "-",   "+", "@",    "'",        "\"",   ",",
        ";",   "|",   " ", "\t",   "\n",       "\r",   "\\",
        "x5c", "x0a", "3", "\xff", "\xc2\xa0", "\x1a", "\xef\xbb\xbf",
        "é",   "a/b"};
    enum { COUNT = 3000 };
    static char names[COUNT][32];
    static struct fix fixes[COUNT];
    struct random random = test_random(1);
    for (int i = 0; i < COUNT; i++) {
        for (int n = random_below(&random, 5); n >= 0; n--)
            string_copy(strchr(names[i], '\0'), 4, parts[random_below(&random, COUNT_OF(parts))]);
        fixes[i] = (struct fix){names[i], FIX_RELABEL, names[i]};
    }
    struct path path = scratch_path("names.csv");
    struct fixes read;
    struct error err;
    assert_ok(fixes_record(path.text, fixes, COUNT, &err));
    assert_ok(fixes_record(path.text, fixes, COUNT / 2, &err));
    assert_ok(fixes_read(path.text, &read, &err));
    for (int i = 0; i < COUNT; i++) {
        assert_non_null(fixes_find(&read, names[i]));
        assert_string_equal(fixes_find(&read, names[i])->label, names[i]);
    }
    fixes_free(&read);
}

TEST(a_link_and_permissions_stay)
{
    struct path target = table_of(""), link = scratch_path("elsewhere/link.csv");
    struct stat facts;
    struct error err;
    assert_true(chmod(target.text, 0640) == 0 && symlink(target.text, link.text) == 0);
    assert_ok(fixes_record(link.text, &(struct fix){"a", FIX_DROP}, 1, &err));
    assert_file_is(target.text, "file,action,label\na,drop,\n");
    assert_true(lstat(link.text, &facts) == 0 && S_ISLNK(facts.st_mode));
    assert_true(stat(link.text, &facts) == 0 && (facts.st_mode & 0777) == 0640);
}

TEST(processes_that_record_at_once_lose_nothing)
{
    enum { PROCESSES = 4, EACH = 25 };
    struct path path = scratch_path("shared.csv");
    struct error err;
    for (int process = 0; process < PROCESSES; process++) {
        if (fork() != 0)
            continue;
        for (int i = 0; i < EACH; i++)
            fixes_record(path.text, &(struct fix){path_format("%d/%d", process, i).text, FIX_DROP},
                         1, &err);
        _exit(0);
    }
    while (wait(NULL) > 0) {
    }
    struct fixes fixes;
    assert_ok(fixes_read(path.text, &fixes, &err));
    assert_int_equal(fixes.count, PROCESSES * EACH);
    fixes_free(&fixes);
}

static struct path make_run(const char *name, const char *fixes)
{
    struct path json = path_format(
        "{\"data\": {\"dataset\": \"shapes\", \"fixes\": %s}, \"model\": {\"arch\": \"resnet20\"}}",
        fixes);
    scratch_file(path_join(name, "seen.txt").text, "", 0);
    return path_folder(
        scratch_file(path_join(name, "experiment.json").text, json.text, strlen(json.text)).text);
}

TEST(decisions_never_go_to_a_copy)
{
    struct path mine = scratch_path("mine/fixes.csv"), usual = path_resolve(NULL, "fixes.csv");
    const char *const cases[][3] = {
        {"first", "\"../mine/fixes.csv\"", mine.text},
        {"second", "\"../first/fixes.csv\"", mine.text},
        {"plain", "null", usual.text},
        {"abroad", "\"../nowhere/fixes.csv\"", usual.text},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(fixes_copy_find_original(make_run(cases[i][0], cases[i][1]).text).text,
                            cases[i][2]);
}

TEST(an_audit_needs_no_table_and_sees_what_is_kept)
{
    static const struct fix fixes[] = {{"train/0", FIX_DROP}, {"train/1", FIX_KEEP}};
    struct path path = scratch_path("audited.csv");
    for (size_t rows = 0; rows <= COUNT_OF(fixes); rows += COUNT_OF(fixes)) {
        struct experiment *experiment = must_parse("{\"data\": {\"dataset\": \"shapes\", \"size\": "
                                                   "8}, \"model\": {\"arch\": \"resnet20\"}}");
        struct dataset *dataset;
        struct error err;
        assert_ok(experiment_set(experiment, (struct setting){"data.fixes", path.text}, &err));
        assert_ok(tasks_open_data(
            (struct dataset_options){&experiment->data, experiment->pool, .is_audited = true},
            &dataset, &err));
        struct dataset_image first = dataset_image_at(dataset, 0);
        struct path name = dataset_image_name(dataset, first.split->source, first.sample);
        assert_int_equal(dataset->fixes.count, rows);
        assert_string_equal(name.text, rows ? "train/1" : "train/0");
        assert_true(!rows || fixes_find(&dataset->fixes, name.text)->action == FIX_KEEP);
        assert_ok(fixes_record(path.text, fixes, COUNT_OF(fixes), &err));
        dataset_free(dataset);
        experiment_free(experiment);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_are_read_as_people_write_them),
        cmocka_unit_test(a_wrong_table_is_neither_read_nor_changed),
        cmocka_unit_test(recording_keeps_what_the_user_wrote),
        cmocka_unit_test(every_name_comes_back_as_it_was),
        cmocka_unit_test(a_link_and_permissions_stay),
        cmocka_unit_test(processes_that_record_at_once_lose_nothing),
        cmocka_unit_test(decisions_never_go_to_a_copy),
        cmocka_unit_test(an_audit_needs_no_table_and_sees_what_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
