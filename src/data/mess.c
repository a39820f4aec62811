#include "data/mess.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "data/formats/spelling.h"
#include "experiment/experiment.h"

enum { MOST_IN_STRAY = 2, FEWEST_USUAL = 10, SMALL_BELOW = 5 /* times the usual class */ };

struct image_fact {
    const struct source *source;
    const struct sample *sample;
    uint64_t picture; /* 0 if it is not known */
    int class;        /* its only one, or UNSET */
    const char *fault;
};

struct class_fact {
    const char *folded;
    int trained, images; /* that can be read */
    int kept;            /* that are left in the end */
    int heir;
    const char *fault; /* of an heir, for which all that it takes in goes */
};

struct search {
    const struct dataset *dataset;
    const struct data_spec *spec;
    struct mess *mess;
    struct image_fact *images;
    struct class_fact *classes;
    size_t image_count;
    struct dictionary folds, offered;
    struct pool pool;
};

static void take_facts(struct search *work, const struct source *source)
{
    const struct dataset *dataset = work->dataset;
    const struct image_digest *digests = dataset->censuses[source - dataset->sources].digests;
    const int *map = dataset->class_maps[source - dataset->sources];
    for (size_t i = 0; i < source->sample_count; i++) {
        const struct sample *sample = &source->samples[i];
        struct image_fact *fact = &work->images[work->image_count++];
        enum status status = digests && digest_is_taken(&digests[i]) ? digests[i].status : ERR_IO;
        *fact = (struct image_fact){source, sample, status == STATUS_OK ? digests[i].picture : 0,
                                    UNSET};
        if (status == ERR_CORRUPT || status == ERR_INPUT) /* and not the disk's fault */
            fact->fault = "it cannot be read";
        for (int n = 0, label;
             !dataset->labeling->is_open_set && (label = sample_label(sample, n)) != UNSET; n++) {
            struct class_fact *class = &work->classes[map[label]];
            class->images += !fact->fault;
            class->kept += !fact->fault;
            class->trained += !fact->fault && source == &dataset->sources[SPLIT_TRAIN];
            fact->class = dataset->labeling->is_exclusive ? map[label] : UNSET;
        }
    }
}

static int heir_of(const struct search *work, int class)
{
    while (work->classes[class].heir != class)
        class = work->classes[class].heir;
    return class;
}

/* The spelling that has more training images stays. */
static void join(struct search *work, int a, int b)
{
    struct class_fact *classes = work->classes;
    a = heir_of(work, a);
    b = heir_of(work, b);
    if (classes[a].trained > classes[b].trained)
        classes[b].heir = a;
    else
        classes[a].heir = b;
}

/* The first class of which this folded name is the plural, or UNSET. */
static int find_singular(const struct search *work, const char *plural)
{
    static const char *const endings[][2] = {{"s", ""}, {"es", ""}, {"ies", "y"}};
    for (int i = 0; i < COUNT_OF(endings); i++) {
        if (!string_ends_with(plural, endings[i][0]))
            continue;
        int stem = (int)(strlen(plural) - strlen(endings[i][0]));
        struct path singular = path_format("%.*s%s", stem, plural, endings[i][1]);
        int found = dictionary_find(&work->folds, singular.text);
        if (found >= 0 && spelling_is_plural(plural, singular.text))
            return found;
    }
    return UNSET;
}

/* With data.spellings `keep`, the user has said that alike spellings are different classes. */
static enum status find_alike(struct search *work, struct error *err)
{
    const struct dataset *dataset = work->dataset;
    for (int c = 0; c < dataset->class_count; c++) {
        const char *folded = work->classes[c].folded =
            pool_string(&work->pool, spelling_fold(dataset->classes[c]).text);
        if (!folded)
            return error_memory(err);
        int first = dictionary_find(&work->folds, folded);
        if (first < 0)
            TRY(dictionary_add(&work->folds, folded, c, err));
        else if (work->spec->spellings != MERGE_NEVER)
            join(work, c, first);
    }
    for (int c = 0, singular; c < dataset->class_count; c++)
        if ((singular = find_singular(work, work->classes[c].folded)) != UNSET)
            join(work, c, singular);
    for (int c = 0; c < dataset->class_count; c++) {
        int heir = work->classes[c].heir = heir_of(work, c);
        work->classes[heir].images += heir == c ? 0 : work->classes[c].images;
    }
    return STATUS_OK;
}

