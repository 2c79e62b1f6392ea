// Booleans are bytes of 0 or 1. Comparisons make them of masks, and `where` makes masks of them.
#pragma once

#include "expression/instruction.h"

// A block of lanes of any size, narrowed to one vector of bytes.
PC_INLINE vint narrow_masks(vint masks[8], int size) {
  for (int k = 0; k < 4 && size == 8; k++)
    masks[k] = i32_from_masks(masks[2 * k], masks[2 * k + 1]);
  for (int k = 0; k < 2 && size >= 4; k++)
    masks[k] = i16_from_i32(masks[2 * k], masks[2 * k + 1]);
  return size == 1 ? masks[0] : v_order(u8_pack_masks(masks[0], masks[1]));
}

PC_INLINE void compare_block(block here, int size, vint test(vint, vint)) {
  vint masks[8];
#pragma GCC unroll 8
  for (int k = 0; k < size; k++)
    masks[k] = test(v_load(here.a + k * VECTOR_BYTES), v_load(here.b + k * VECTOR_BYTES));
  v_store(here.out, v_and(narrow_masks(masks, size), u8_splat(1)));
}

// `mask` is made from the vints `a` and `b`.
#define COMPARISON(name, size, mask)                                                               \
  PC_INLINE vint name##_lanes(vint a, vint b) { return (mask); }                                   \
  PC_INLINE void name##_block(block here) { compare_block(here, size, name##_lanes); }             \
  INSTRUCTION(name) { each_block(at, 1, size, size, name##_block); }

// Each 32-bit lane of the first or second half of a vector, beside one of another's.
PC_INLINE vint i64_join(vint low, vint high, int half) {
  typedef int32_t lanes __attribute__((vector_size(VECTOR_BYTES)));
  static const int32_t ORDER[] = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
  lanes a, b, order;
  memcpy(&a, &low, VECTOR_BYTES), memcpy(&b, &high, VECTOR_BYTES);
  memcpy(&order, ORDER, VECTOR_BYTES);
  const lanes joined =
      __builtin_shuffle(a, b, order % 16 + order / 16 * I32_LANES + half * F64_LANES);
  return v_load(&joined);
}
