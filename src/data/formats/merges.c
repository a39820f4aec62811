#include "data/formats/merges.h"

#include "base/strings.h"
#include "base/text.h"
#include "data/formats/spelling.h"

static enum status enter(struct merges *merges, const char *given, int *place, struct error *err)
{
    struct text printable = {0}; /* as a class's name is kept */
    text_add_printable(&printable, given);
    const char *name =
        printable.failed ? NULL : pool_string(&merges->pool, text_string(&printable));
    const char *key =
        name ? pool_string(&merges->pool, spelling_key(merges->spec, name).text) : NULL;
    text_free(&printable);
    if (!key)
        return error_memory(err);
    if ((*place = dictionary_find(&merges->keys, key)) >= 0)
        return STATUS_OK;
    *place = merges->count++;
    merges->names[*place] = (struct merged_name){name, *place};
    return dictionary_add(&merges->keys, key, *place, err);
}

static enum status link_names(struct merges *merges, struct renaming renaming, struct error *err)
{
    struct merged_name *names = merges->names;
    int from, to;
    TRY(enter(merges, renaming.to, &to, err)); /* first, so that its spelling is the one kept */
    TRY(enter(merges, renaming.from, &from, err));
    if (from == to)
        return STATUS_OK;
    if (names[from].heir != from && names[from].heir != to)
        return error_set(err, ERR_INPUT, "data.merge: \"%s\" is to become both \"%s\" and \"%s\"",
                         names[from].name, names[names[from].heir].name, names[to].name);
    names[from].heir = to;
    names[to].is_target = true;
    return STATUS_OK;
}

/* A chain that is longer than there are names has come round, and is by then on its cycle. */
static enum status follow(struct merges *merges, int first, struct error *err)
{
    struct merged_name *names = merges->names;
    int last = first;
    for (int hops = 0; names[last].heir != last; hops++, last = names[last].heir)
        if (hops > merges->count)
            return error_set(err, ERR_INPUT,
                             "data.merge: \"%s\" leads back to itself; merge each name into the "
                             "one that is to stay",
                             names[last].name);
    names[first].heir = last;
    return STATUS_OK;
}

enum status merges_read(const struct data_spec *spec, struct merges *merges, struct error *err)
{
    *merges = (struct merges){spec};
    if (!(merges->names =
              pool_alloc(&merges->pool, 2 * (size_t)spec->merge.count, sizeof *merges->names)))
        return error_memory(err);
    for (int i = 0; i < spec->merge.count; i++)
        TRY(link_names(merges, spec->merge.items[i], err));
    for (int i = 0; i < merges->count; i++)
        TRY(follow(merges, i, err));
    return STATUS_OK;
}

void merges_free(struct merges *merges)
{
    dictionary_free(&merges->keys);
    pool_free(&merges->pool);
    *merges = (struct merges){0};
}

struct merged_name *merges_find(const struct merges *merges, const char *class)
{
    int place = merges && merges->count > 0
                    ? dictionary_find(&merges->keys, spelling_key(merges->spec, class).text)
                    : UNSET;
    return place < 0 ? NULL : &merges->names[place];
}

const char *merges_apply(const struct merges *merges, const char *class)
{
    const struct merged_name *found = merges_find(merges, class);
    return found ? merges->names[found->heir].name : class;
}
