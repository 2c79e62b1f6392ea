// The curves of sRGB and of Lab. They neither divide nor fuse a product, so that integer pixels get
// the same bytes on every ISA and device.
#pragma once

#include "math/reals.h"

PC_INLINE reals raised(reals x, int n) {
  const reals square = x * x;
  return n == 3 ? square * x : n == 4 ? square * square : square * square * x;
}

// x^(-1/n) for a positive x and an n from 3 to 5. The bits of a float are nearly its logarithm,
// which gives a guess. One step of the binomial series is enough for a `rough` root.
PC_INLINE reals inverse_root(reals x, int n, bool rough) {
  const real_word one = (real_word)EXPONENT_BIAS << FRACTION_BITS;
  const real_word origin = (one - ((real_word)1 << FRACTION_BITS) / 20) / n * (n + 1);
  const words nth = (words){0} + ((real_word)(65536 / n) << (REAL_BITS - 16));
  reals root = (reals)(origin - REINTERPRET(words, u16_mulhi(to_vint((words)x), to_vint(nth))));
  const real first = 1. / n, second = (n + 1.) / (2 * n * n);
  const real third = (n + 1.) * (2 * n + 1) / (6 * n * n * n);
#pragma GCC unroll 2
  for (int step = 0; step < BY_WIDTH(1, 2); step++) {
    const reals error = 1 - x * raised(root, n);
    root += root * error * ((third * error + second) * error + first);
  }
  return rough ? root : root + root * first * (1 - x * raised(root, n));
}

PC_INLINE reals in_unit_range(reals x) { return no_more(no_less(x, 0), 1); }

PC_INLINE reals linear_from_srgb(reals x, bool rough) {
  x = in_unit_range(x);
  const reals base = x * (real)(1 / 1.055) + (real)(0.055 / 1.055);
  return choose((words)(x <= (real)0.04045), x * (real)(1 / 12.92),
                raised(base * inverse_root(base, 5, rough), 3));
}

// x^(5/12) is x^(1/3) times x^(1/12).
PC_INLINE reals srgb_from_linear(reals x, bool rough) {
  x = in_unit_range(x);
  const reals base = no_less(x, 0.0031308), root = inverse_root(base, 3, rough);
  const reals power = base * root * root * inverse_root(root, 4, rough);
  return choose((words)(x <= (real)0.0031308), x * (real)12.92,
                no_more(power * (real)1.055 - (real)0.055, 1));
}

// Lab's cube root is a straight line below this result.
#define LAB_KNEE (6. / 29)

PC_INLINE reals lab_root(reals x, bool rough) {
  const real knee = LAB_KNEE * LAB_KNEE * LAB_KNEE;
  const reals base = no_less(x, knee), root = inverse_root(base, 3, rough);
  return choose((words)(x <= knee), x * (real)(841. / 108) + (real)(4. / 29), base * root * root);
}

PC_INLINE reals lab_cube(reals x, bool rough) {
  (void)rough;
  return choose((words)(x <= (real)LAB_KNEE), (x - (real)(4. / 29)) * (real)(108. / 841),
                raised(x, 3));
}
