// The arithmetic that both regimes of Householder's QR share. householder.cl does the same.
//
// A reflector is I - tau * v @ v.T, where v starts with 1. It takes a column to (beta, 0, ...),
// with LAPACK's signs. Each column is first scaled by a power of two, which changes no digit.
#pragma once

#include "dense/solve/pivots.h"

// Scaling takes a column's largest entry to LEVEL, so that no sum of squares overflows. What is
// left of it later may be below TINY, and is then multiplied by LIFT before it is squared.
#if defined(PC_FLOAT64)
#define LEVEL 0x1p256
#define TINY 0x1p-300
#define LIFT 0x1p700
#define ROOT_OF_RANGE 0x1p511
#else
#define LEVEL 0x1p32f
#define TINY 0x1p-40f
#define LIFT 0x1p100f
#define ROOT_OF_RANGE 0x1p63f
#endif

// It is 0 for a column that is not finite, which then turns to NaN.
PC_INLINE vreal scale_for(vreal largest) {
  const vint exponent = v_and(REAL(bits)(largest), REAL(bits)(REAL(splat)(__builtin_inf())));
  return REAL(div)(REAL(splat)(LEVEL),
                   greater(REAL(from_bits)(exponent), REAL(splat)(LEVEL * LEAST_NORMAL)));
}

PC_INLINE vreal within_root_of_range(vreal scale) {
  return REAL(min)(greater(scale, REAL(splat)(1 / ROOT_OF_RANGE)), REAL(splat)(ROOT_OF_RANGE));
}

// x * up / down, in two steps of one direction, since the ratio itself may be out of range.
PC_INLINE vreal rescaled(vreal x, vreal up, vreal down) {
  const vreal near_up = within_root_of_range(up), near_down = within_root_of_range(down);
  const vreal rest = REAL(div)(REAL(div)(up, near_up), REAL(div)(down, near_down));
  return REAL(mul)(REAL(mul)(x, REAL(div)(near_up, near_down)), rest);
}

// The rest of v is the rest of the column, times `lift` and then times `factor`.
typedef struct {
  vreal beta, tau, lift, factor;
} reflector;

PC_INLINE vint are_tiny(vreal squares) { return REAL(gt)(REAL(splat)(TINY * TINY), squares); }

// For a column that starts with `first`. `squares` is the sum of those of the rest. `lifted` is
// the same after a LIFT, or if no lane is tiny, `squares` again.
PC_INLINE reflector reflector_of(vreal first, vreal squares, vreal lifted) {
  const vreal one = REAL(splat)(1);
  const vint is_done = REAL(eq)(lifted, VZERO);
  const vint lifts = v_and(are_tiny(squares), are_tiny(REAL(mul)(first, first)));
  const vreal lift = REAL(select)(lifts, REAL(splat)(LIFT), one), top = REAL(mul)(first, lift);
  const vreal norm = REAL(sqrt)(REAL(fma)(top, top, REAL(select)(lifts, lifted, squares)));
  const vint sign = v_and(REAL(bits)(first), REAL(bits)(REAL(splat)(-0.0)));
  const vreal away = REAL(from_bits)(v_or(REAL(bits)(norm), sign)), gap = REAL(add)(top, away);
  const vreal beta = REAL(mul)(away, REAL(select)(lifts, REAL(splat)(-1 / LIFT), REAL(splat)(-1)));
  return (reflector){REAL(select)(is_done, first, beta),
                     REAL(select)(is_done, VZERO, REAL(div)(gap, away)), lift,
                     REAL(select)(is_done, VZERO, REAL(div)(one, gap))};
}

// Column k depends on those before it if some sum of them all, in which each has the norm 1 and the
// weights have the norm 1 too, is no more than rounding noise. The weights that come nearest are
// column k of the inverse of R, so this bounds the sum of their squares. Noise grows with the
// length of a sum, until it is taken in blocks.
PC_INLINE real most_squared_weights(int64_t rows_left) {
  const real noise = (8 + pc_min(rows_left, 256) / 4) * REAL_EPSILON;
  return 1 / (noise * noise);
}
