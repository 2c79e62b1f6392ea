#include "elementwise/map.h"

MAP_ROW(blend_u8) {
  MAP_VECTORS (at)
    map_store(&at, 0, u8_mix(v_load(at.in[0]), v_load(at.in[1]), v_load(at.in[2])));
}

PC_KERNELS(MAP_KERNEL(blend_u8, PC_U8, PC_U8));
