// Integer products without a scale, and float products.
#include "elementwise/map.h"
#include "elementwise/wide.h"

PC_INLINE vint u8_limit(vint a, bool wrap) {
  return wrap ? v_and(a, i16_splat(255)) : u16_min(a, i16_splat(255));
}

PC_INLINE void u8_unscaled(const map_row *row, bool wrap) {
  MAP_VECTORS (at) {
    const vint a = map_load(&at, 0, 0), b = map_load(&at, 1, 0);
    map_store(&at, 0,
              u8_pack_i16(u8_limit(u8_mul_wide0(a, b), wrap), u8_limit(u8_mul_wide1(a, b), wrap)));
  }
}

MAP_ROW(multiply_u8) {
  if (row->params->wrap)
    u8_unscaled(row, true);
  else
    u8_unscaled(row, false);
}

PC_INLINE vint u16_mul_sat(vint a, vint b) {
  return v_or(i16_mul(a, b), v_not(i16_eq(u16_mulhi(a, b), v_zero())));
}
PC_INLINE vint i16_mul_sat(vint a, vint b) {
  return i16_pack_i32(i16_mul_wide0(a, b), i16_mul_wide1(a, b));
}

MAP_ROW(multiply_u16) { map_overflowing(row, i16_mul, u16_mul_sat); }
MAP_ROW(multiply_i16) { map_overflowing(row, i16_mul, i16_mul_sat); }

PC_INLINE vint i32_mul_sat(vint a, vint b) { return narrow(wide_product(a, b), v_zero(), false); }

MAP_ROW(multiply_i32) { map_overflowing(row, i32_mul, i32_mul_sat); }

MAP_ROW(multiply_f32) {
  if (row->params->scale == 1)
    return map_f32(row, f32_mul);
  const vf32 scale = f32_splat(row->params->scale);
  MAP_VECTORS (at)
    map_store(&at, 0, f32_bits(f32_mul(f32_mul(f32_load(at.in[0]), f32_load(at.in[1])), scale)));
}

MAP_ROW(multiply_f64) {
  const vf64 scale = f64_splat(row->params->scale);
  MAP_VECTORS (at)
    map_store(&at, 0, f64_bits(f64_mul(f64_mul(f64_load(at.in[0]), f64_load(at.in[1])), scale)));
}

PC_KERNELS(MAP_KERNELS_FOR_EACH_TYPE(multiply));
