/* The folder of downloads. A file's name there is a hash of its URL, and then its own name. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/address.h"
#include "base/caches.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/strings.h"
#include "fetch/download.h"
#include "fetch/shards.h"

struct path download_place(const char *url)
{
    return path_format("%s/%016" PRIx64 "-%.100s", path_in_cache(CACHE_DOWNLOADS).text,
                       hash_of_string(url), path_name(address_for_logs(url).text));
}

void download_discard(const char *path)
{
    struct path real;
    if (realpath(path, real.text) &&
        file_is_same(path_folder(real.text).text, path_in_cache(CACHE_DOWNLOADS).text))
        unlink(real.text);
}

bool download_has_hash(const char *path, const char *hash)
{
    struct hash_text its;
    return shards_hash(path, &its, &(struct error){0}) == STATUS_OK && string_equal(its.text, hash);
}

struct path download_find(const char *url, const char *hash)
{
    struct path place = download_place(url), folder = path_folder(place.text), found = {""};
    const char *name = strchrnul(path_name(place.text), '-');
    struct listing listing;
    listing_read(folder.text, &listing, &(struct error){0});
    for (size_t i = 0; i < listing.count && !*found.text; i++) {
        struct path candidate = path_join(folder.text, listing.entries[i].name);
        if (listing.entries[i].is_folder && *name)
            candidate = path_join(candidate.text, name + 1);
        if (string_equal(strchrnul(listing.entries[i].name, '-'), name) &&
            download_has_hash(candidate.text, hash))
            found = candidate;
    }
    listing_free(&listing);
    return found;
}
