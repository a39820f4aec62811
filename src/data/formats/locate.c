/* From a name in a table or a list to an image on disk. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/strings.h"
#include "base/unicode.h"
#include "data/formats/manifest.h"

static bool is_there(const char *root, struct found *found)
{
    struct stat info;
    if (stat(path_join(*found->name.text == '/' ? "" : root, found->name.text).text, &info) != 0)
        return false;
    found->bytes = info.st_size;
    return S_ISREG(info.st_mode);
}

/* With slashes of either kind, and perhaps an extension to add. */
static bool find_spelt(const char *root, const char *name, struct found *found)
{
    static const char *const extensions[] = {"",     ".jpg",  ".png", ".jpeg", ".JPEG", ".JPG",
                                             ".PNG", ".webp", ".bmp", ".tif",  ".tiff", ".gif"};
    for (int i = 0; i < (image_is_named(name) ? 1 : COUNT_OF(extensions)); i++) {
        found->name = path_format("%s%s", name, extensions[i]);
        if (is_there(root, found))
            return true;
        if (!strchr(name, '\\'))
            continue;
        for (char *mark = found->name.text; (mark = strchr(mark, '\\'));)
            *mark = '/';
        if (is_there(root, found))
            return true;
    }
    return false;
}

static bool find_in_any_form(const char *root, const char *name, struct found *found)
{
    if (find_spelt(root, name, found))
        return true;
    for (enum unicode_form form = UNICODE_COMPOSED; form <= UNICODE_DECOMPOSED; form++) {
        struct path other = unicode_normalise(name, form);
        if (!string_equal(other.text, name) && find_spelt(root, other.text, found))
            return true;
    }
    return false;
}

static struct path unescape(const char *address)
{
    struct path path = path_format("%s", address);
    char *to = path.text;
    for (const char *from = path.text; *from; from++, to++) {
        *to = *from;
        if (*from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
            *to = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        }
    }
    *to = '\0';
    return path;
}

/* Label Studio gives the address at which it serves a file, and puts eight hexadecimal digits and a
 * dash before the name of one that was uploaded. */
static bool find_under(const char *root, const char *name, struct found *found)
{
    static const char local[] = "/data/local-files/?d=";
    if (find_in_any_form(root, name, found))
        return true;
    const char *served = strstr(name, local);
    if (served)
        return find_in_any_form(root, unescape(served + strlen(local)).text, found);
    if (!strstr(name, "/data/upload/"))
        return false;
    struct path file = unescape(path_name(name));
    return find_in_any_form(root, file.text, found) ||
           (strspn(file.text, "0123456789abcdef") == 8 && file.text[8] == '-' &&
            find_in_any_form(root, file.text + 9, found));
}

struct search {
    struct manifest *manifest;
    const char *name;
    struct path root, file;
    const char *folder, *rival;
};

static bool look_in(struct search *search, struct path root)
{
    struct found found;
    if (!find_under(root.text, search->name, &found))
        return false;
    search->root = root;
    search->file = path_join(*found.name.text == '/' ? "" : root.text, found.name.text);
    return true;
}

/* Unpacking may leave the images one folder further in, as in train/train. */
static bool look_in_entry(struct search *search, const char *entry, bool is_nested)
{
    struct path folder = path_join(path_folder(search->manifest->source->path).text, entry);
    return is_nested ? look_in(search, path_join(folder.text, entry)) ||
                           look_in(search, path_join(folder.text, "images"))
                     : look_in(search, folder);
}

static bool may_serve(const struct listing_entry *entry, enum split_kind kind, bool is_own)
{
    for (enum split_kind split = SPLIT_VAL; split < SPLIT_COUNT; split++)
        if (split != kind && names_resemble_split(entry->name, split))
            return false;
    return entry->is_folder && (names_resemble_split(entry->name, kind) > 0) == is_own;
}

/* Takes the first folder that has the image, or the one that is preferred. */
static bool look_beside(struct search *search, bool is_own, bool is_nested)
{
    const struct manifest *manifest = search->manifest;
    for (size_t i = 0; i < manifest->beside.count; i++) {
        const char *entry = manifest->beside.entries[i].name;
        struct search other = {search->manifest, search->name, .folder = entry};
        if (!may_serve(&manifest->beside.entries[i], manifest->source->kind, is_own) ||
            !look_in_entry(&other, entry, is_nested))
            continue;
        bool is_preferred = source_options_prefer(manifest->options, entry);
        if (!search->folder || is_preferred)
            *search = other;
        else if (!search->rival && !file_is_same(search->file.text, other.file.text) &&
                 (!names_are_auxiliary(entry) || names_are_auxiliary(search->folder)))
            search->rival = entry;
        if (is_preferred)
            break;
    }
    return search->folder != NULL;
}

/* Splits may use the same names, so the folder of a split's own name comes first, and another's
 * never. */
static bool look_everywhere(struct search *search)
{
    struct manifest *manifest = search->manifest;
    struct path folder = path_folder(manifest->source->path);
    if (look_in(search, folder))
        return true;
    if (!manifest->has_looked_beside)
        listing_read(folder.text, &manifest->beside, &(struct error){0});
    manifest->has_looked_beside = true;
    return look_beside(search, true, false) || look_beside(search, true, true) ||
           look_beside(search, false, false) || look_in(search, path_folder(folder.text)) ||
           look_beside(search, false, true);
}

struct path manifest_locate(struct manifest *manifest, const char *name)
{
    struct search search = {manifest, name};
    return *name && look_everywhere(&search) ? search.file : (struct path){""};
}

static bool differ_in_digits(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* The images may be spread over folders such as part_1 and part_2. */
bool manifest_find_file(const struct manifest *manifest, const char *name, struct found *found)
{
    const char *root = manifest->source->root;
    if (find_under(root, name, found))
        return true;
    if (!manifest->folder)
        return false;
    struct path folder = path_folder(manifest->source->path);
    const char *inner = root + strlen(path_join(folder.text, manifest->folder).text);
    for (size_t i = 0; i < manifest->beside.count; i++) {
        const struct listing_entry *entry = &manifest->beside.entries[i];
        if (!entry->is_folder || !differ_in_digits(entry->name, manifest->folder))
            continue;
        struct path part = path_format("../%s%s%s", *inner ? "../" : "", entry->name, inner);
        if (find_under(path_join(root, part.text).text, name, found)) {
            found->name = path_join(part.text, found->name.text);
            return true;
        }
    }
    return false;
}

enum status manifest_settle_root(struct manifest *manifest, const char *name, struct error *err)
{
    struct source *source = manifest->source;
    struct source_options options = manifest->options;
    struct search search = {manifest, name};
    if (!look_everywhere(&search))
        return STATUS_OK;
    manifest->folder = search.folder;
    if (!(source->root = pool_string(&source->pool, search.root.text)))
        return error_memory(err);
    if (!search.rival)
        return STATUS_OK;
    struct path doubt =
        path_format("%.200s is in both %s and %s", name, search.folder, search.rival);
    return question_ask(options,
                        (struct question){source->path,
                                          doubt.text,
                                          {"its images are in the first", "prefer",
                                           source_options_preferring(options, search.folder).text},
                                          {"they are in the second", "prefer",
                                           source_options_preferring(options, search.rival).text}},
                        err);
}
