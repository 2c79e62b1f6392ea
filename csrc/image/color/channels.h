// Moving runs of pixels between interleaved channels and planes.
#pragma once

#include "image/color/planes.h"

// Items have `size` bytes: 1, 2, 4 or 8. Each plane gives or takes `bytes`, in whole vectors.

// One of 2 to 4 channels.
void extract_channel(uint8_t *to, const uint8_t *from, int count, int channel, int size,
                     int64_t bytes, bool streams) COLOR_SYMBOL(extract_channel);
// The first three of 3 or 4 channels.
void split_colors(uint8_t *const *planes, const uint8_t *from, int count, int size, int64_t bytes)
    COLOR_SYMBOL(split_colors);
// 2 to 4 channels.
void join_channels(uint8_t *to, uint8_t *const *planes, int count, int size, int64_t bytes,
                   bool streams) COLOR_SYMBOL(join_channels);
