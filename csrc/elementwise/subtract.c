// Build: 32-byte vectors
#include "elementwise/map.h"

MAP_ROW(subtract_u8) { map_overflowing(row, u8_sub, u8_sub_sat); }
MAP_ROW(subtract_u8_to_i16) { map_widened(row, i16_sub); }
MAP_ROW(subtract_u16) { map_overflowing(row, i16_sub, u16_sub_sat); }
MAP_ROW(subtract_i16) { map_overflowing(row, i16_sub, i16_sub_sat); }
MAP_ROW(subtract_i32) { map_overflowing(row, i32_sub, i32_sub_sat); }
MAP_ROW(subtract_f32) { map_f32(row, f32_sub); }
MAP_ROW(subtract_f64) { map_f64(row, f64_sub); }

PC_KERNELS(MAP_KERNELS_FOR_EACH_TYPE(subtract, .from_bytes = subtract_u8_to_i16));
