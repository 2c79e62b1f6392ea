// Convolution as one matrix product for each term of Winograd's transform.
//
// Strides come down to shorter filters without one. The input is folded: its phases become more
// channels. A transposed convolution's output is spread: its phases become more filters.
#pragma once

#include "nn/conv/conv.h"
#include "nn/partial.h"

// Calls an inlined function with the form as a constant last argument.
#define WITH_FORM(form, function, ...)                                                             \
  (form == SMALL_TILES     ? function(__VA_ARGS__, SMALL_TILES)                                    \
   : form == LARGE_TILES   ? function(__VA_ARGS__, LARGE_TILES)                                    \
   : form == TWO_TAPS      ? function(__VA_ARGS__, TWO_TAPS)                                       \
   : form == FOUR_TAPS     ? function(__VA_ARGS__, FOUR_TAPS)                                      \
   : form == SMALL_STRIDED ? function(__VA_ARGS__, SMALL_STRIDED)                                  \
                           : function(__VA_ARGS__, LARGE_STRIDED))

enum {
  CHUNK = 32,                                                 // filters
  STRIP_VECTORS = VECTOR_BYTES == 64 ? 2 : (int)TILE_VECTORS, // of filters, in a product
  STRIP = STRIP_VECTORS * F32_LANES,
  GROUP_TILES = VECTOR_BYTES == 64 ? 8 : (int)TILE_ROWS, // in a product
  MOST_TILES = VECTOR_BYTES == 64 ? 32 : 30,             // in a task
  LINE_FLOATS = 16,
};

// The plain convolution that is made, whose result has a pixel for each `spread` of the output's.
typedef struct {
  convolution c;
  int64_t size[2], stride, padding[2];
  int64_t phases, spread, crop[2]; // along an axis: of the input, of the output, and its margin
  int64_t depth, tile_step;        // channels after folding, and the room for them
  int64_t chunks;                  // of all phases
} scheme;

// Up to CHUNK filters of one phase.
typedef struct {
  int64_t phase[2], filter, filters;
} chunk;

PC_INLINE chunk chunk_at(const scheme *s, int64_t index) {
  const int64_t filters = s->c.out->shape[3], each = pc_divide_up(filters, CHUNK);
  const int64_t phase = index / each, filter = index % each * CHUNK;
  return (chunk){{phase / s->spread, phase % s->spread}, filter, pc_min(filters - filter, CHUNK)};
}

// The channels of tap (i, j) of one of a chunk's filters, or NULL beyond its size.
PC_INLINE const float *weights_at(const scheme *s, const chunk *k, int64_t filter, int64_t i,
                                  int64_t j) {
  if (filter >= k->filters || i >= s->size[0] || j >= s->size[1])
    return NULL;
  if (s->spread > 1)
    i = k->phase[0] + (1 - i) * s->spread, j = k->phase[1] + (1 - j) * s->spread;
  return pixel_at(s->c.weights, k->filter + filter, i, j);
}

// The room for a tile's channels. Tiles must not share their cache sets.
PC_INLINE int64_t room_for(int64_t channels) {
  const int64_t room = pc_round_up(channels, LINE_FLOATS);
  return room % 256 ? room : room + LINE_FLOATS;
}

// An odd count of cache lines between terms keeps them out of each other's cache sets.
PC_INLINE int64_t term_step(int64_t tile_step) { return MOST_TILES * tile_step + LINE_FLOATS; }

// Weights lie in the order of their use: by tap (columns first), strip and input channel.
void winograd_weights(const scheme *s, chunk k, float *packed) PC_SYMBOL(winograd_weights);

// A tile that hangs over an edge needs none of the terms that serve only its last column or row.
// A block has its tiles in this order, so that those of each term lie together.
typedef enum { OVER_RIGHT, INSIDE, OVER_BOTTOM, OVERHANGS } overhang;

// For the taps from `first` to `stop` of the chunk whose weights are `b`. `ends` says where the
// tiles of each overhang end.
void winograd_multiply(const scheme *s, const float *terms, const int64_t *ends, const float *b,
                       float *products, int64_t first, int64_t stop) PC_SYMBOL(winograd_multiply);
// The products that it skips must be 0.
void winograd_clear_overhangs(const scheme *s, const int64_t *ends, float *products)
    PC_SYMBOL(winograd_clear_overhangs);

typedef struct filter_sizes filter_sizes;
typedef struct tile_sizes tile_sizes;

// These take tiles by their first pixels.
void winograd_inputs(const scheme *s, const place *tiles, int64_t count, float *terms)
    PC_SYMBOL(winograd_inputs);
void winograd_outputs(const scheme *s, chunk k, const place *tiles, int64_t count,
                      const float *products, const tile_sizes *sizes, const filter_sizes *filters)
    PC_SYMBOL(winograd_outputs);
