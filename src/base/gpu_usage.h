/* A GPU's gauges, as a backend reads them and a viewer shows them. */
#pragma once

/* What a GPU does not tell is NaN. */
struct gpu_usage {
    double load; /* the share of the time that it is busy */
    double used_bytes, total_bytes, celsius, watts;
};
