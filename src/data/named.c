#include "data/named.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/address.h"
#include "base/caches.h"
#include "base/durable.h"
#include "base/strings.h"
#include "fetch/download.h"
#include "fetch/unpack.h"

enum { MOST_FILES = 4, CLASSES = 10 };

/* A lone gzip file is verified by what is in it, since mirrors pack it anew. */
static const struct named {
    const char *first_labels; /* of its training split, which tell it from others in its format */
    const char *url;
    struct named_file {
        const char *name, *sha256;
    } files[MOST_FILES];
    const char *classes[CLASSES];
} sets[DATASET_COUNT] = {
    [DATASET_FASHION_MNIST] =
        {"9 0 0 3 0 2 ",
         "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
         {{"train-images-idx3-ubyte.gz",
           "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888"},
          {"train-labels-idx1-ubyte.gz",
           "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"},
          {"t10k-images-idx3-ubyte.gz",
           "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b"},
          {"t10k-labels-idx1-ubyte.gz",
           "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"}},
         {"T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker",
          "Bag", "Ankle boot"}},
    [DATASET_MNIST] = {"5 0 4 1 9 2 ",
                       "https://ossci-datasets.s3.amazonaws.com/mnist",
                       {{"train-images-idx3-ubyte.gz",
                         "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db"},
                        {"train-labels-idx1-ubyte.gz",
                         "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5"},
                        {"t10k-images-idx3-ubyte.gz",
                         "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7"},
                        {"t10k-labels-idx1-ubyte.gz",
                         "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2"}}},
    [DATASET_CIFAR10] = {"6 9 9 4 1 1 ",
                         "https://www.cs.toronto.edu/~kriz",
                         {{"cifar-10-binary.tar.gz",
                           "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"}}},
    [DATASET_CIFAR100] = {"19 ",
                          "https://www.cs.toronto.edu/~kriz",
                          {{"cifar-100-binary.tar.gz",
                            "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec"}}},
};

static const char *mirror(void)
{
    const char *url = getenv("STOKER_DATA_MIRROR");
    return url && *url ? url : NULL;
}

static bool find_installed(const char *name, struct path *folder)
{
    const char *chosen = getenv("XDG_DATA_DIRS");
    struct path places = path_format("%s:/usr/local/share:/usr/share", chosen ? chosen : "");
    for (char *rest = places.text; rest;) {
        const char *place = strsep(&rest, ":");
        *folder = path_format("%s/datasets/%s", place, name);
        if (*place && path_is_folder(folder->text))
            return true;
    }
    return false;
}

static enum status get_file(struct download download, const struct named_file *file,
                            const char *folder, struct error *err)
{
    struct path place = download_place(download.url);
    bool is_archive = string_ends_with(file->name, ".tar.gz");
    download.sha256 = is_archive ? file->sha256 : NULL;
    TRY(download_get(&download, err));
    enum status status =
        is_archive ? unpack_tar(place.text, folder, err)
                   : unpack_gzip(place.text, path_join(folder, path_stem(file->name).text).text,
                                 file->sha256, err);
    if (status == STATUS_OK || status == ERR_INPUT)
        unlink(place.text);
    return status;
}

static enum status get_files(enum named_dataset dataset, struct download download,
                             const char *folder, struct error *err)
{
    const struct named *set = &sets[dataset];
    struct path partial = path_format("%s.partial", folder);
    if (mirror() && !string_after(mirror(), "http://") && !string_after(mirror(), "https://"))
        return error_set(err, ERR_INPUT, "STOKER_DATA_MIRROR must begin with https:// or http://");
    struct path base =
        mirror() ? path_join(mirror(), dataset_names[dataset]) : path_format("%s", set->url);
    TRY(durable_make_folder(partial.text, err));
    for (const struct named_file *file = set->files; file < set->files + MOST_FILES && file->name;
         file++) {
        struct path url = path_join(base.text, file->name);
        download.url = url.text;
        if (get_file(download, file, partial.text, err) != STATUS_OK)
            return error_prefix(err, "%s", address_for_logs(url.text).text);
    }
    return durable_move(partial.text, folder, err);
}

/* Where files cannot be locked, each process goes ahead. */
static enum status get_in_turn(enum named_dataset dataset, struct download download,
                               const char *folder, struct error *err)
{
    struct path name = path_format("%s.lock", folder);
    TRY(durable_make_folder(path_folder(folder).text, err));
    int lock = open(name.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0)
        return error_system(err, ERR_IO, "%s", name.text);
    enum status status = STATUS_OK;
    for (; status == STATUS_OK && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         usleep(100000))
        status = progress_report(download.progress, "waiting for a download", 0, 1, err);
    if (status == STATUS_OK && !path_is_folder(folder))
        status = get_files(dataset, download, folder, err);
    close(lock);
    return status;
}

static struct path cached_folder(enum named_dataset dataset)
{
    return path_join(path_in_cache(CACHE_DATASETS).text, dataset_names[dataset]);
}

static bool find_here(enum named_dataset dataset, struct path *folder)
{
    *folder = cached_folder(dataset);
    return path_is_folder(folder->text) ||
           (!mirror() && find_installed(dataset_names[dataset], folder));
}

bool named_is_here(enum named_dataset dataset)
{
    return dataset == DATASET_SHAPES || find_here(dataset, &(struct path){""});
}

enum status named_get(enum named_dataset dataset, bool tries_once, const struct progress *progress,
                      struct path *folder, struct error *err)
{
    if (find_here(dataset, folder))
        return STATUS_OK;
    *folder = cached_folder(dataset);
    if (get_in_turn(dataset, (struct download){.tries_once = tries_once, progress}, folder->text,
                    err) == STATUS_OK)
        return STATUS_OK;
    return error_prefix(err, "%s is not on this machine (if it is, name its folder as the data)",
                        dataset_names[dataset]);
}

void named_name_classes(enum named_dataset dataset, struct source *source)
{
    for (size_t i = 0;
         source->pixels && sets[dataset].classes[0] && i < MIN(source->class_count, CLASSES); i++)
        source->classes[i] = sets[dataset].classes[i];
}

bool named_is_source(const struct data_spec *spec, const struct source *train)
{
    struct path labels = {""};
    for (size_t i = 0; i < MIN(train->sample_count, CLASSES); i++)
        labels = path_format("%s%d ", labels.text, train->samples[i].label);
    return train->pixels &&
           (spec->label || string_after(labels.text, sets[spec->dataset].first_labels));
}
