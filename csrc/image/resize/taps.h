// Which source pixels make each pixel of a resized axis, and their exact weights.
#pragma once

#include "image/image.h"

// In the order of pycompute.Interpolation.
typedef enum { NEAREST, BILINEAR, AREA, BICUBIC, LANCZOS } interpolation;

enum { WEIGHT_BITS = 14, WEIGHT_ONE = 1 << WEIGHT_BITS };

// Steps by `step` from 0 to `last`, or stays at 0 if that is negative. The last step may be
// shorter.
#define FOR_EACH_STEP(at, last, step)                                                              \
  for (int64_t at = 0, end = pc_max(last, 0), next = 0; next < end + (step);                       \
       next += (step), at = pc_min(next, end))

// Each pair is for the rows and the columns. The operands may be parts of a larger source and
// result. A kernel with a table has a second input, a dummy constant, since packed data is kept
// with one.
typedef struct {
  int64_t interpolation, antialias;
  int64_t down_first;                       // the order of the two passes
  int64_t taps[2];                          // the most that a pixel has
  int64_t source_size[2], result_size[2];   // of the whole images
  int64_t source_start[2], result_start[2]; // of the operands in them
} resize_params;

static const pc_field resize_fields[] = {PC_FIELD(resize_params, interpolation),
                                         PC_FIELD(resize_params, antialias),
                                         PC_FIELD(resize_params, down_first),
                                         PC_FIELD(resize_params, taps),
                                         PC_FIELD(resize_params, source_size),
                                         PC_FIELD(resize_params, result_size),
                                         PC_FIELD(resize_params, source_start),
                                         PC_FIELD(resize_params, result_start),
                                         {0}};

typedef struct {
  int64_t from, to; // the whole lengths
  int64_t source_start, result_start;
  interpolation kind;
} resized_axis;

// The first of `count` taps weighs `head`, the next ones `body`, and the last what is left of
// `total`. None weighs 0.
typedef struct {
  int64_t first, count, head, body, total;
} taps;

PC_INLINE resized_axis axis_of(const pc_job *job, int axis) {
  const resize_params *params = job->params;
  return (resized_axis){params->source_size[axis], params->result_size[axis],
                        params->source_start[axis], params->result_start[axis],
                        params->interpolation};
}

PC_INLINE taps taps_in_whole(resized_axis axis, int64_t i) {
  const int64_t n = axis.from, m = axis.to;
  if (axis.kind == NEAREST)
    return (taps){(2 * i + 1) * n / (2 * m), 1, 1, 1, 1};
  if (axis.kind == BILINEAR) {
    const int64_t centre = pc_clamp((2 * i + 1) * n - m, 0, 2 * m * (n - 1));
    const int64_t past = centre % (2 * m);
    return (taps){centre / (2 * m), past ? 2 : 1, 2 * m - past, 2 * m, 2 * m};
  }
  const int64_t first = i * n / m;
  return (taps){first, pc_divide_up((i + 1) * n, m) - first, (first + 1) * m - i * n, m, n};
}

// For NEAREST, BILINEAR without antialiasing, and AREA. Pixels are counted in the operands.
PC_INLINE taps taps_at(resized_axis axis, int64_t i) {
  taps found = taps_in_whole(axis, axis.result_start + i);
  found.first -= axis.source_start;
  return found;
}

// The weight of the first k taps together.
PC_INLINE int64_t weight_before(taps of, int64_t k) {
  return k ? pc_min(of.head + (k - 1) * of.body, of.total) : 0;
}

PC_INLINE int64_t exact_weight(taps of, int64_t k) {
  return weight_before(of, k + 1) - weight_before(of, k);
}

PC_INLINE float real_weight(taps of, int64_t k) { return (double)exact_weight(of, k) / of.total; }

// Rounding the running sums makes the weights add up to exactly WEIGHT_ONE.
PC_INLINE int fixed_weight_before(taps of, int64_t k) {
  return (weight_before(of, k) * WEIGHT_ONE + of.total / 2) / of.total;
}
