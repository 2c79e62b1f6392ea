#include "elementwise/map.h"

enum { AHEAD = 2048 };

MAP_ROW(blend_u8) {
  MAP_VECTORS (at) {
    // Spreading a mask over the channels pauses the streams, and the hardware is slow to resume.
    __builtin_prefetch(at.in[0] + AHEAD);
    __builtin_prefetch(at.in[1] + AHEAD);
    __builtin_prefetch(at.out + AHEAD);
    map_store(&at, 0, u8_mix(v_load(at.in[0]), v_load(at.in[1]), v_load(at.in[2])));
  }
}

PC_KERNELS(MAP_KERNEL(blend_u8, PC_U8, PC_U8));
