// Repeating a pixel of any size.
#pragma once

#include "simd/simd.h"

// Fills `bytes` from its first `period` bytes.
PC_INLINE void repeat(char *out, int64_t period, int64_t bytes) {
  for (int64_t done = period; done < bytes; done *= 2)
    copy_short(out + done, out, pc_min(done, bytes - done));
}

PC_INLINE void fill(char *out, const char *pixel, int64_t size, int64_t bytes) {
  if (size == 1) {
    memset(out, *pixel, bytes);
    return;
  }
  copy_short(out, pixel, size);
  repeat(out, size, bytes);
}
