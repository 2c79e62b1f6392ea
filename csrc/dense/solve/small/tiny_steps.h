// What the tiny factorisations and solvers share. A square lies row after row in an array of
// vectors.
#pragma once

#include "dense/solve/small/small_pivots.h"
#include "dense/solve/small/small_steps.h"
#include "dense/solve/small/tiny.h"
#include "dense/solve/small/tiny_moves.h"

enum { MOST_TINY_ORDER = 6, MOST_CHOLESKY_ORDER = 8 }; // half of a square goes further

// A choice of lanes. AVX-512 keeps it in a mask register, where the vocabulary would widen it.
#if defined(PC_AVX512) && !defined(PC_AVX2) && defined(PC_FLOAT64)
typedef __mmask8 choice;
PC_INLINE choice exceeds(vreal a, vreal b) { return _mm512_cmp_pd_mask(a, b, _CMP_GT_OQ); }
PC_INLINE choice name_row(vint a, int row) { return _mm512_cmpeq_epi64_mask(a, i32_splat(row)); }
PC_INLINE vreal choose(choice lanes, vreal a, vreal b) { return _mm512_mask_blend_pd(lanes, b, a); }
#elif defined(PC_AVX512) && !defined(PC_AVX2)
typedef __mmask16 choice;
PC_INLINE choice exceeds(vreal a, vreal b) { return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ); }
PC_INLINE choice name_row(vint a, int row) { return _mm512_cmpeq_epi32_mask(a, i32_splat(row)); }
PC_INLINE vreal choose(choice lanes, vreal a, vreal b) { return _mm512_mask_blend_ps(lanes, b, a); }
#else
typedef vint choice;
PC_INLINE choice exceeds(vreal a, vreal b) { return REAL(gt)(a, b); }
PC_INLINE choice name_row(vint a, int row) { return i32_eq(a, i32_splat(row)); }
PC_INLINE vreal choose(choice lanes, vreal a, vreal b) { return REAL(select)(lanes, a, b); }
#endif

PC_INLINE void exchange_chosen(choice lanes, vreal *a, vreal *b) {
  const vreal first = *a, second = *b;
  *a = choose(lanes, second, first), *b = choose(lanes, first, second);
}

// Whether any lane has a zero or NaN on the diagonal.
PC_INLINE bool any_fails(const vreal *a, int order) {
  vint sound = i32_splat(-1);
  UNROLLED
    for (int k = 0; k < order; k++)
      sound = v_and(sound, REAL(gt)(REAL(abs)(a[k * order + k]), VZERO));
  return v_any(v_not(sound));
}

static __attribute__((noinline)) bool any_is_lost(vreal *factors, int order, bool symmetric) {
  const stack a = dense_stack(factors, order, order);
  if (symmetric)
    zero_lost_pivots(a, true);
  else if (order == 3)
    zero_lost_pivots(dense_stack(factors, 3, 3), false);
  else if (order == 4)
    zero_lost_pivots(dense_stack(factors, 4, 4), false);
  else
    zero_lost_pivots(a, false);
  return v_any(REAL(gt)(first_failure(a, 0, order), VZERO));
}

// Whether any pivot is lost. The test is rarely needed and works on a copy, so that the factors can
// stay in registers.
PC_INLINE bool examination_fails(const vreal *a, int order, bool symmetric) {
  vreal copy[MOST_CHOLESKY_ORDER * MOST_CHOLESKY_ORDER];
  UNROLLED
    for (int i = 0; i < order * order; i++)
      copy[i] = a[i];
  return any_is_lost(copy, order, symmetric);
}

PC_INLINE bool lu_fails(vreal *a, int order) {
  return __builtin_expect(!are_all_clear(dense_stack(a, order, order)), 0) &&
         examination_fails(a, order, false);
}

PC_INLINE vint pivot_of_column(const vreal *a, int order, int k) {
  vreal largest = REAL(abs)(a[k * order + k]), rows = REAL(from_bits)(i32_splat(k));
  UNROLLED
    for (int i = k + 1; i < order; i++) {
      const vreal size = REAL(abs)(a[i * order + k]);
      const choice larger = exceeds(size, largest);
      largest = choose(larger, size, largest);
      rows = choose(larger, REAL(from_bits)(i32_splat(i)), rows);
    }
  return REAL(bits)(rows);
}

PC_INLINE void factor_with_pivots(vreal *a, vint *pivots, int order, const char *squares) {
  UNROLLED
    for (int k = 0; k < order; k++) {
      fetch_for_step(squares, order, k);
      pivots[k] = pivot_of_column(a, order, k);
      UNROLLED
        for (int i = k + 1; i < order; i++) {
          const choice lanes = name_row(pivots[k], i);
          UNROLLED
            for (int j = 0; j < order; j++)
              exchange_chosen(lanes, &a[k * order + j], &a[i * order + j]);
        }
      UNROLLED
        for (int i = k + 1; i < order; i++) {
          a[i * order + k] = REAL(div)(a[i * order + k], a[k * order + k]);
          UNROLLED
            for (int j = k + 1; j < order; j++)
              a[i * order + j] = less_product(a[i * order + j], a[i * order + k], a[k * order + j]);
        }
    }
}

// Exchanges the rows of x. Pivots that we made ourselves (`own`) never name an earlier row, which
// halves the tests.
PC_INLINE void apply_pivots(vreal *x, const vint *pivots, int order, bool own) {
  UNROLLED
    for (int k = 0; k < order; k++) {
      UNROLLED
        for (int i = 0; i < order; i++)
          if (own ? i > k : i != k)
            exchange_chosen(name_row(pivots[k], i), &x[k], &x[i]);
    }
}

PC_INLINE void take_sweep(vreal *x, const vreal *a, int order, bool up, bool divides) {
  UNROLLED
    for (int step = 0; step < order; step++) {
      const int k = up ? order - 1 - step : step;
      if (divides)
        x[k] = REAL(div)(x[k], a[k * order + k]);
      UNROLLED
        for (int i = 0; i < order; i++)
          if (up ? i < k : i > k)
            x[i] = less_product(x[i], a[i * order + k], x[k]);
    }
}

// Returns `call` with the order as a constant last argument, if it is from 2 to MOST_TINY_ORDER.
#define RETURN_FOR_TINY_ORDER(order, call, ...)                                                    \
  switch (order) {                                                                                 \
  case 2:                                                                                          \
    return call(__VA_ARGS__, 2);                                                                   \
  case 3:                                                                                          \
    return call(__VA_ARGS__, 3);                                                                   \
  case 4:                                                                                          \
    return call(__VA_ARGS__, 4);                                                                   \
  case 5:                                                                                          \
    return call(__VA_ARGS__, 5);                                                                   \
  case 6:                                                                                          \
    return call(__VA_ARGS__, 6);                                                                   \
  }
