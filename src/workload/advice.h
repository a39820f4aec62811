/* A first experiment, chosen to suit the data and the machine: what `stoker init` writes. */
#pragma once

#include "data/doctor.h"

#define ADVICE_WEIGHTS "hf://timm/resnet18.a1_in1k"

struct advice_facts {
    const char *name;
    const char *data_key, *data_value; /* `path` or `dataset` */
    const struct data_spec *spec;      /* as opening the data left it */
    const struct diagnosis *diagnosis;
    bool has_weights; /* ADVICE_WEIGHTS can be had */
    bool has_gpu;
    int cores;
    size_t memory_bytes;
    bool keeps_size; /* the user chose the spec's */
    int epochs;      /* likewise, or 0 */
};

/* Whether weights from photographs would help such images. */
bool advice_wants_weights(const struct dataset *dataset);

/* Appends the experiment file, with comments. */
void advice_write(const struct advice_facts *facts, struct text *text);
