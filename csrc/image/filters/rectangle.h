// What the minimum, maximum and mean of a rectangle share.
#pragma once

#include "image/filters/walk.h"

typedef enum { MINIMUM, MAXIMUM, MEAN } reduction;

typedef struct {
  reduction kind;
  pc_dtype lanes;
} method;

// Along a long side, runs of about its square root are combined first, and each serves several
// outputs. A side is `runs` runs of `run` elements, and then single ones.
typedef struct {
  int64_t length, run, runs;
} side;

PC_INLINE side split_side(int64_t length) {
  const int64_t run = length > 7 ? (int64_t)__builtin_sqrtf(length) : 1;
  return (side){length, run, run > 1 ? (uint32_t)length / (uint32_t)run : 0};
}

PC_INLINE vint combine(method by, vint a, vint b) {
  if (by.kind == MEAN)
    return lanes_add(by.lanes, a, b);
  if (by.lanes == PC_U8)
    return by.kind == MINIMUM ? u8_min(a, b) : u8_max(a, b);
  return by.kind == MINIMUM ? i32_min(a, b) : i32_max(a, b);
}

// Each kept vector has taken in one row fewer than the one before it.
PC_INLINE vint reduce_down(method by, vint kept[], int size, vint newest) {
  const vint result = combine(by, kept[0], newest);
  for (int k = 0; k < size - 1; k++)
    kept[k] = k < size - 2 ? combine(by, kept[k + 1], newest) : newest;
  return result;
}
