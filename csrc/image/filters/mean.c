// The mean of a rectangle of any pixels but bytes, which box.c serves.
//
// Build: no scheduling
#include "image/filters/rectangle.h"
#include "image/filters/two_pass.h"

PC_INLINE vint quotient(pc_dtype lanes, vint sum, vint area) {
  return lanes == PC_F32   ? AS_F32(f32_div, sum, area)
         : lanes == PC_F64 ? AS_F64(f64_div, sum, area)
                           : UNSERVED(sum);
}

typedef struct {
  pc_dtype lanes;
  int size, vectors;
} square;

PC_INLINE void square_step(walker *at, const void *context) {
  const square s = *(const square *)context;
  UNROLLED (v, s.vectors) {
    vint sum;
    UNROLLED (k, s.size) {
      const vint term =
          v_load(at->source + k * at->channels * lane_size(s.lanes) + v * VECTOR_BYTES);
      sum = k ? lanes_add(s.lanes, sum, term) : term;
    }
    sum = sum_down(s.lanes, at->kept + v * (s.size - 1), s.size, sum);
    at->results[v] = quotient(s.lanes, sum, lanes_number(s.lanes, s.size * s.size));
  }
}

PC_INLINE void average_square(const stencil_band *band, pc_dtype lanes, int size) {
  const int vectors = vectors_keeping(size - 1);
  walk(band, lanes_column(lanes, vectors, size - 1), square_step, &(square){lanes, size, vectors});
}

PC_INLINE vint sum_rows(pc_dtype lanes, const char *const rows[], int64_t count, int64_t at) {
  vint sum = v_load(rows[0] + at);
  for (int64_t k = 1; k < count; k++)
    sum = lanes_add(lanes, sum, v_load(rows[k] + at));
  return sum;
}

// Each output row has the rows that all share, a few above those, and a few below.
PC_INLINE void sum_columns(pc_dtype lanes, const pc_job *job, const char *const *restrict rows,
                           char *work, int64_t stride, int64_t bytes) {
  enum { LAST = TWO_PASS_ROWS - 1 };
  const int64_t height = ((const stencil_params *)job->params)->height;
  if (height <= LAST) {
    for (int r = 0; r <= LAST; r++)
      OVERLAPPING_STEPS (at, bytes, VECTOR_BYTES)
        v_store(work + r * stride + at, sum_rows(lanes, rows + r, height, at));
    return;
  }
  OVERLAPPING_STEPS (at, bytes, VECTOR_BYTES) {
    vint upper[TWO_PASS_ROWS], lower;
    upper[LAST] = sum_rows(lanes, rows + LAST, height - LAST, at);
    UNROLLED (k, LAST)
      upper[LAST - 1 - k] = lanes_add(lanes, upper[LAST - k], v_load(rows[LAST - 1 - k] + at));
    UNROLLED (k, LAST) {
      const vint term = v_load(rows[height + k] + at);
      lower = k ? lanes_add(lanes, lower, term) : term;
      upper[k + 1] = lanes_add(lanes, upper[k + 1], lower);
    }
    UNROLLED (r, TWO_PASS_ROWS)
      v_store(work + r * stride + at, upper[r]);
  }
}

enum { ACROSS_VECTORS = ACROSS_BYTES / VECTOR_BYTES };

// Adds `count` steps that lie `apart` bytes from each other.
PC_INLINE void take(pc_dtype lanes, vint sums[], bool first, const char *source, int64_t count,
                    int64_t apart) {
  if (first)
    UNROLLED (v, ACROSS_VECTORS)
      sums[v] = v_load(source + v * VECTOR_BYTES);
  for (int64_t k = first; k < count; k++)
    UNROLLED (v, ACROSS_VECTORS)
      sums[v] = lanes_add(lanes, sums[v], v_load(source + k * apart + v * VECTOR_BYTES));
}

// The mean of 16-bit integers, which are lifted so that none is negative.
PC_INLINE vint whole_mean(vint sum, int64_t area, divider by) {
  enum { LIFT = 32768 };
  return i32_sub(divided(PC_I32, i32_add(sum, i32_splat(LIFT * area)), by), i32_splat(LIFT));
}

