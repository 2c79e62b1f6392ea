// Build: 32-byte vectors
#include "elementwise/map.h"

MAP_ROW(floor_f32) {
  MAP_VECTORS (at)
    map_store(&at, 0, f32_bits(f32_floor(f32_load(at.in[0]))));
}

MAP_ROW(floor_f64) {
  MAP_VECTORS (at)
    map_store(&at, 0, f64_bits(f64_floor(f64_load(at.in[0]))));
}

PC_KERNELS(MAP_KERNEL(floor_f32, PC_F32, PC_F32), MAP_KERNEL(floor_f64, PC_F64, PC_F64));
