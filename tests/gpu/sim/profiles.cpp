/* The cards that can be simulated, by their published figures. */
#include "tests/gpu/sim/sim.h"

const sim::profile &sim::card()
{
    static const profile cards[] = {
        {61, "GTX 1080", 20, 48, 2048, 32, 2, 8, 1733}, /* which is too old */
        {70, "V100", 80, 96, 2048, 32, 6, 32, 1530},
        {75, "T4", 40, 64, 1024, 16, 4, 16, 1590},
        {80, "A100", 108, 163, 2048, 32, 40, 80, 1410},
        {86, "RTX 3090", 82, 99, 1536, 16, 6, 24, 1695},
        {89, "RTX 4090", 128, 99, 1536, 24, 72, 24, 2520},
        {90, "H100", 132, 227, 2048, 32, 50, 80, 1980},
        {100, "B200", 148, 227, 2048, 32, 126, 180, 1965},
        {120, "RTX 5090", 170, 99, 1536, 24, 96, 32, 2407},
    };
    for (const profile &each : cards)
        if (each.capability == (int)setting("SIM_CAPABILITY", 90))
            return each;
    violation("no card has that capability");
}