/* Names such as "trash" and "misc" may be real classes, so those must be small too. */
static bool is_junk(const char *folded, bool is_small)
{
    static const char *const sure[] = {"tmp",    "temp",   "thumbs",     "thumbnails", "unsorted",
                                       "tosort", "backup", "duplicates", "todelete",   NULL};
    static const char *const likely[] = {"misc", "junk", "trash", "old", "stuff", NULL};
    return string_index(sure, folded) >= 0 || string_after(folded, "newfolder") ||
           string_after(folded, "untitledfolder") ||
           (is_small && string_index(likely, folded) >= 0);
}

static int by_value(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Where the usual class is small too, one or two images are no slip. Two classes must be left. */
static enum status find_strays(struct search *work, struct error *err)
{
    int count = work->dataset->class_count, left = 0;
    int *sizes = pool_alloc(&work->pool, (size_t)count + 1, sizeof *sizes);
    if (!sizes)
        return error_memory(err);
    for (int c = 0; c < count; c++)
        if (work->classes[c].heir == c)
            sizes[left++] = work->classes[c].images;
    qsort(sizes, (size_t)left, sizeof *sizes, by_value);
    int usual = sizes[left / 2];
    for (int c = 0; c < count && left > 2; c++) {
        struct class_fact *class = &work->classes[c];
        if (class->heir != c)
            continue;
        if (class->images > 0 && class->images <= MOST_IN_STRAY && usual >= FEWEST_USUAL)
            class->fault = class->images == 1 ? "its class has only one image"
                                              : "its class has only two images";
        else if (is_junk(class->folded, SMALL_BELOW * class->images < usual))
            class->fault = "its name is not that of a class";
        left -= class->fault != NULL;
    }
    return STATUS_OK;
}

static const char *class_fault(const struct search *work, const struct image_fact *fact)
{
    return fact->class == UNSET ? NULL : work->classes[work->classes[fact->class].heir].fault;
}

static int by_picture(const void *a, const void *b)
{
    return hash_compare(&(*(struct image_fact *const *)a)->picture,
                        &(*(struct image_fact *const *)b)->picture);
}

/* Nothing here says which label is right, so every copy goes. The rows of a table that name one
 * image are opinions, which the user has chosen to keep. */
static enum status find_conflicts(struct search *work, struct error *err)
{
    struct image_fact **sorted = pool_alloc(&work->pool, work->image_count, sizeof(void *));
    size_t count = 0;
    if (!sorted)
        return error_memory(err);
    for (struct image_fact *fact = work->images; fact < work->images + work->image_count; fact++)
        if (fact->picture && fact->class != UNSET && !class_fault(work, fact) &&
            !fact->source->has_repeats)
            sorted[count++] = fact;
    qsort(sorted, count, sizeof(void *), by_picture);
    for (size_t first = 0, end; first < count; first = end) {
        bool differ = false;
        for (end = first; end < count && sorted[end]->picture == sorted[first]->picture; end++)
            differ |= heir_of(work, sorted[end]->class) != heir_of(work, sorted[first]->class);
        for (size_t i = first; differ && i < end; i++) {
            sorted[i]->fault = "a copy has another label";
            work->classes[sorted[i]->class].kept--;
        }
    }
    return STATUS_OK;
}

static enum status offer(struct search *work, struct remedy remedy, struct error *err)
{
    struct mess *mess = work->mess;
    struct text name = {0};
    text_add_printable(&name, remedy.name);
    remedy.name = name.failed ? NULL : pool_string(&mess->pool, text_string(&name));
    text_free(&name);
    if (!remedy.name || (remedy.heir && !(remedy.heir = pool_string(&mess->pool, remedy.heir))) ||
        !memory_reserve(&mess->remedies, &mess->capacity, mess->count + 1, sizeof remedy))
        return error_memory(err);
    if (!remedy.heir && dictionary_find(&work->offered, remedy.name) >= 0)
        return STATUS_OK;
    mess->remedies[mess->count++] = remedy;
    return remedy.heir ? STATUS_OK : dictionary_add(&work->offered, remedy.name, 0, err);
}

static enum status offer_merges(struct search *work, struct error *err)
{
    const char *const *names = work->dataset->classes;
    for (int c = 0; c < work->dataset->class_count; c++) {
        const struct class_fact *class = &work->classes[c], *heir = &work->classes[class->heir];
        const char *reason = string_equal(class->folded, heir->folded)
                                 ? "alike but for case or punctuation"
                                 : "one is the other's plural";
        if (class != heir && class->kept > 0 && !heir->fault)
            TRY(offer(work, (struct remedy){names[c], names[class->heir], reason}, err));
    }
    return STATUS_OK;
}

/* A class goes by its folder, unless the fixes may have given some of that to other classes. */
static struct path name_of(const struct search *work, const struct image_fact *fact, bool as_class,
                           const char *home)
{
    const struct source *source = fact->source;
    struct sample sample = *fact->sample;
    if (!sample.name)
        return dataset_image_name(work->dataset, source, &sample);
    struct path folder = path_format("%.*s", (int)strcspn(sample.name, "/"), sample.name);
    if (as_class && !source->is_text && work->dataset->mending.relabelled == 0)
        sample.name = folder.text;
    struct path whole = path_resolve(NULL, source_locate(source, &sample).text);
    return *home && *sample.name != '/' ? source_relate(home, whole.text) : whole;
}

static enum status offer_exclusions(struct search *work, bool of_classes, struct error *err)
{
    struct path home = experiment_data_folder(work->spec);
    for (struct image_fact *fact = work->images; fact < work->images + work->image_count; fact++) {
        const char *shared = class_fault(work, fact), *fault = shared ? shared : fact->fault;
        if (fault && of_classes == (shared != NULL))
            TRY(offer(work,
                      (struct remedy){name_of(work, fact, of_classes, home.text).text, NULL, fault},
                      err));
    }
    return STATUS_OK;
}

static enum status search(struct search *work, struct error *err)
{
    const struct dataset *dataset = work->dataset;
    size_t count = 0;
    for (int kind = 0; kind < SPLIT_COUNT; kind++)
        count += dataset->sources[kind].sample_count;
    work->images = pool_alloc(&work->pool, count, sizeof *work->images);
    work->classes = pool_alloc(&work->pool, (size_t)dataset->class_count, sizeof *work->classes);
    if (!work->images || !work->classes)
        return error_memory(err);
    for (int c = 0; c < dataset->class_count; c++)
        work->classes[c].heir = c;
    for (int kind = 0; kind < SPLIT_COUNT; kind++)
        take_facts(work, &dataset->sources[kind]);
    if (!dataset->labeling->is_open_set)
        TRY(find_alike(work, err));
    if (dataset->labeling->is_exclusive) {
        TRY(find_strays(work, err));
        TRY(find_conflicts(work, err));
    }
    if (!dataset->labeling->is_open_set)
        TRY(offer_merges(work, err));
    TRY(offer_exclusions(work, true, err));
    return offer_exclusions(work, false, err);
}

/* A public set stays as it is published. */
enum status mess_find(const struct dataset *dataset, const struct data_spec *spec,
                      struct mess *mess, struct error *err)
{
    *mess = (struct mess){0};
    if (!dataset->medium->has_pixels || spec->dataset != UNSET)
        return STATUS_OK;
    struct search work = {dataset, spec, mess};
    enum status status = search(&work, err);
    dictionary_free(&work.folds);
    dictionary_free(&work.offered);
    pool_free(&work.pool);
    return status;
}

void mess_free(struct mess *mess)
{
    free(mess->remedies);
    pool_free(&mess->pool);
    *mess = (struct mess){0};
}

enum status mess_accept(const struct mess *mess, struct data_spec *spec, struct pool *pool,
                        struct error *err)
{
    int merges = spec->merge.count, exclusions = spec->exclude.count;
    struct renaming *merge = pool_alloc(pool, (size_t)merges + mess->count, sizeof *merge);
    const char **exclude = pool_alloc(pool, (size_t)exclusions + mess->count, sizeof *exclude);
    if (!merge || !exclude)
        return error_memory(err);
    for (int i = 0; i < merges; i++)
        merge[i] = spec->merge.items[i];
    for (int i = 0; i < exclusions; i++)
        exclude[i] = spec->exclude.items[i];
    for (size_t i = 0; i < mess->count; i++) {
        const struct remedy *remedy = &mess->remedies[i];
        if (remedy->heir)
            merge[merges++] = (struct renaming){remedy->name, remedy->heir};
        else
            exclude[exclusions++] = remedy->name;
    }
    spec->merge = (struct renamings){merges ? merge : NULL, merges};
    spec->exclude.items = exclusions ? exclude : NULL;
    spec->exclude.count = exclusions;
    return STATUS_OK;
}
