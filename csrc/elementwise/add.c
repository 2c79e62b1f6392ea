// Build: 32-byte vectors
#include "elementwise/map.h"

MAP_ROW(add_u8) { map_overflowing(row, u8_add, u8_add_sat); }
MAP_ROW(add_u8_to_i16) { map_widened(row, i16_add); }
MAP_ROW(add_u16) { map_overflowing(row, i16_add, u16_add_sat); }
MAP_ROW(add_i16) { map_overflowing(row, i16_add, i16_add_sat); }
MAP_ROW(add_i32) { map_overflowing(row, i32_add, i32_add_sat); }
MAP_ROW(add_f32) { map_f32(row, f32_add); }
MAP_ROW(add_f64) { map_f64(row, f64_add); }

PC_KERNELS(MAP_KERNELS_FOR_EACH_TYPE(add, .from_bytes = add_u8_to_i16));
