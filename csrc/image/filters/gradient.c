// The kernels that write both derivatives: plain differences, Scharr's and Sobel's.
//
// Build: no scheduling
#include "image/filters/gradient.h"

typedef struct {
  const taps *by;
  pc_dtype lanes, pixels;
  int vectors;
} gradient_rule;

PC_INLINE void gradient_step(walker *at, const void *context) {
  const gradient_rule *rule = context;
  UNROLLED (v, rule->vectors) {
    const gradient g = next_gradient(at, v, rule->lanes, rule->pixels, rule->by);
    at->results[v] = g.x;
    at->results[rule->vectors + v] = g.y;
  }
}

PC_INLINE void both(const stencil_band *band, pc_dtype lanes, pc_dtype pixels, const taps *by) {
  const int vectors = vectors_keeping(kept_for(by));
  const int elements = vectors * VECTOR_BYTES / lane_size(lanes);
  const column shape = {.elements = elements,
                        .source_bytes = elements * lane_size(pixels),
                        .kept = vectors * kept_for(by),
                        .vectors = vectors,
                        .outputs = 2};
  walk(band, shape, gradient_step, &(gradient_rule){by, lanes, pixels, vectors});
}

BAND_FILTER(derivative_u8) { both(band, PC_I16, PC_U8, &DERIVATIVE); }
BAND_FILTER(scharr_u8) { both(band, PC_I16, PC_U8, &SCHARR); }
BAND_FILTER(sobel3_u8) { both(band, PC_I16, PC_U8, &SOBEL3); }
BAND_FILTER(sobel5_u8) { both(band, PC_I16, PC_U8, &SOBEL5); }

// The first output differs across, and the second down.
static double tap_of(const taps *by, int output, int axis, int64_t k) {
  const int64_t offset = k - by->size / 2;
  if (output == axis)
    return by->smooth[__builtin_llabs(offset)];
  return offset < 0 ? -by->difference[-offset] : by->difference[offset];
}

#define WIDE_GRADIENTS(name, by)                                                                   \
  BAND_FILTER(name##_i32) { both(band, PC_I32, PC_I32, &by); }                                     \
  BAND_FILTER(name##_f32) { both(band, PC_F32, PC_F32, &by); }                                     \
  BAND_FILTER(name##_f64) { both(band, PC_F64, PC_F64, &by); }                                     \
  static double name##_tap(const pc_job *job, int output, int axis, int64_t k) {                   \
    return (void)job, tap_of(&by, output, axis, k);                                                \
  }

WIDE_GRADIENTS(derivative, DERIVATIVE)
WIDE_GRADIENTS(scharr, SCHARR)
WIDE_GRADIENTS(sobel3, SOBEL3)
WIDE_GRADIENTS(sobel5, SOBEL5)
WIDE_GRADIENTS(sobel7, SOBEL7)

// Weighs a column by [1 3 3 1], into two vectors of int32.
PC_INLINE void widen_column(vint results[], vint kept[], vint newest) {
  const vint rising = i32_splat(1 + (3 << 16));
  vint line[4];
  remember(line, kept, 4, v_spread(newest));
  results[0] = i32_add(i16_dot(i16_zip0(line[0], line[1]), rising),
                       i16_dot(i16_zip0(line[3], line[2]), rising));
  results[1] = i32_add(i16_dot(i16_zip1(line[0], line[1]), rising),
                       i16_dot(i16_zip1(line[3], line[2]), rising));
}

// Both columns of taps have the factor [1 3 3 1], and all that comes before it fits int16.
PC_INLINE void sobel7_step(walker *at, const void *context) {
  (void)context;
  const gradient row = across(at, 0, PC_I16, PC_U8, &SOBEL7);
  const vint rise = i16_sub(row.y, at->kept[0]);
  at->kept[0] = row.y;
  widen_column(at->results, at->kept + 6, add_neighbours(PC_I16, at->kept + 3, 3, row.x));
  widen_column(at->results + 2, at->kept + 9, add_neighbours(PC_I16, at->kept + 1, 2, rise));
}

BAND_FILTER(sobel7_u8) {
  const column shape = {.elements = I16_LANES,
                        .source_bytes = I16_LANES,
                        .kept = 12,
                        .vectors = 2,
                        .outputs = 2,
                        .long_steps = true};
  walk(band, shape, sobel7_step, NULL);
}

// `kept` counts the lanes that each element keeps.
#define WIDE_KERNELS(name, kept)                                                                   \
  STENCIL_KERNEL(name##_u16, BY_BANDS(name##_i32, 4 * kept, .reads = PC_I32)),                     \
      STENCIL_KERNEL(name##_i16, BY_BANDS(name##_i32, 4 * kept, .reads = PC_I32)),                 \
      STENCIL_KERNEL(name##_f16, BY_BANDS(name##_f32, 4 * kept, .reads = PC_F32)),                 \
      BAND_KERNEL(name##_f32, 4 * kept, .tap = name##_tap),                                        \
      BAND_KERNEL(name##_f64, 8 * kept, .tap = name##_tap)

PC_KERNELS(BAND_KERNEL(derivative_u8, 8), BAND_KERNEL(scharr_u8, 8), BAND_KERNEL(sobel3_u8, 8),
           BAND_KERNEL(sobel5_u8, 16), BAND_KERNEL(sobel7_u8, 24), WIDE_KERNELS(derivative, 4),
           WIDE_KERNELS(scharr, 4), WIDE_KERNELS(sobel3, 4), WIDE_KERNELS(sobel5, 8),
           WIDE_KERNELS(sobel7, 12));
