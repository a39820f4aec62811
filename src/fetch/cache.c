/* The folder of downloads. A file's name there is a hash of its URL, and then its own name. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/address.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/strings.h"
#include "fetch/download.h"

struct path download_place(const char *url)
{
    return path_format("%s/%016" PRIx64 "-%.100s", path_in_cache("stoker/downloads").text,
                       hash_of_string(url), path_name(address_for_logs(url).text));
}

static void add_to_hash(void *hash, const void *bytes, size_t count)
{
    hash_add(hash, bytes, count);
}

bool download_has_hash(const char *path, const char *hash)
{
    struct error err;
    struct hash running;
    uint64_t bytes;
    int fd;
    if (file_open(path, &fd, &bytes, &err) != STATUS_OK)
        return false;
    hash_begin(&running);
    bool is_read = file_stream(fd, path, 0, bytes, add_to_hash, &running, &err) == STATUS_OK;
    close(fd);
    return is_read && string_equal(hash_end(&running).text, hash);
}

struct path download_find(const char *url, const char *hash)
{
    struct path place = download_place(url), folder = path_folder(place.text), found = {""};
    const char *name = strchrnul(path_name(place.text), '-');
    struct listing listing;
    listing_read(folder.text, &listing, &(struct error){0});
    for (size_t i = 0; i < listing.count && !*found.text; i++) {
        struct path candidate = path_join(folder.text, listing.entries[i].name);
        if (string_equal(strchrnul(listing.entries[i].name, '-'), name) &&
            download_has_hash(candidate.text, hash))
            found = candidate;
    }
    listing_free(&listing);
    return found;
}
