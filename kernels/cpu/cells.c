#include "kernels/cpu/cells.h"

#include "kernels/cpu/activation.h"
#include "kernels/cpu/patch.h"

/* One vector of units. */
struct place {
    const struct recurrence_args *args;
    const struct cells *cells;
    int unit;
    struct access access; /* to activations */
};

/* In a tensor whose rows have so many parts. */
VECTOR_INLINE size_t at(struct place place, int parts, int part)
{
    return (place.cells->row * (size_t)parts + (size_t)part) * (size_t)place.args->width +
           (size_t)place.unit;
}

/* Streams lie far apart, and their rows are too short for the processor to foresee. So each fetches
 * the same place of the next stream's. */
VECTOR_INLINE size_t at_fetching(struct place place, const void *tensor, bool bf16, int parts,
                                 int part)
{
    const size_t stream = (size_t)place.args->tokens * (size_t)parts * (size_t)place.args->width;
    fetch_soon((uintptr_t)tensor + (at(place, parts, part) + stream) * (bf16 ? 2 : 4));
    return at(place, parts, part);
}

VECTOR_INLINE vec load(struct place place, const void *tensor, int parts, int part)
{
    return vec_load(tensor, at_fetching(place, tensor, place.access.bf16, parts, part),
                    place.access);
}

VECTOR_INLINE void store(struct place place, void *tensor, int parts, int part, vec v)
{
    vec_store(tensor, at_fetching(place, tensor, place.access.bf16, parts, part), place.access, v);
}

VECTOR_INLINE float *saved_at(struct place place, int part)
{
    return place.args->saved + at_fetching(place, place.args->saved, false, CELL_SAVED, part);
}

VECTOR_INLINE vec get(struct place place, const float *parts, int part)
{
    return vec_load_f32(parts + part * place.args->width + place.unit, place.access.count);
}

VECTOR_INLINE void put(struct place place, float *parts, int part, vec v)
{
    vec_store_f32(parts + part * place.args->width + place.unit, place.access.count, v);
}

VECTOR_INLINE void put_factor(struct place place, int part, vec v)
{
    put(place, place.cells->factors, part, place.access.bf16 ? vec_as_bf16(v) : v);
}

VECTOR_INLINE vec product(struct place place, int gate)
{
    return vec_get(place.cells->products + (size_t)gate * place.cells->run + place.unit);
}

/* What both kinds do with the new h. */
VECTOR_INLINE void conclude(struct place place, vec hidden, const vec saved[CELL_SAVED])
{
    const struct recurrence_args *args = place.args;
    if (args->saved) {
        store(place, args->before, 1, 0, get(place, place.cells->state, CELL_HIDDEN));
        UNROLLED (part, CELL_SAVED)
            vec_store_f32(saved_at(place, part), place.access.count, saved[part]);
    }
    store(place, args->y, 1, 0, hidden);
    put(place, place.cells->state, CELL_HIDDEN, hidden);
    put_factor(place, 0, hidden);
}

VECTOR_INLINE void lstm_advance(struct place place)
{
    vec saved[CELL_SAVED];
    UNROLLED (gate, LSTM_GATES) {
        const vec sum = load(place, place.args->gates, LSTM_GATES, gate) + product(place, gate);
        saved[gate] = gate == LSTM_CANDIDATE ? vec_tanh(sum) : vec_sigmoid(sum);
    }
    saved[LSTM_CELL_BEFORE] = get(place, place.cells->state, CELL_MEMORY);
    const vec memory = vec_fma(saved[LSTM_FORGET], saved[LSTM_CELL_BEFORE],
                               saved[LSTM_INPUT] * saved[LSTM_CANDIDATE]);
    put(place, place.cells->state, CELL_MEMORY, memory);
    conclude(place, saved[LSTM_OUTPUT] * vec_tanh(memory), saved);
}

