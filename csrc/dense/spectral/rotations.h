// Plane rotations, and those that Jacobi's method takes with a matrix in each lane.
#pragma once

#include "dense/spectral/spectral.h"

// The tangent of half the angle stands for the cosine, so a small rotation adds a small term and
// rounds once. With a sine of 0 it changes nothing, but for the sign of a zero.
typedef struct {
  vreal sine, half_tangent;
} rotation;

// By an angle of at most 90 degrees, towards (x, y), which is `length` from the origin.
PC_INLINE rotation rotation_to(vreal x, vreal y, vreal length) {
  return (rotation){REAL(div)(y, length), REAL(div)(y, REAL(add)(length, x))};
}

PC_INLINE void rotate(vreal *x, vreal *y, rotation r) {
  const vreal a = *x, b = *y;
  *x = REAL(fma)(r.sine, less_product(b, r.half_tangent, a), a);
  *y = less_product(b, r.sine, REAL(fma)(r.half_tangent, b, a));
}

// Either zero counts as positive.
PC_INLINE vreal signed_like(vreal size, vreal x) {
  const vint sign = v_and(REAL(gt)(VZERO, x), REAL(bits)(REAL(splat)(-0.0)));
  return REAL(from_bits)(v_or(REAL(bits)(size), sign));
}

// tan(atan(y / x) / 2), or 0 for a negligible y.
PC_INLINE vreal tangent_of_half(vreal x, vreal y, vreal negligible) {
  y = only_in(REAL(gt)(REAL(abs)(y), negligible), y);
  const vreal radius = REAL(sqrt)(REAL(fma)(y, y, REAL(fma)(x, x, REAL(splat)(SMALLEST_NORMAL))));
  return REAL(div)(y, REAL(add)(x, signed_like(radius, x)));
}

PC_INLINE vreal halved(vreal x) { return REAL(mul)(x, REAL(splat)(0.5)); }

// A block [a b; c d] is a multiple of a rotation plus a multiple of a reflection. It turns diagonal
// with half the sum of their angles from the left, and half the difference from the right.
typedef struct {
  vreal of_rotation, of_reflection; // tangents of half the angles. A symmetric block has no first
} block_angles;

// Gives `a` and `d` the values that they will have.
PC_INLINE block_angles angles_of(vreal *a, vreal b, vreal c, vreal *d, vreal negligible,
                                 bool symmetric) {
  const vreal even = symmetric ? c : halved(REAL(add)(c, b));
  const vreal t = tangent_of_half(halved(REAL(sub)(*a, *d)), even, negligible);
  if (symmetric) {
    *a = REAL(fma)(t, even, *a), *d = less_product(*d, t, even);
    return (block_angles){VZERO, t};
  }
  const vreal skew = halved(REAL(sub)(c, b));
  const vreal s = tangent_of_half(halved(REAL(add)(*a, *d)), skew, negligible);
  const vreal gain = REAL(mul)(s, skew);
  *a = REAL(add)(*a, REAL(fma)(t, even, gain)), *d = REAL(add)(*d, less_product(gain, t, even));
  return (block_angles){s, t};
}

PC_INLINE void find_rotations(rotation *left, rotation *right, block_angles angles,
                              bool symmetric) {
  const vreal one = REAL(splat)(1), s = angles.of_rotation, t = angles.of_reflection;
  if (symmetric) {
    *right = rotation_to(one, t, REAL(sqrt)(REAL(fma)(t, t, one)));
    return;
  }
  const vreal length = REAL(sqrt)(REAL(mul)(REAL(fma)(s, s, one), REAL(fma)(t, t, one)));
  *left = rotation_to(less_product(one, s, t), REAL(add)(t, s), length);
  *right = rotation_to(REAL(fma)(s, t, one), REAL(sub)(t, s), length);
}
