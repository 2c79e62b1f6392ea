// The reductions of single_reflections.h, with a matrix in each lane. The diagonals go to `values`
// and `side`, and each reflection goes into the vectors at once.
#pragma once

#include "dense/spectral/small.h"

// I - weight v v', where v has `length` entries and ends with a 1.
typedef struct {
  int length;
  vreal weight, v[MOST_ORDER];
} reflection;

// It takes `x` to its last place. Returns that entry.
static inline vreal find_reflection(reflection *h, const vreal *x, int64_t step, int length) {
  const vreal last = x[(length - 1) * step];
  vreal squares = VZERO;
  for (int j = 0; j < length - 1; j++)
    squares = REAL(fma)(x[j * step], x[j * step], squares);
  const vint needed = REAL(gt)(squares, REAL(splat)(SMALLEST_NORMAL / REAL_EPSILON));
  const vreal norm = signed_like(REAL(sqrt)(REAL(fma)(last, last, squares)), last);
  const vreal sum = REAL(select)(needed, REAL(add)(last, norm), REAL(splat)(1));
  for (int j = 0; j < length - 1; j++)
    h->v[j] = REAL(div)(x[j * step], sum);
  h->length = length, h->v[length - 1] = REAL(splat)(1);
  h->weight = REAL(select)(needed, REAL(div)(sum, norm), VZERO);
  return REAL(select)(needed, REAL(sub)(VZERO, norm), last);
}

PC_INLINE void reflect_some_rows(vreal *first, stack s, int rows, const reflection *h) {
  vreal sums[4];
  for (int i = 0; i < rows; i++)
    sums[i] = VZERO;
  for (int j = 0; j < h->length; j++)
    for (int i = 0; i < rows; i++)
      sums[i] = REAL(fma)(first[i * s.row_step + j * s.column_step], h->v[j], sums[i]);
  for (int i = 0; i < rows; i++)
    sums[i] = REAL(mul)(sums[i], h->weight);
  for (int j = 0; j < h->length; j++) {
    const vreal v = h->v[j];
    for (int i = 0; i < rows; i++) {
      vreal *x = first + i * s.row_step + j * s.column_step;
      *x = less_product(*x, sums[i], v);
    }
  }
}

// Multiplies the first `rows` rows by it, from the right.
static void reflect_rows(stack s, int64_t g, int rows, const reflection *h) {
  int i = 0;
  for (; i + 4 <= rows; i += 4)
    reflect_some_rows(entry(s, g, i, 0), s, 4, h);
  if (i + 2 <= rows)
    reflect_some_rows(entry(s, g, i, 0), s, 2, h), i += 2;
  if (i < rows)
    reflect_some_rows(entry(s, g, i, 0), s, 1, h);
}

PC_INLINE void reflect_both_sides(problem w, int64_t g, const reflection *h) {
  vreal *a = entry(w.a, g, 0, 0), p[MOST_ORDER], along = VZERO;
  for (int i = 0; i < h->length; i++) {
    vreal sum = VZERO;
    for (int j = 0; j < h->length; j++)
      sum = REAL(fma)(a[(*w.places)[i][j]], h->v[j], sum);
    p[i] = REAL(mul)(sum, h->weight);
    along = REAL(fma)(p[i], h->v[i], along);
  }
  along = REAL(mul)(along, halved(h->weight));
  for (int i = 0; i < h->length; i++, a += w.order) {
    const vreal v_i = h->v[i], p_i = p[i] = less_product(p[i], along, v_i);
    for (int j = 0; j <= i; j++)
      a[j] = REAL(sub)(a[j], REAL(fma)(v_i, p[j], REAL(mul)(p_i, h->v[j])));
  }
}

// Finishes row and column k.
PC_INLINE void condense(problem w, int64_t g, int k) {
  vreal *main = entry(w.values, g, 0, 0), *side = entry(w.side, g, 0, 0);
  reflection h;
  if (w.symmetric || k == 0) {
    main[k] = *entry(w.a, g, k, k);
  } else {
    main[k] = find_reflection(&h, entry(w.a, g, k, 0), 1, k + 1);
    reflect_rows(w.a, g, k, &h);
    reflect_rows(w.right, g, w.order, &h);
  }
  if (k == 0) {
    side[w.order - 1] = VZERO;
  } else if (k == 1) {
    side[0] = *entry(w.a, g, w.symmetric, !w.symmetric);
  } else if (w.symmetric) {
    side[k - 1] = find_reflection(&h, entry(w.a, g, k, 0), 1, k);
    reflect_both_sides(w, g, &h);
    reflect_rows(w.right, g, w.order - 1, &h);
  } else {
    side[k - 1] = find_reflection(&h, entry(w.a, g, 0, k), w.order, k);
    reflect_rows(turned(w.a), g, k, &h);
    reflect_rows(w.left, g, w.order - 1, &h);
  }
}
