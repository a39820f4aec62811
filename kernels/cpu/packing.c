#include "kernels/cpu/packing.h"

enum {
    PIECE_ROWS = 2 * PAIR_SIDE
}; /* of a panel: few enough that all their planes stay in the cache */

/* The unit of work: some rows of one panel, in every plane. */
struct piece {
    struct span rows, columns;
    size_t at; /* in a plane */
};

static int rows_of(const struct packing *packing)
{
    return packing->args->is_backward ? packing->out.count : packing->terms;
}

static int columns_of(const struct packing *packing)
{
    return packing->args->is_backward ? packing->terms : packing->out.count;
}

/* Those that come straight from the weights. */
static int plain_planes(const struct packing *packing)
{
    return packing->method->planes > 1 ? window_places(packing->args) : 1;
}

struct packing packing_of(const struct window_args *args, const struct method *method,
                          struct span in, struct span out)
{
    struct packing packing = {args, method, in, out};
    packing.terms = window_places(args) / plain_planes(&packing) * in.count;
    packing.panels = divide_up(columns_of(&packing), PANEL);
    packing.row = (size_t)least(round_up(columns_of(&packing), LANES), PANEL);
    const bool is_paired = window_is_paired(args);
    packing.panel =
        (size_t)(is_paired ? pairs_rows(rows_of(&packing)) : rows_of(&packing)) * packing.row;
    packing.plane = row_stride((size_t)packing.panels * packing.panel);
    packing.floats = (size_t)method->planes * packing.plane;
    packing.weight_floats =
        is_paired ? pairs_second_floats(rows_of(&packing), columns_of(&packing)) : packing.floats;
    return packing;
}

static struct share pieces_of(const struct packing *packing, struct team team)
{
    return team_share(team,
                      (size_t)packing->panels * (size_t)divide_up(rows_of(packing), PIECE_ROWS), 1);
}

static struct piece piece_at(const struct packing *packing, size_t index)
{
    size_t each = (size_t)divide_up(rows_of(packing), PIECE_ROWS), panel = index / each;
    int row = (int)(index % each) * PIECE_ROWS, column = (int)panel * PANEL;
    return (struct piece){{row, least(rows_of(packing) - row, PIECE_ROWS)},
                          {column, least(columns_of(packing) - column, PANEL)},
                          panel * packing->panel + (size_t)row * packing->row};
}

/* Where a term of the first output channel is among the weights. */
static size_t weight_index(const struct packing *packing, int plane, int term)
{
    size_t places = (size_t)window_places(packing->args);
    size_t place = (size_t)packing->out.first * places + (size_t)(plane + term / packing->in.count);
    return place * (size_t)packing->args->channels +
           (size_t)(packing->in.first + term % packing->in.count);
}

static size_t filter_floats(const struct packing *packing)
{
    return (size_t)window_places(packing->args) * (size_t)packing->args->channels;
}

/* Forwards, a filter's terms lie together and go down a column. */
static void fill_turned(const struct packing *packing, struct piece piece, int plane, float *to)
{
    const size_t row = packing->row, filter = filter_floats(packing);
    const float *from = packing->args->weights + weight_index(packing, plane, piece.rows.first) +
                        (size_t)piece.columns.first * filter;
    const int rows = piece.rows.count / LANES * LANES,
              columns = piece.columns.count / LANES * LANES;
    for (int column = 0; column < columns; column += LANES) {
        for (int first = 0; first < rows; first += LANES) {
            vec square[LANES];
            UNROLLED (i, LANES)
                square[i] = vec_get(from + (size_t)(column + i) * filter + first);
            vecs_transpose(square);
            UNROLLED (i, LANES)
                vec_put(to + (size_t)(first + i) * row + column, square[i]);
        }
    }
    for (int column = 0; column < piece.columns.count; column++, from += filter)
        for (int i = column < columns ? rows : 0; i < piece.rows.count; i++)
            to[(size_t)i * row + (size_t)column] = from[i];
}

/* Backwards they go along a row, in runs that end with the slice of channels. */
VECTOR_INLINE void copy_runs(const struct packing *packing, struct piece piece, int plane,
                             float *packed, bool outwards)
{
    const struct window_args *args = packing->args;
    const size_t filter = filter_floats(packing);
    for (int column = 0, lanes; column < piece.columns.count; column += lanes) {
        int term = piece.columns.first + column;
        lanes = least(least(piece.columns.count - column, LANES),
                      packing->in.count - term % packing->in.count);
        size_t at = weight_index(packing, plane, term) + (size_t)piece.rows.first * filter;
        float *place = packed + column;
        for (int i = 0; i < piece.rows.count; i++, at += filter, place += packing->row) {
            if (outwards)
                vec_store_f32(args->dweights + at, lanes, vec_load_f32(place, lanes));
            else
                vec_store_f32(place, lanes, vec_load_f32(args->weights + at, lanes));
        }
    }
}

static void fill_plane(const struct packing *packing, struct piece piece, int plane, float *to)
{
    if ((size_t)piece.columns.count < packing->row)
        memset(to, 0, (size_t)piece.rows.count * packing->row * sizeof *to);
    if (packing->args->is_backward)
        copy_runs(packing, piece, plane, to, false);
    else
        fill_turned(packing, piece, plane, to);
}

static void fill_floats(const struct packing *packing, struct piece piece, float *packed)
{
    const size_t floats = (size_t)piece.rows.count * packing->row;
    for (int plane = 0; plane < plain_planes(packing); plane++) {
        float *to = packed + (size_t)plane * packing->plane + piece.at;
        fill_plane(packing, piece, plane, to);
        for (size_t i = 0; packing->args->bf16 && i < floats; i += LANES)
            vec_put(to + i, vec_as_bf16(vec_get(to + i)));
    }
    if (packing->method->spread_weights)
        packing->method->spread_weights(packed + piece.at, packing->plane, floats);
}

static void fill_pairs(const struct packing *packing, struct piece piece, float *packed)
{
    _Alignas(64) float floats[PIECE_ROWS * PANEL];
    fill_plane(packing, piece, 0, floats);
    pairs_make_second(
        (struct float_matrix){floats, packing->row, piece.rows.count, piece.columns.count},
        rows_of(packing),
        packed + pairs_column(rows_of(packing), piece.columns.first) +
            piece.rows.first / 2 * PAIR_PANEL);
}

void packing_fill(const struct packing *packing, float *packed, struct team team)
{
    struct share pieces = pieces_of(packing, team);
    for (size_t index = pieces.begin; index < pieces.end; index++)
        (window_is_paired(packing->args) ? fill_pairs
                                         : fill_floats)(packing, piece_at(packing, index), packed);
}

void packing_collect(const struct packing *packing, float *packed, int count, size_t stride,
                     struct team team)
{
    struct share pieces = pieces_of(packing, team);
    for (size_t index = pieces.begin; index < pieces.end; index++) {
        struct piece piece = piece_at(packing, index);
        size_t floats = (size_t)piece.rows.count * packing->row;
        for (int other = 0; other < count && packing->method->collect_gradient; other++)
            packing->method->collect_gradient(packed + (size_t)other * stride + piece.at,
                                              packing->plane, floats);
        for (int plane = 0; plane < plain_planes(packing); plane++) {
            float *sum = packed + (size_t)plane * packing->plane + piece.at;
            for (size_t other = 1; other < (size_t)count; other++)
                for (size_t i = 0; i < floats; i += LANES)
                    vec_put(sum + i, vec_get(sum + i) + vec_get(sum + other * stride + i));
            copy_runs(packing, piece, plane, sum, true);
        }
    }
}
