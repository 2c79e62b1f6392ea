// The product of one sparse row with several right-hand sides, whose columns are the lanes.
#pragma once

#include "sparse/numbers.h"

#ifdef PC_NEON
enum { SIDE_VECTORS = 8 };
#else
enum { SIDE_VECTORS = 4 };
#endif

// Entry k is values[k * step * parts] in column columns[k * column_step].
typedef struct {
  const real *values;
  const int32_t *columns;
  int64_t count, step, column_step;
} entries;

// Sums `vectors` vectors of the rows of x, or just `width` reals if that is less than one.
PC_INLINE void weigh_rows(vreal *results, entries row, const char *x, int64_t stride, int vectors,
                          int64_t width, real sign, int parts) {
  vreal by_real[SIDE_VECTORS], by_imaginary[SIDE_VECTORS];
  for (int v = 0; v < vectors; v++)
    by_real[v] = by_imaginary[v] = VZERO;
  for (int64_t k = 0; k < row.count; k++) {
    const real *value = row.values + k * row.step * parts;
    const real *side = (const real *)(x + row.columns[k * row.column_step] * stride);
    __asm__("" : "+r"(side)); // or the compiler spends a register on each vector's offset
#pragma GCC unroll 8
    for (int v = 0; v < vectors; v++) {
      const vreal part = load_up_to(side + v * REAL_LANES, width);
      by_real[v] = REAL(fma)(REAL(splat)(value[0]), part, by_real[v]);
      if (parts == 2)
        by_imaginary[v] = REAL(fma)(REAL(splat)(value[1]), part, by_imaginary[v]);
    }
  }
#pragma GCC unroll 8
  for (int v = 0; v < vectors; v++)
    results[v] = parts == 1
                     ? by_real[v]
                     : REAL(fma)(swapped(by_imaginary[v]), alternating(-sign, sign), by_real[v]);
}

// Gets each vector of a row's products: `count` reals, or a whole one, from real `at` on.
typedef void finisher(const void *context, vreal product, int64_t at, int64_t count, int parts);

PC_INLINE void multiply_sides(entries row, const char *x, int64_t stride, int64_t width, real sign,
                              int parts, finisher finish, const void *context) {
  vreal results[SIDE_VECTORS];
  int64_t at = 0;
  for (; at + SIDE_VECTORS * REAL_LANES <= width; at += SIDE_VECTORS * REAL_LANES) {
    weigh_rows(results, row, x + at * sizeof(real), stride, SIDE_VECTORS, REAL_LANES, sign, parts);
#pragma GCC unroll 8
    for (int v = 0; v < SIDE_VECTORS; v++)
      finish(context, results[v], at + v * REAL_LANES, REAL_LANES, parts);
  }
#pragma GCC unroll 2
  for (int vectors = SIDE_VECTORS / 2; vectors > 1; vectors -= 2)
    if (at + vectors * REAL_LANES <= width) {
      weigh_rows(results, row, x + at * sizeof(real), stride, vectors, REAL_LANES, sign, parts);
      for (int v = 0; v < vectors; v++, at += REAL_LANES)
        finish(context, results[v], at, REAL_LANES, parts);
    }
  for (; at < width; at += REAL_LANES) {
    weigh_rows(results, row, x + at * sizeof(real), stride, 1, width - at, sign, parts);
    finish(context, results[0], at, width - at, parts);
  }
}
