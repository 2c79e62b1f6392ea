// Build: 32-byte vectors
#include "elementwise/map.h"

PC_INLINE vint u16_distance(vint a, vint b) { return i16_sub(u16_max(a, b), u16_min(a, b)); }
PC_INLINE vint i16_distance(vint a, vint b) { return i16_sub_sat(i16_max(a, b), i16_min(a, b)); }
PC_INLINE vint i32_distance(vint a, vint b) {
  return u32_min(i32_sub(i32_max(a, b), i32_min(a, b)), i32_splat(INT32_MAX));
}
PC_INLINE vf32 f32_distance(vf32 a, vf32 b) { return f32_abs(f32_sub(a, b)); }
PC_INLINE vf64 f64_distance(vf64 a, vf64 b) { return f64_abs(f64_sub(a, b)); }

MAP_ROW(absdiff_u8) { map_integers(row, u8_absdiff); }
MAP_ROW(absdiff_u8_to_i16) { map_widened(row, i16_distance); }
MAP_ROW(absdiff_u16) { map_integers(row, u16_distance); }
MAP_ROW(absdiff_i16) { map_integers(row, i16_distance); }
MAP_ROW(absdiff_i32) { map_integers(row, i32_distance); }
MAP_ROW(absdiff_f32) { map_f32(row, f32_distance); }
MAP_ROW(absdiff_f64) { map_f64(row, f64_distance); }

PC_KERNELS(MAP_KERNELS_FOR_EACH_TYPE(absdiff, .from_bytes = absdiff_u8_to_i16));
