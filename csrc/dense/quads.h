// Moving up to 16 bytes, without touching the rest and without a trip through memory.
#pragma once

#include "simd/real_lanes.h"

enum { QUADS = VECTOR_BYTES / 16, QUAD_LANES = REAL_LANES / QUADS }; // a quad is 16 bytes

typedef uint32_t quad __attribute__((vector_size(16)));
typedef uint64_t duo __attribute__((vector_size(16)));

// From 4 to 16 bytes, and then zeros.
PC_INLINE quad read_quad(const char *p, int64_t bytes) {
  quad low;
  uint64_t two;
  uint32_t one;
  if (bytes == 16) {
    memcpy(&low, p, 16);
  } else if (bytes == 4) {
    memcpy(&one, p, 4);
    low = (quad){one};
  } else {
    memcpy(&two, p, 8);
    low = (quad)(duo){two};
    if (bytes == 12) {
      memcpy(&one, p + 8, 4);
      low[2] = one;
    }
  }
  return low;
}

// Writes `bytes` modulo 16.
PC_INLINE void write_part_of_quad(char *to, quad rest, int64_t bytes) {
  if (bytes & 8) {
    memcpy(to, &(uint64_t){((duo)rest)[0]}, 8);
    to += 8, rest = (quad)(duo){((duo)rest)[1], ((duo)rest)[1]};
  }
  if (bytes & 4)
    memcpy(to, &(uint32_t){rest[0]}, 4);
}
