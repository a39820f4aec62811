#include "kernels/cpu/patch.h"

static size_t index_in(int channels, struct patch patch)
{
    return patch.row * (size_t)channels + (size_t)patch.channel;
}

VECTOR_INLINE void copy_run(void *to, bool to_bf16, const void *from, bool from_bf16, size_t count)
{
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        if (from_bf16 || to_bf16) /* which then lies in memory, where others see only this copy */
            fetch_soon((uintptr_t)(from_bf16 ? from : to) + 2 * i + BYTES_AHEAD);
        vec_store(to, i, (struct access){LANES, to_bf16},
                  vec_load(from, i, (struct access){LANES, from_bf16}));
    }
    if (i < count)
        vec_store(to, i, vec_access(count - i, to_bf16),
                  vec_load(from, i, vec_access(count - i, from_bf16)));
}

/* Rows with nothing between them, on either side, are copied as one. */
VECTOR_INLINE void copy_rows(void *to, size_t to_stride, bool to_bf16, const void *from,
                             size_t from_stride, bool from_bf16, struct patch shape)
{
    size_t rows = (size_t)shape.rows, run = (size_t)shape.channels;
    if (to_stride == run && from_stride == run) {
        run *= rows;
        rows = 1;
    }
    for (size_t row = 0; row < rows; row++)
        copy_run((char *)to + row * to_stride * (to_bf16 ? 2 : 4), to_bf16,
                 (const char *)from + row * from_stride * (from_bf16 ? 2 : 4), from_bf16, run);
}

void inlet_read(const struct inlet *inlet, struct patch patch)
{
    size_t at = index_in(inlet->channels, patch), stride = (size_t)inlet->channels;
    if (inlet->make)
        inlet->make(inlet->recipe, patch);
    else if (inlet->bf16)
        copy_rows(patch.data, patch.stride, false, (const uint16_t *)inlet->data + at, stride, true,
                  patch);
    else
        copy_rows(patch.data, patch.stride, false, (const float *)inlet->data + at, stride, false,
                  patch);
}

struct patch inlet_view(const struct inlet *inlet, struct patch patch)
{
    if (!inlet_exists(inlet)) {
        patch.data = NULL;
    } else if (inlet->make || inlet->bf16) {
        inlet_read(inlet, patch);
    } else {
        patch.data = (float *)(uintptr_t)inlet->data + index_in(inlet->channels, patch);
        patch.stride = (size_t)inlet->channels;
    }
    return patch;
}

void outlet_write(const struct outlet *outlet, struct patch patch, int share)
{
    size_t at = index_in(outlet->channels, patch), stride = (size_t)outlet->channels;
    if (outlet->data && outlet->bf16)
        copy_rows((uint16_t *)outlet->data + at, stride, true, patch.data, patch.stride, false,
                  patch);
    else if (outlet->data)
        copy_rows((float *)outlet->data + at, stride, false, patch.data, patch.stride, false,
                  patch);
    if (outlet->tap && outlet->data && outlet->bf16) /* it must see what later readers will */
        inlet_read(&(struct inlet){outlet->data, outlet->channels, true}, patch);
    if (outlet->tap)
        outlet->tap(outlet->job, patch, share);
}

void patch_round(struct patch patch)
{
    for (int row = 0; row < patch.rows; row++) {
        for (int c = 0; c < patch.channels; c += LANES) {
            const int lanes = least(patch.channels - c, LANES);
            float *place = patch_at(patch, row, c);
            vec_store_f32(place, lanes, vec_as_bf16(vec_load_f32(place, lanes)));
        }
    }
}

struct store_job {
    const struct inlet *inlet;
    const struct outlet *outlet;
    size_t rows;
};

static void store_body(const void *context, struct team team)
{
    const struct store_job *job = context;
    const struct outlet *outlet = job->outlet;
    struct patch whole = patch_of_share(team, job->rows, outlet->channels);
    if (outlet_is_plain(outlet) && !outlet->tap) {
        inlet_read(job->inlet, outlet_place(outlet, whole));
        return;
    }
    struct chunk_workspace workspace;
    for (struct patch chunk = {0}; patch_next_chunk(whole, &chunk);) {
        inlet_read(job->inlet, patch_in(chunk, workspace.floats));
        outlet_write(outlet, patch_in(chunk, workspace.floats), team.rank);
    }
}

void FOR_ISA(stream_store)(const struct inlet *inlet, const struct outlet *outlet, size_t rows)
{
    team_run(store_body, &(struct store_job){inlet, outlet, rows}, rows * (size_t)outlet->channels);
}
