#include "backends/cpu/plain_product.h"

#include <omp.h>

#include "backends/cpu/onednn.h"

enum status plain_product(struct plain_factor a, struct plain_factor b, bool adds, float *out,
                          struct error *err)
{
    int rows = a.is_transposed ? a.columns : a.rows, depth = a.is_transposed ? a.rows : a.columns;
    int columns = b.is_transposed ? b.rows : b.columns, threads = omp_get_max_threads();
    omp_set_num_threads(1);
    dnnl_status_t status =
        dnnl_sgemm(a.is_transposed ? 'T' : 'N', b.is_transposed ? 'T' : 'N', rows, columns, depth,
                   1, a.values, a.columns, b.values, b.columns, adds ? 1 : 0, out, columns);
    omp_set_num_threads(threads);
    return onednn_check(status, err);
}
