// The 3x3 gradients, merged with their magnitude, or with a threshold of that.
//
// Build: no scheduling
#include "elementwise/magnitude.h"
#include "image/filters/gradient.h"

typedef struct {
  const taps *by;
  bool is_l2;
} length_rule;

PC_INLINE void length_step(walker *at, const void *context) {
  const length_rule *rule = context;
  UNROLLED (v, 2) {
    const gradient g = next_gradient(at, v, PC_I16, PC_U8, rule->by);
    at->results[v] = rule->is_l2 ? i16_length_l2(g.x, g.y) : i16_length_l1(g.x, g.y);
  }
}

PC_INLINE void lengths(const stencil_band *band, const taps *by, bool is_l2) {
  const column shape = {.elements = VECTOR_BYTES,
                        .source_bytes = VECTOR_BYTES,
                        .kept = 2 * kept_for(by),
                        .vectors = 2,
                        .outputs = 1,
                        .long_steps = true};
  walk(band, shape, length_step, &(length_rule){by, is_l2});
}

// A mask of the lanes whose gradient is above the level. A 3x3 gradient of bytes is too small to
// overflow either norm.
PC_INLINE vint is_above(gradient g, bool squares, vint level) {
  if (!squares)
    return i16_sign(i16_sub(level, i16_add(i16_abs(g.x), i16_abs(g.y))));
  return i16_pack_i32(i32_gt(i16_squares(0, g.x, g.y), level),
                      i32_gt(i16_squares(1, g.x, g.y), level));
}

typedef struct {
  const taps *by;
  bool squares, gray;
  vint level;
} mask_rule;

PC_INLINE void mask_step(walker *at, const void *context) {
  const mask_rule *rule = context;
  const taps *by = rule->by;
  vint above[2];
  UNROLLED (v, 2) {
    const gradient row =
        rule->gray ? across_alternate(at, v, by) : across(at, v, PC_I16, PC_U8, by);
    above[v] = is_above(downwards(at, v, PC_I16, row, by), rule->squares, rule->level);
  }
  at->results[0] = rule->gray ? v_select(i16_splat(255), above[0], above[1])
                              : v_order(u8_pack_masks(above[0], above[1]));
}

PC_INLINE void walk_masks(const stencil_band *band, const taps *by, bool squares, bool gray) {
  const pc_job *job = band->context;
  const int64_t offset = ((const stencil_params *)job->params)->offset;
  const vint level = squares ? i32_splat(pc_min(offset, INT32_MAX)) : i16_splat(offset);
  walk(band, byte_column(2 * kept_for(by), false), mask_step,
       &(mask_rule){by, squares, gray, level});
}

PC_INLINE void masks(const stencil_band *band, const taps *by, bool squares) {
  if (band->channels == 1)
    walk_masks(band, by, squares, true);
  else
    walk_masks(band, by, squares, false);
}

#define MERGED_WITH(name, by)                                                                      \
  BAND_FILTER(name##_magnitude_l1_u8) { lengths(band, &by, false); }                               \
  BAND_FILTER(name##_magnitude_l2_u8) { lengths(band, &by, true); }                                \
  BAND_FILTER(name##_threshold_sum_u8) { masks(band, &by, false); }                                \
  BAND_FILTER(name##_threshold_square_u8) { masks(band, &by, true); }

MERGED_WITH(derivative, DERIVATIVE)
MERGED_WITH(scharr, SCHARR)
MERGED_WITH(sobel3, SOBEL3)

#define MERGED_KERNELS(name)                                                                       \
  BAND_KERNEL(name##_magnitude_l1_u8, 8), BAND_KERNEL(name##_magnitude_l2_u8, 8),                  \
      BAND_KERNEL(name##_threshold_sum_u8, 8), BAND_KERNEL(name##_threshold_square_u8, 8)

PC_KERNELS(MERGED_KERNELS(derivative), MERGED_KERNELS(scharr), MERGED_KERNELS(sobel3));