PC_INLINE void average_line(pc_dtype lanes, const two_pass_line *given) {
  const two_pass_line line = *given;
  const side across = split_side(line.width);
  const int64_t area = ((const stencil_params *)line.job->params)->height * line.width;
  const int64_t pixel = line.pixel, done = across.runs * across.run;
  const int64_t last_run = (line.width - across.run) * pixel;
  const divider by = make_divider(PC_I32, area);
  vint sums[ACROSS_VECTORS];
  for (int64_t at = 0; at < line.bytes + last_run && across.runs; at += ACROSS_BYTES) {
    take(lanes, sums, true, line.source + at, across.run, pixel);
    UNROLLED (v, ACROSS_VECTORS)
      v_store(line.spare + at + v * VECTOR_BYTES, sums[v]);
  }
  OVERLAPPING_STEPS (at, line.bytes, ACROSS_BYTES) {
    fetch(line.next_source, at, ACROSS_BYTES);
    fetch(line.next_out, at, ACROSS_BYTES);
    if (!across.runs) {
      take(lanes, sums, true, line.source + at, line.width, pixel);
    } else {
      take(lanes, sums, true, line.spare + at, across.runs, across.run * pixel);
      take(lanes, sums, false, line.source + at + done * pixel, line.width - done, pixel);
    }
    UNROLLED (v, ACROSS_VECTORS)
      v_store(line.out + at + v * VECTOR_BYTES,
              lanes == PC_I32 ? whole_mean(sums[v], area, by)
                              : quotient(lanes, sums[v], lanes_number(lanes, area)));
  }
}

#define SQUARES(name, lanes)                                                                       \
  BAND_FILTER(name##_3x3) { average_square(band, lanes, 3); }                                      \
  BAND_FILTER(name##_5x5) { average_square(band, lanes, 5); }                                      \
  BAND_FILTER(name##_7x7) { average_square(band, lanes, 7); }

#define RECTANGLES(name, lanes)                                                                    \
  DOWN_FILTER(name##_down) { sum_columns(lanes, job, rows, work, stride, bytes); }                 \
  ACROSS_FILTER(name##_across) { average_line(lanes, line); }

SQUARES(box_f32, PC_F32)
SQUARES(box_f64, PC_F64)
RECTANGLES(box_f32, PC_F32)
RECTANGLES(box_f64, PC_F64)
RECTANGLES(box_i32, PC_I32)

static double mean_tap(const pc_job *job, int output, int axis, int64_t k) {
  (void)output, (void)k;
  const stencil_params *params = job->params;
  return 1.0 / (axis ? params->width : params->height);
}

#define BY_SQUARES(name, item, lanes)                                                              \
  BY_BANDS(name##_3x3, 2 * item, .side = 3, .tap = mean_tap, IN_LANES(lanes)),                     \
      BY_BANDS(name##_5x5, 4 * item, .side = 5, .tap = mean_tap, IN_LANES(lanes)),                 \
      BY_BANDS(name##_7x7, 6 * item, .side = 7, .tap = mean_tap, IN_LANES(lanes))
#define BY_RECTANGLES(name, lanes) BY_TWO_PASSES(name, .tap = mean_tap, IN_LANES(lanes))

// For an area below 256, float32 holds a sum of 16-bit integers, and its quotient is on the same
// side of every half as the exact one. The caller takes `box_wide` where int32 would overflow.
#define SHORT_KERNELS(type)                                                                        \
  STENCIL_KERNEL(box_##type, BY_SQUARES(box_f32, 4, PC_F32), BY_RECTANGLES(box_i32, PC_I32)),      \
      STENCIL_KERNEL(box_wide_##type, BY_RECTANGLES(box_f64, PC_F64))

PC_KERNELS(SHORT_KERNELS(u16), SHORT_KERNELS(i16),
           STENCIL_KERNEL(box_f16, BY_SQUARES(box_f32, 4, PC_F32), BY_RECTANGLES(box_f32, PC_F32)),
           STENCIL_KERNEL(box_f32, BY_SQUARES(box_f32, 4, PC_F32), BY_RECTANGLES(box_f32, PC_F32)),
           STENCIL_KERNEL(box_f64, BY_SQUARES(box_f64, 8, PC_F64), BY_RECTANGLES(box_f64, PC_F64)));
