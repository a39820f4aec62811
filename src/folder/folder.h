/* A run folder, and the lock that makes this process its only writer. The lock is the kernel's, so
 * it dies with its owner. Nothing in the folder depends on where the folder is, and its writer
 * follows it if it is moved. */
#pragma once

#include "base/json.h"
#include "base/path.h"
#include "data/exposure.h"
#include "data/inventory.h"
#include "experiment/experiment.h"

#define FOLDER_EXPERIMENT "experiment.json"
#define FOLDER_SUMMARY "summary.json"
#define FOLDER_METRICS "metrics.jsonl"
#define FOLDER_SPLIT "split.csv"
#define FOLDER_SEEN "seen.txt"
#define FOLDER_INVENTORY "inventory.bin"
#define FOLDER_FIXES "fixes.csv"
#define FOLDER_ENGINES "engines.json"
#define FOLDER_LOG "log.txt"
#define FOLDER_CHECKPOINTS "checkpoints"
#define FOLDER_ASIDE "set-aside"
#define FOLDER_LOCK ".lock"
#define FOLDER_VIEWS "views"
#define FOLDER_VIEW_BEST FOLDER_VIEWS "/best.cases" /* these three as in review/casebook.h */
#define FOLDER_VIEW_TEST FOLDER_VIEWS "/test.cases"
#define FOLDER_VIEW_LATEST FOLDER_VIEWS "/latest.cases"
#define FOLDER_VIEW_OF_1_0 FOLDER_VIEWS "/eval.json" /* the latest, as release 1.0.0 kept it */
#define FOLDER_VIEW_MODEL FOLDER_VIEWS "/model.json"

/* A study's folder has these, beside its trials: see study/study.h. */
#define FOLDER_STUDY "study.json"
#define FOLDER_STUDY_JOURNAL "journal.jsonl"
#define FOLDER_STUDY_BEST "best"

/* A zeroed one is closed. */
struct folder {
    bool is_open;
    int lock, descriptor;
    struct path path; /* where it was last seen; write only by way of folder_locate() */
    bool is_gone;
};

bool folder_is_run(const char *path);
bool folder_is_study(const char *path);

/* Whether it is a run for sure, and not a working folder that has an experiment.json. */
bool folder_has_begun(const char *path);

/* Fails if `path` is not a run, with the reason. */
enum status folder_expect_run(const char *path, struct error *err);

/* Fails if a new run at `path` would overwrite one. */
enum status folder_expect_free(const char *path, struct error *err);

/* Makes `parent`/`prefix`N, with N above any that is there. */
enum status folder_make_numbered(const char *parent, const char *prefix, struct path *made,
                                 struct error *err);

/* Makes and locks a folder for a new run: `path`, or if that is NULL the next runs/NAME-N. */
enum status folder_create(struct folder *folder, const char *path, const char *name,
                          struct error *err);
enum status folder_open(struct folder *folder, const char *path, struct error *err);
void folder_close(struct folder *folder);

/* Where an open folder is now. Its old name may be another run's, so one that is gone gets a path
 * under which nothing can be found or made. */
const char *folder_locate(struct folder *folder);
struct path folder_file(struct folder *folder, const char *name);

/* Makes a new, empty folder under set-aside/, for what a rewind or damage displaces. */
enum status folder_make_aside(struct folder *folder, struct path *aside, struct error *err);

/* The `number`th of those, from 1. */
struct path folder_aside(struct folder *folder, int number);

/* Durably, as `folder`/experiment.json. */
enum status folder_write_experiment(const char *folder, const struct experiment *experiment,
                                    struct error *err);

enum folder_use {
    FOLDER_IN_USE,
    FOLDER_FREE,
    FOLDER_ELSEWHERE /* it was last locked on another machine, whose lock may not show here */
};

enum folder_use folder_find_use(const char *folder);

/* The line in which the last process to take the lock named itself and its machine. */
bool folder_read_owner(const char *folder, struct text *owner);

/* Whether the last process to take the lock was of this machine and this user. */
bool folder_is_held_here(const char *folder);

/* These need no lock. The caller frees *out. */
enum status folder_read_experiment(const char *folder, struct experiment **out, struct error *err);
enum status folder_read_summary(const char *folder, struct json **out, struct error *err);

/* Leaves `rows` as it was if the folder has no split.csv. */
enum status folder_read_split(const char *folder, struct text *rows, struct error *err);
enum status folder_write_split(const char *folder, const struct dataset *dataset,
                               struct error *err);

/* It is empty if the folder has none. */
enum status folder_read_inventory(const char *folder, struct inventory *inventory,
                                  struct error *err);
enum status folder_write_inventory(const char *folder, const struct inventory *inventory,
                                   struct error *err);

/* Adds to the exposure, unless the folder has no seen.txt. */
enum status folder_read_exposure(const char *folder, struct exposure *exposure, struct error *err);
enum status folder_write_exposure(const char *folder, const struct exposure *exposure,
                                  struct error *err);
