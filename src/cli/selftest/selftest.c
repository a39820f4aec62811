#include "cli/selftest/selftest.h"

#include <string.h>

#include "base/durable.h"
#include "base/file.h"
#include "base/format.h"
#include "base/strings.h"
#include "base/system.h"
#include "comm/comm.h"
#include "proof/sums.h"
#include "workload/device.h"
#include "workload/gpu.h"
#include "workload/gpu_libraries.h"

#define USUAL_REPORT "stoker-selftest.txt"
#define HEADING "Self-test of stoker "

static bool wants(const struct selftest *selftest, const char *part)
{
    const char *only = selftest->arguments->given[OPTION_ONLY];
    return !only || string_equal(only, part);
}

struct sums {
    enum selftest_result result;
    struct error detail;
};

/* A GPU that is alone is a group of one, which still shows that NCCL loads and can be captured. */
static struct sums try_sums(struct backend *backend)
{
    const struct ranks ranks = comm_ranks();
    struct sums sums = {SELFTEST_SKIPPED, {.message = "there is one process"}};
    double rate;
    if (ranks.count == 1 && !backend->is_gpu)
        return sums;
    backend->peers =
        (struct backend_peers){ranks.rank, ranks.count, comm_sum, comm_broadcast, comm_agree};
    enum status status = backend->api->join ? backend->api->join(backend, &sums.detail) : STATUS_OK;
    if (status == ERR_INPUT && ranks.count == 1) /* there is no NCCL, and no need of it */
        return sums;
    if (status != STATUS_OK || sums_check(backend, &rate, &sums.detail) != STATUS_OK)
        return (struct sums){SELFTEST_FAILED, sums.detail};
    sums.result = SELFTEST_PASSED;
    if (ranks.count > 1)
        error_format(&sums.detail, STATUS_OK, "%s of gradients a second", format_bytes(rate).text);
    else
        error_format(&sums.detail, STATUS_OK,
                     "to try the links between GPUs, run `mpirun -n N stoker selftest`");
    return sums;
}

static void tell_machine(struct selftest *selftest)
{
    const struct backend *facts = &selftest->facts;
    struct text files = {0};
    char name[192];
    system_build_name(name, sizeof name);
    selftest_say(selftest, HEADING "%s", name);
    system_processor_name(name, sizeof name);
    selftest_say(selftest, "  host       %s, %s, %s", name,
                 format_plural(facts->threads, "thread").text,
                 format_bytes((double)system_usable_bytes()).text);
    if (facts->is_gpu)
        selftest_say(selftest, "  GPU        %s, one of %d, with %s to spare; driver %s",
                     facts->processor, gpu_count(),
                     format_bytes((double)facts->available_bytes).text, facts->driver);
    selftest_say(selftest, "  libraries  %s%s%s", facts->libraries, *comm_library() ? ", " : "",
                 comm_library());
    gpu_libraries_describe(&files);
    for (char *rest = files.data; rest && *rest;)
        selftest_say(selftest, "             %s", strsep(&rest, "\n"));
    text_free(&files);
}

static enum status open_device(const struct selftest *selftest, struct backend **backend,
                               struct error *err)
{
    static const char *const parts[] = {"ops", "sums", "speed", NULL};
    const struct arguments *arguments = selftest->arguments;
    const char *only = arguments->given[OPTION_ONLY];
    struct experiment *experiment = NULL;
    if (only && string_index(parts, only) < 0)
        return error_set(err, ERR_INPUT, "--only: \"%s\" is not ops, sums or speed", only);
    if (arguments->operand && !wants(selftest, "speed"))
        return error_set(err, ERR_INPUT,
                         "an experiment is only for timing, which --only %s leaves out", only);
    TRY(file_check_replaceable(selftest->path,
                               file_has_at(selftest->path, 0, HEADING, strlen(HEADING)), err));
    enum status status = arguments_load_experiment(
        arguments, arguments->operand ? arguments->operand : "resnet20", &experiment, err);
    if (status == STATUS_OK && string_equal(experiment->runtime.device, "ref"))
        status = error_set(err, ERR_INPUT, "ref is what the other devices are tested against");
    if (status == STATUS_OK)
        status = device_open(&experiment->runtime, experiment->pool, NULL, backend, err);
    experiment_free(experiment);
    return status;
}

static int conclude(struct selftest *selftest)
{
    const int *counts = selftest->counts;
    struct error err;
    selftest_say(selftest, "%d passed, %d failed, %d skipped.", counts[SELFTEST_PASSED],
                 counts[SELFTEST_FAILED], counts[SELFTEST_SKIPPED]);
    enum status status = durable_save(selftest->path, &selftest->report, &err);
    text_free(&selftest->report);
    if (status != STATUS_OK)
        return cli_fail(&err);
    cli_print_line(stdout, "This report is in %s. Send it in with any fault that you report.",
                   selftest->path);
    return counts[SELFTEST_FAILED] > 0 ? EXIT_FAILED : EXIT_DONE;
}

/* The sums come first, so that the other ranks can then leave. */
static int run(const struct arguments *arguments)
{
    const char *path = arguments->given[OPTION_OUTPUT];
    struct selftest selftest = {arguments, .path = path ? path : USUAL_REPORT};
    struct backend *backend = NULL;
    struct error err;
    enum status status = open_device(&selftest, &backend, &err);
    if (status == STATUS_OK && comm_leads()) /* a place that cannot be written is found out now */
        status = durable_save(selftest.path,
                              &(struct text){.data = (char[]){HEADING}, strlen(HEADING)}, &err);
    if (comm_agree(status, &err) != STATUS_OK || !backend) {
        backend_close(backend);
        return comm_leads() ? cli_fail(&err) : EXIT_DONE;
    }
    const struct sums sums = wants(&selftest, "sums") ? try_sums(backend) : (struct sums){0};
    selftest.facts = *backend;
    backend_close(backend);
    if (!comm_leads())
        return EXIT_DONE;

    tell_machine(&selftest);
    if (wants(&selftest, "sums")) {
        selftest_say(&selftest, "Sums among the ranks:");
        selftest_tell(&selftest,
                      path_format("%s, %s", selftest.facts.is_gpu ? "NCCL" : "MPI",
                                  format_plural(comm_ranks().count, "rank").text)
                          .text,
                      sums.result, sums.detail.message);
    }
    if (wants(&selftest, "ops"))
        selftest_conformance(&selftest);
    if (wants(&selftest, "speed"))
        selftest_speed(&selftest);
    return conclude(&selftest);
}

const struct subcommand subcommand_selftest = {
    .name = "selftest",
    .operand = "[EXP]",
    .summary = "Test this machine's GPU or CPU, time it, and write a report",
    .details = "It [checks every operation](gpu.md#testing-a-machine) against a reference "
               "implementation, tests NCCL, and times six models, or EXP if you give one. The "
               "report goes to `" USUAL_REPORT "`. The exit status is 1 if anything fails.",
    .options = OPTION_BIT(SET) | OPTION_BIT(DEVICE) | OPTION_BIT(ONLY) | OPTION_BIT(OUTPUT),
    .run = run,
    .ranks = RANKS_TOGETHER,
};
