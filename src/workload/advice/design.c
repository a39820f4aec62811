#include "workload/advice/design.h"

const struct stock_weights stock[STOCK_COUNT] = {
    [STOCK_DINOV2] = {"DINOv2-S", "hf://facebook/dinov2-small", 88249960},
    [STOCK_RESNET] = {"ResNet-18", "hf://timm/resnet18.a1_in1k", 46807446},
};

/* clang-format off */
#define DINOV2 &stock[STOCK_DINOV2], .patch = 14
#define ADAMW(lr, decay) .optimizer = "adamw", lr, 0.5, decay
#define SGD .optimizer = "sgd", 0.1, 1, 5e-4, .more_keys = ", \"momentum\": 0.9, \"nesterov\": true"

const struct design designs[DESIGN_COUNT] = {
    [DESIGN_PROBE] = {"probe", "a linear probe on DINOv2-S", "vit_small_patch14_dinov2", 0, DINOV2, .is_probe = true,
        .sides = {224, 196, 168, 140}, .errors = {1, 1.1, 1.28, 1.8},
        .fewest_epochs = 5, .most_epochs = 50, .wanted_steps = 2000,
        ADAMW(0.01, 10), .decayed_images = 1000},
    [DESIGN_TUNED_VIT] = {"fine-tune", "a fine-tune of DINOv2-S", "vit_small_patch14_dinov2", 22e6, DINOV2,
        .sides = {224, 168},
        .fewest_images = 2000, .fewest_epochs = 5, .most_epochs = 20, .wanted_steps = 20000,
        ADAMW(0.0002, 0.05),
        .more_keys = ", \"no_decay_1d\": true, \"clip_norm\": 1,\n"
                     "                \"layer_decay\": 0.75, \"groups\": [{\"match\": \"head\", \"lr_mult\": 10}]"},
    [DESIGN_TUNED_RESNET] = {"fine-tune", "a fine-tune of ResNet-18", "resnet18", 11e6, &stock[STOCK_RESNET],
        .sides = {224, 160, 128, 96, 64},
        .fewest_epochs = 3, .most_epochs = 30, .wanted_steps = 20000,
        ADAMW(0.001, 0.05)},
    [DESIGN_LARGE] = {"scratch", "ResNet-18 from scratch", "resnet18", 11e6,
        .sides = {224, 160, 128, 96, 64},
        .fewest_epochs = 10, .most_epochs = 100, .wanted_steps = 400000,
        ADAMW(0.001, 0.05)},
    [DESIGN_WIDE] = {"scratch", "WRN-16-4 from scratch", "wrn16_4", 2.7e6,
        .fewest_images = 5000, .fewest_epochs = 30, .most_epochs = 100, .wanted_steps = 100000, SGD},
    [DESIGN_SMALL] = {"scratch", "ResNet-20 from scratch", "resnet20", 0.27e6,
        .fewest_epochs = 5, .most_epochs = 100, .wanted_steps = 100000, SGD},
};
/* clang-format on */
