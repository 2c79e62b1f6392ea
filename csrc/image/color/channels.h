// Moving runs of pixels between interleaved channels and planes.
#pragma once

#include "image/color/planes.h"

// Items have `size` bytes: 1, 2, 4 or 8. Each plane gives or takes `bytes`, in whole vectors.

// The first three of 3 or 4 channels.
void split_colors(uint8_t *const *planes, const uint8_t *from, int count, int size, int64_t bytes)
    COLOR_SYMBOL(split_colors);
// 2 to 4 channels.
void join_channels(uint8_t *to, uint8_t *const *planes, int count, int size, int64_t bytes,
                   bool streams) COLOR_SYMBOL(join_channels);

// Calls an inline function with a first argument that the compiler knows.
#define WITH_KNOWN_SIZE(function, size, ...)                                                       \
  ((size) == 1   ? function(1, __VA_ARGS__)                                                        \
   : (size) == 2 ? function(2, __VA_ARGS__)                                                        \
   : (size) == 4 ? function(4, __VA_ARGS__)                                                        \
                 : function(8, __VA_ARGS__))
