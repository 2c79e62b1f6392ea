// What a reduction needs of its function: combining two tiles, and folding rows to one element.
#pragma once

#include "expression/step.h"
#include "platform/compiler.h"

// Each row has any positive count of elements, and follows the one before.
typedef void fold_function(char *out, int64_t out_stride, const char *values, int64_t rows,
                           int64_t count);

PC_INLINE vint moved_down(vint x, int bytes) {
  typedef uint8_t lanes __attribute__((vector_size(VECTOR_BYTES)));
  const lanes order = {0,  1,  2,  3,  4,  5,  6,  7,  8,
                       9,  10, 11, 12, 13, 14, 15,
#if defined(PC_AVX2)
                       16, 17, 18, 19, 20, 21, 22, 23, 24,
                       25, 26, 27, 28, 29, 30, 31
#endif
  };
  lanes all;
  memcpy(&all, &x, VECTOR_BYTES);
  all = PC_SHUFFLE(all, all, order ^ (uint8_t)bytes);
  return v_load(&all);
}

// Lane k of this many bytes takes every element whose index is k modulo the number of lanes, and
// the lanes are then halved down to one. So every ISA adds in the same order.
enum { FOLD_BYTES = 128, FOLD_VECTORS = FOLD_BYTES / VECTOR_BYTES };

PC_INLINE void fold_row(char *out, const char *next, const char *end, int size, bool is_sum,
                        vint word(vint, vint, vint)) {
  const vint neutral = is_sum ? v_zero() : splat_element(next, size);
  vint lanes[FOLD_VECTORS];
#pragma GCC unroll 8
  for (int k = 0; k < FOLD_VECTORS; k++)
    lanes[k] = neutral;
  for (; next + FOLD_BYTES <= end; next += FOLD_BYTES)
#pragma GCC unroll 8
    for (int k = 0; k < FOLD_VECTORS; k++)
      lanes[k] = word(lanes[k], v_load(next + k * VECTOR_BYTES), neutral);
  char rest[FOLD_BYTES];
  if (next < end) {
#pragma GCC unroll 8
    for (int k = 0; k < FOLD_VECTORS; k++)
      v_store(rest + k * VECTOR_BYTES, neutral);
    copy_short(rest, next, end - next);
#pragma GCC unroll 8
    for (int k = 0; k < FOLD_VECTORS; k++)
      lanes[k] = word(lanes[k], v_load(rest + k * VECTOR_BYTES), neutral);
  }
#pragma GCC unroll 8
  for (int k = FOLD_VECTORS - 1; k > 0; k--) {
    const int half = k >= 4 ? 4 : k >= 2 ? 2 : 1;
    lanes[k - half] = word(lanes[k - half], lanes[k], neutral);
  }
#pragma GCC unroll 8
  for (int bytes = VECTOR_BYTES / 2; bytes >= size; bytes /= 2)
    lanes[0] = word(lanes[0], moved_down(lanes[0], bytes), neutral);
  memcpy(out, &lanes[0], size);
}

// Defines `fold_<name>` and `combine_<name>`, for the step of that name.
#define REDUCTION(name, size, is_sum)                                                              \
  PC_FUNCTION(fold_##name, char *out, int64_t out_stride, const char *values, int64_t rows,        \
              int64_t count) {                                                                     \
    for (; rows > 0; rows--, out += out_stride, values += count * (size))                          \
      fold_row(out, values, values + count * (size), size, is_sum, name##_lanes);                  \
  }                                                                                                \
  LANEWISE(combine_##name, size, name##_lanes(a, b, b))