VECTOR_INLINE void gru_advance(struct place place)
{
    vec saved[CELL_SAVED], input[GRU_GATES];
    UNROLLED (gate, GRU_GATES)
        input[gate] = load(place, place.args->gates, GRU_GATES, gate);
    const vec r = saved[GRU_RESET] = vec_sigmoid(input[GRU_RESET] + product(place, GRU_RESET));
    const vec z = saved[GRU_UPDATE] = vec_sigmoid(input[GRU_UPDATE] + product(place, GRU_UPDATE));
    const vec share = saved[GRU_CANDIDATE_SHARE] = product(place, GRU_CANDIDATE);
    const vec n = saved[GRU_CANDIDATE] = vec_tanh(vec_fma(r, share, input[GRU_CANDIDATE]));
    const vec before = saved[GRU_HIDDEN_BEFORE] = get(place, place.cells->state, CELL_HIDDEN);
    conclude(place, vec_fma(z, before, (1 - z) * n), saved);
}

VECTOR_INLINE vec recall(struct place place, int part)
{
    return vec_load_f32(saved_at(place, part), place.access.count);
}

VECTOR_INLINE void lstm_retreat(struct place place)
{
    const vec i = recall(place, LSTM_INPUT), f = recall(place, LSTM_FORGET);
    const vec g = recall(place, LSTM_CANDIDATE), o = recall(place, LSTM_OUTPUT);
    const vec before = recall(place, LSTM_CELL_BEFORE);
    const vec squashed = vec_tanh(vec_fma(f, before, i * g));
    const vec dh = load(place, place.args->dy, 1, 0) + product(place, 0);
    const vec dc =
        vec_fma(dh * o, 1 - squashed * squashed, get(place, place.cells->state, CELL_MEMORY));
    const vec gradients[] = {[LSTM_INPUT] = dc * g * i * (1 - i),
                             [LSTM_FORGET] = dc * before * f * (1 - f),
                             [LSTM_CANDIDATE] = dc * i * (1 - g * g),
                             [LSTM_OUTPUT] = dh * squashed * o * (1 - o)};
    put(place, place.cells->state, CELL_MEMORY, dc * f);
    UNROLLED (gate, LSTM_GATES) {
        store(place, place.args->dgates, LSTM_GATES, gate, gradients[gate]);
        put_factor(place, gate, gradients[gate]);
    }
}

VECTOR_INLINE void gru_retreat(struct place place)
{
    const vec r = recall(place, GRU_RESET), z = recall(place, GRU_UPDATE);
    const vec n = recall(place, GRU_CANDIDATE);
    const vec dh = load(place, place.args->dy, 1, 0) + product(place, 0) +
                   get(place, place.cells->state, CELL_HIDDEN);
    const vec dn = dh * (1 - z) * (1 - n * n);
    const vec gradients[] = {[GRU_RESET] = dn * recall(place, GRU_CANDIDATE_SHARE) * r * (1 - r),
                             [GRU_UPDATE] =
                                 dh * (recall(place, GRU_HIDDEN_BEFORE) - n) * z * (1 - z),
                             [GRU_CANDIDATE] = dn};
    put(place, place.cells->state, CELL_HIDDEN, dh * z);
    UNROLLED (gate, GRU_GATES) {
        const vec of_share = gate == GRU_CANDIDATE ? dn * r : gradients[gate];
        store(place, place.args->dgates, GRU_GATES, gate, gradients[gate]);
        store(place, place.args->dshares, GRU_GATES, gate, of_share);
        put_factor(place, gate, of_share);
    }
}

/* Whole vectors of f32 get a loop with nothing left to test. The arguments are copied, so that the
 * compiler knows that no store can change them. */
VECTOR_INLINE void for_each_vector(const struct cells *shared, void (*rule)(struct place place))
{
    const struct cells cells = *shared;
    const struct recurrence_args args = *cells.args;
    const int end = cells.units.first + cells.units.count;
    int unit = cells.units.first;
    for (; !args.bf16 && unit + LANES <= end; unit += LANES)
        rule((struct place){&args, &cells, unit, {LANES, false}});
    for (; unit < end; unit += LANES)
        rule((struct place){&args, &cells, unit, {least(end - unit, LANES), args.bf16}});
}

void cells_advance(const struct cells *cells)
{
    if (cells->args->is_lstm)
        for_each_vector(cells, lstm_advance);
    else
        for_each_vector(cells, gru_advance);
}

void cells_retreat(const struct cells *cells)
{
    if (cells->args->is_lstm)
        for_each_vector(cells, lstm_retreat);
    else
        for_each_vector(cells, gru_retreat);
}
