// Whole numbers scaled to bytes in float32, with the results of float64.
//
// Where the result is not clamped, float32 is off by less than 2^-14, and adding SNAP_LIFT rounds
// it to a multiple of 2^-13. So it lands on a tie wherever float64 does, and on the same side of
// any tie that is further off than 2^-12. Scales with few decimal digits leave no other case.
#pragma once

#include "elementwise/map.h"

enum { SNAP_LIFT = 1536 };

typedef struct {
  vf32 scale, lifted_offset;
} snapper;

// Whether the window is large enough to pay for building a table or for `can_snap`, each of which
// costs as much as some hundred elements.
PC_INLINE bool pays_for_short_cut(const pc_window *window) {
  int64_t count = 1;
  for (int axis = 0; axis < window->ndim; axis++)
    count *= window->stop[axis] - window->start[axis];
  return count >= 2048;
}

// Whether `snap` is right for every whole number. Only the nearest to each tie can be
// close to it.
PC_INLINE bool can_snap(const map_params *params) {
  static const double HALVES[] = {0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5};
  const double size = __builtin_fabs(params->scale), lifted = params->offset + SNAP_LIFT;
  if (!is_nearest(params) || size < 0x1p-10 || size > 256 || __builtin_fabs(params->offset) > 255 ||
      (double)(float)lifted - SNAP_LIFT != params->offset)
    return false;
  const vf64 scale = f64_splat(params->scale), offset = f64_splat(params->offset);
  const vf64 inverse = f64_splat(1 / params->scale);
  vint doubtful = v_zero();
  for (int first = 0; first < 256; first += F64_LANES) {
    const vf64 tie = f64_add(f64_load(HALVES), f64_splat(first));
    const vf64 x = f64_round(f64_mul(f64_sub(tie, offset), inverse));
    const vf64 miss = f64_abs(f64_sub(f64_add(f64_mul(x, scale), offset), tie));
    doubtful = v_or(doubtful, v_and(f64_bits(miss), f64_ge(f64_splat(0x1p-12), miss)));
  }
  return !v_any(doubtful);
}

PC_INLINE snapper make_snapper(const map_params *params) {
  return (snapper){f32_splat(params->scale), f32_splat(params->offset + SNAP_LIFT)};
}

// Saturated to int16, and packed within blocks. The products must fit int32.
PC_INLINE vint snap(const snapper *by, vf32 first, vf32 second) {
  const vint lifted = i16_pack_i32(i32_round_f32(f32_fma(first, by->scale, by->lifted_offset)),
                                   i32_round_f32(f32_fma(second, by->scale, by->lifted_offset)));
  return i16_sub_sat(lifted, i16_splat(SNAP_LIFT));
}

PC_INLINE vint snap_u16(const snapper *by, vint x) {
  return snap(by, f32_from_i32(u16_widen0(x)), f32_from_i32(u16_widen1(x)));
}

PC_INLINE vint snap_i16(const snapper *by, vint x) {
  const vint sign = i16_sign(x);
  return snap(by, f32_from_i32(i16_zip0(x, sign)), f32_from_i32(i16_zip1(x, sign)));
}
