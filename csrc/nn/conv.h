// What the two ways of convolving share.
#pragma once

#include "nn/activate.h"
#include "nn/geometry.h"

// The GEMM driver's float32 build.
#pragma push_macro("PC_TYPE")
#undef PC_TYPE
#define PC_TYPE _f32
#include "dense/gemm.h"
#include "dense/gemm_micro.h"
#pragma pop_macro("PC_TYPE")

enum { X, WEIGHTS, BIAS };

typedef struct {
  GEOMETRY_MEMBERS;
  ACTIVATION_MEMBERS;
  int64_t groups, has_bias, has_residual;
} conv_params;

// One run. It makes some rows of some images, with all their columns and channels.
typedef struct {
  const conv_params *params;
  const pc_view *x, *weights, *residual, *out;
  const float *bias, *packed;
  int64_t first_image, images, top, bottom;
  int tile; // the side of Winograd's output tiles, or 0
} convolution;

// A way of convolving. Its weights are packed in independent pieces, and sizes count floats.
typedef struct {
  int64_t (*packed_size)(const convolution *c);
  int64_t (*task_scratch)(const convolution *c);
  int64_t (*pieces)(const convolution *c);
  void (*pack_piece)(const convolution *c, int64_t piece, float *packed);
  void (*run)(const pc_job *job, const convolution *c);
} conv_method;

extern const conv_method direct_method PC_SYMBOL(direct_method);
extern const conv_method winograd_method PC_SYMBOL(winograd_method);

// `count` floats, if that is less than a vector.
PC_INLINE vf32 load_channels(const float *p, int64_t count) {
  return count >= F32_LANES ? f32_load(p) : load_part(p, count);
}

PC_INLINE void store_channels(float *p, vf32 a, int64_t count) {
  if (count >= F32_LANES)
    f32_store(p, a);
  else
    store_part(p, a, count);
}

// Tasks are blocks of pixels, evenly many for each thread. Too few are also split by channels.
typedef struct {
  int64_t blocks, splits;
} conv_grid;

PC_INLINE conv_grid grid_for(int64_t items, int64_t most, int64_t chunks, int threads) {
  const int64_t blocks = pc_divide_up(items, most);
  if (blocks >= threads)
    return (conv_grid){pc_min(pc_round_up(blocks, threads), items), 1};
  return (conv_grid){blocks, pc_min(pc_divide_up(threads, blocks), chunks)};
}
