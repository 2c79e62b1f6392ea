// Integer products without a scale.
//
// Build: 32-byte vectors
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

PC_KERNELS(MAP_KERNEL(multiply_u8, PC_U8, PC_U8), MAP_KERNEL(multiply_u16, PC_U16, PC_U16),
           MAP_KERNEL(multiply_i16, PC_I16, PC_I16), MAP_KERNEL(multiply_i32, PC_I32, PC_I32));
