#include "ui/review/guesswork.h"

#include <stdlib.h>

static enum status move_link(void *sorted, struct fix fix, struct error *err)
{
    return sorted_decide(sorted, fix, err);
}

enum status guesswork_new(const struct ui_guesses *guesses, struct guesswork **out,
                          struct error *err)
{
    struct guesswork *work = calloc(1, sizeof *work);
    *out = NULL;
    if (!work)
        return error_memory(err);
    work->sorted = guesses->sorted;
    work->order = guesses->order;
    work->count = (int)guesses->sorted->count;
    work->album.dataset = guesses->originals;
    work->place = MAX(guesswork_find_undecided(work, 0), 0);
    if (desk_open(&work->desk, sorted_table(work->sorted).text, "", err) != STATUS_OK) {
        guesswork_free(work);
        return err->status;
    }
    work->desk.enact = move_link;
    work->desk.subject = work->sorted;
    *out = work;
    return STATUS_OK;
}

void guesswork_free(struct guesswork *work)
{
    if (!work)
        return;
    desk_close(&work->desk);
    album_free(&work->album);
    free((void *)work->classes);
    free(work);
}

int guesswork_find_undecided(const struct guesswork *work, int place)
{
    for (int i = 0; i < work->count; i++)
        if (guesswork_image(work, (place + i) % work->count)->action == FIX_NONE)
            return (place + i) % work->count;
    return UNSET;
}

static bool is_guessed(const struct sorted_image *image, const char *class)
{
    for (int i = 0; i < image->guess_count; i++)
        if (image->guesses[i].label == class)
            return true;
    return false;
}

struct choices guesswork_classes(struct guesswork *work)
{
    const struct sorted *sorted = work->sorted;
    const struct sorted_image *image = guesswork_image(work, work->place);
    int count = 0;
    if (!memory_reserve(&work->classes, &work->class_capacity,
                        sorted->class_count + SORTED_MOST_GUESSES, sizeof *work->classes))
        return (struct choices){0};
    for (int i = 0; i < image->guess_count; i++)
        work->classes[count++] = image->guesses[i].label;
    for (size_t i = 0; i < sorted->class_count; i++)
        if (!is_guessed(image, sorted->classes[i]))
            work->classes[count++] = sorted->classes[i];
    return (struct choices){work->classes, count};
}
