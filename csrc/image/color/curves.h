// The curves of sRGB and of Lab. They neither divide nor fuse a product, so that integer pixels get
// the same bytes on every ISA and device.
#pragma once

#include "math/reals.h"

// Each curve is a long chain, so several vectors take each of its steps together, in place.
enum { TOGETHER = 4 };
#define EACH_VECTOR _Pragma("GCC unroll 4") for (int k = 0; k < TOGETHER; k++)
typedef void curve(reals x[TOGETHER], bool rough);

PC_INLINE reals raised(reals x, int n) {
  const reals square = x * x;
  return n == 3 ? square * x : n == 4 ? square * square : square * square * x;
}

// x^(-1/n) for a positive x and an n from 3 to 5. The bits of a float are nearly its logarithm,
// which gives a guess. One step of the binomial series is enough for a `rough` root.
PC_INLINE void inverse_roots(reals root[], const reals x[], int n, bool rough) {
  const real_word one = (real_word)EXPONENT_BIAS << FRACTION_BITS;
  const real_word origin = (one - ((real_word)1 << FRACTION_BITS) / 20) / n * (n + 1);
  const words nth = (words){0} + ((real_word)(65536 / n) << (REAL_BITS - 16));
  EACH_VECTOR root[k] =
      (reals)(origin - REINTERPRET(words, u16_mulhi(to_vint((words)x[k]), to_vint(nth))));
  const real first = 1. / n, second = (n + 1.) / (2 * n * n);
  const real third = (n + 1.) * (2 * n + 1) / (6 * n * n * n);
  reals error[TOGETHER];
#pragma GCC unroll 2
  for (int step = 0; step < BY_WIDTH(1, 2); step++) {
    EACH_VECTOR error[k] = 1 - x[k] * raised(root[k], n);
    EACH_VECTOR root[k] += root[k] * error[k] * ((third * error[k] + second) * error[k] + first);
  }
  if (rough)
    return;
  EACH_VECTOR error[k] = 1 - x[k] * raised(root[k], n);
  EACH_VECTOR root[k] += root[k] * first * error[k];
}

PC_INLINE reals in_unit_range(reals x) { return no_more(no_less(x, 0), 1); }

PC_INLINE void linear_from_srgb(reals x[], bool rough) {
  reals base[TOGETHER], root[TOGETHER];
  EACH_VECTOR x[k] = in_unit_range(x[k]);
  EACH_VECTOR base[k] = x[k] * (real)(1 / 1.055) + (real)(0.055 / 1.055);
  inverse_roots(root, base, 5, rough);
  EACH_VECTOR x[k] = choose((words)(x[k] <= (real)0.04045), x[k] * (real)(1 / 12.92),
                            raised(base[k] * root[k], 3));
}

// x^(5/12) is x^(1/3) times x^(1/12).
PC_INLINE void srgb_from_linear(reals x[], bool rough) {
  reals base[TOGETHER], root[TOGETHER], twelfth[TOGETHER];
  EACH_VECTOR x[k] = in_unit_range(x[k]);
  EACH_VECTOR base[k] = no_less(x[k], 0.0031308);
  inverse_roots(root, base, 3, rough);
  inverse_roots(twelfth, root, 4, rough);
  EACH_VECTOR {
    const reals power = base[k] * root[k] * root[k] * twelfth[k];
    x[k] = choose((words)(x[k] <= (real)0.0031308), x[k] * (real)12.92,
                  no_more(power * (real)1.055 - (real)0.055, 1));
  }
}

// Lab's cube root is a straight line below this result.
#define LAB_KNEE (6. / 29)

PC_INLINE void lab_root(reals x[], bool rough) {
  const real knee = LAB_KNEE * LAB_KNEE * LAB_KNEE;
  reals base[TOGETHER], root[TOGETHER];
  EACH_VECTOR base[k] = no_less(x[k], knee);
  inverse_roots(root, base, 3, rough);
  EACH_VECTOR x[k] = choose((words)(x[k] <= knee), x[k] * (real)(841. / 108) + (real)(4. / 29),
                            base[k] * root[k] * root[k]);
}

PC_INLINE void lab_cube(reals x[], bool rough) {
  (void)rough;
  EACH_VECTOR x[k] = choose((words)(x[k] <= (real)LAB_KNEE),
                            (x[k] - (real)(4. / 29)) * (real)(108. / 841), raised(x[k], 3));
}
