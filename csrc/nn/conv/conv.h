// What the ways of convolving share.
#pragma once

#include "nn/activate.h"
#include "nn/conv/winograd.h"
#include "nn/patches.h"
#include "nn/products.h"

enum { X, FILTERS, BIAS };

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
  conv_form form;
  bool is_transposed;
  float *shared; // scratch, or NULL if the method asked for none
} convolution;

// A way of convolving. Its weights are packed in independent pieces, and sizes count floats.
typedef struct {
  int64_t (*packed_size)(const convolution *c);
  int64_t (*task_scratch)(const convolution *c);
  int64_t (*pieces)(const convolution *c);
  void (*pack_piece)(const convolution *c, int64_t piece, float *packed);
  void (*run)(const pc_job *job, const convolution *c);
  int64_t (*shared_scratch)(const convolution *c); // optional
} conv_method;

extern const conv_method direct_method PC_SYMBOL(direct_method);
extern const conv_method line_method PC_SYMBOL(line_method);
extern const conv_method transposed_method PC_SYMBOL(transposed_method);
extern const conv_method winograd_method PC_SYMBOL(winograd_method);

// Tasks are blocks of pixels, evenly many for each thread. Too few are also split by channels.
typedef struct {
  int64_t blocks, splits;
} conv_grid;

PC_INLINE conv_grid grid_for(int64_t items, int64_t most, int64_t chunks, int threads) {
  const int64_t blocks = pc_divide_up(items, most);
  if (blocks >= threads)
    return (conv_grid){pc_min(pc_round_up(blocks, threads), items), 1};
  // The most splits that are about equal, and leave one task for each thread.
  int64_t splits = pc_clamp(chunks, 1, threads / blocks);
  while (threads % splits || (splits > 2 && 4 * pc_round_up(chunks, splits) > 5 * chunks))
    splits--;
  const int64_t shorter = pc_min(threads / splits, items);
  return (conv_grid){shorter, pc_min(pc_divide_up(threads, shorter), chunks)};
}
