// The mean of a rectangle in floats.
//
// Build: no scheduling
#include "image/filters/rectangle.h"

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

// Several vectors at once hide the latency of each sum.
PC_INLINE void sum_rows(pc_dtype lanes, char *target, const char *const rows[], int64_t count,
                        int64_t bytes) {
  enum { VECTORS = DOWN_BYTES / VECTOR_BYTES };
  OVERLAPPING_STEPS (at, bytes, DOWN_BYTES) {
    vint sums[VECTORS];
    UNROLLED (v, VECTORS)
      sums[v] = v_load(rows[0] + at + v * VECTOR_BYTES);
    for (int64_t k = 1; k < count; k++)
      UNROLLED (v, VECTORS)
        sums[v] = lanes_add(lanes, sums[v], v_load(rows[k] + at + v * VECTOR_BYTES));
    UNROLLED (v, VECTORS)
      v_store(target + at + v * VECTOR_BYTES, sums[v]);
  }
}

// Each output row has the rows that all share, a few above those, and a few below.
PC_INLINE void sum_columns(pc_dtype lanes, const two_pass_band *band) {
  enum { LAST = TWO_PASS_ROWS - 1 };
  const two_pass_band own = *band;
  const char *const *restrict rows = own.rows;
  if (own.height <= LAST) {
    for (int r = 0; r <= LAST; r++)
      sum_rows(lanes, own.work + r * own.stride, rows + r, own.height, own.bytes);
    return;
  }
  sum_rows(lanes, own.state, rows + LAST, own.height - LAST, own.bytes);
  OVERLAPPING_STEPS (at, own.bytes, VECTOR_BYTES) {
    vint upper[TWO_PASS_ROWS], lower;
    upper[LAST] = v_load(own.state + at);
    UNROLLED (k, LAST)
      upper[LAST - 1 - k] = lanes_add(lanes, upper[LAST - k], v_load(rows[LAST - 1 - k] + at));
    UNROLLED (k, LAST) {
      const vint term = v_load(rows[own.height + k] + at);
      lower = k ? lanes_add(lanes, lower, term) : term;
      upper[k + 1] = lanes_add(lanes, upper[k + 1], lower);
    }
    UNROLLED (r, TWO_PASS_ROWS)
      v_store(own.work + r * own.stride + at, upper[r]);
  }
}

PC_INLINE void average_line(pc_dtype lanes, const two_pass_line *given) {
  const two_pass_line line = *given;
  const side across = split_side(line.width);
  const vint area =
      lanes_number(lanes, ((const stencil_params *)line.job->params)->height * line.width);
  sum_runs(lanes, &line, across, line.bytes);
  OVERLAPPING_STEPS (at, line.bytes, ACROSS_BYTES) {
    fetch(line.next_source, at, ACROSS_BYTES);
    fetch(line.next_out, at, ACROSS_BYTES);
    vint sums[ACROSS_VECTORS];
    sum_side(lanes, sums, &line, across, at);
    UNROLLED (v, ACROSS_VECTORS)
      v_store(line.out + at + v * VECTOR_BYTES, quotient(lanes, sums[v], area));
  }
}

#define MEANS(name, lanes)                                                                         \
  BAND_FILTER(name##_3x3) { average_square(band, lanes, 3); }                                      \
  BAND_FILTER(name##_5x5) { average_square(band, lanes, 5); }                                      \
  BAND_FILTER(name##_7x7) { average_square(band, lanes, 7); }                                      \
  DOWN_FILTER(name##_down) { sum_columns(lanes, band); }                                           \
  ACROSS_FILTER(name##_across) { average_line(lanes, line); }

MEANS(box_f32, PC_F32)
MEANS(box_f64, PC_F64)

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

// float64 holds any sum of 16-bit integers.
PC_KERNELS(STENCIL_KERNEL(box_wide_u16, BY_RECTANGLES(box_f64, PC_F64)),
           STENCIL_KERNEL(box_wide_i16, BY_RECTANGLES(box_f64, PC_F64)),
           STENCIL_KERNEL(box_f16, BY_SQUARES(box_f32, 4, PC_F32), BY_RECTANGLES(box_f32, PC_F32)),
           STENCIL_KERNEL(box_f32, BY_SQUARES(box_f32, 4, PC_F32), BY_RECTANGLES(box_f32, PC_F32)),
           STENCIL_KERNEL(box_f64, BY_SQUARES(box_f64, 8, PC_F64), BY_RECTANGLES(box_f64, PC_F64)));
