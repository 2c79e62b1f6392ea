// The QR iterations of single_chasing.h, with a matrix in each lane. All lanes work on the same
// last row, and each has a block of its own that ends there.
#pragma once

#include "dense/spectral/small_reflections.h"

// Matrices are in units of about their largest entry.
#define NEGLIGIBLE REAL(splat)(REAL_EPSILON / 8)

typedef struct {
  vreal cosine, length;
  rotation turn;
} givens;

// Takes (x, y) to (length, 0) in the `lanes`, and changes nothing in the others.
PC_INLINE givens givens_of(vreal x, vreal y, vint lanes) {
  const vreal squares = REAL(fma)(x, x, REAL(mul)(y, y));
  lanes = v_and(lanes, REAL(gt)(squares, REAL(splat)(SMALLEST_NORMAL / REAL_EPSILON)));
  const vreal length = signed_like(REAL(sqrt)(squares), x);
  const rotation turn = rotation_to(x, y, length);
  return (givens){REAL(select)(lanes, REAL(div)(x, length), REAL(splat)(1)),
                  REAL(select)(lanes, length, x),
                  {only_in(lanes, turn.sine), only_in(lanes, turn.half_tangent)}};
}

// One group's step, on its way down the diagonals.
typedef struct {
  int64_t group;
  vreal *main, *side;
  vint inside[MOST_ORDER + 1]; // [k + 1] has the lanes whose block holds side[k]
  vreal start;                 // `x` in the first row of the block
  vreal x, y, joint, here;     // the next rotation takes y into x, and turns the other two
  rotation left, right;
} chase;

PC_INLINE vreal hypotenuse(vreal x, vreal y) {
  return REAL(sqrt)(REAL(fma)(x, x, REAL(mul)(y, y)));
}

// What the block's first entry becomes under Wilkinson's shift.
PC_INLINE vreal symmetric_start(vreal first, vreal a, vreal b, vreal d) {
  const vreal gap = halved(REAL(sub)(a, d));
  const vreal divisor = REAL(add)(gap, signed_like(hypotenuse(gap, b), gap));
  return REAL(add)(REAL(sub)(first, d), REAL(div)(REAL(mul)(b, b), divisor));
}

// The shift is the singular value of [a b; 0 d] that is nearer d.
PC_INLINE vreal general_start(vreal first, vreal a, vreal b, vreal d) {
  const vreal sum = REAL(add)(hypotenuse(REAL(add)(a, d), b), hypotenuse(REAL(sub)(a, d), b));
  const vint ends_large = REAL(gt)(REAL(mul)(d, d), REAL(fma)(a, a, REAL(mul)(b, b)));
  const vreal shift =
      REAL(select)(ends_large, halved(sum), REAL(div)(REAL(mul)(a, d), halved(sum)));
  return REAL(div)(REAL(mul)(REAL(sub)(first, shift), REAL(add)(first, shift)), first);
}

// Drops what is negligible, and finds the blocks. Returns the lanes that have one.
PC_INLINE vint find_blocks(problem w, chase *c, int last, int stalled) {
  const vreal *main = c->main;
  vreal noise =
      REAL(splat)(noise_of(w.symmetric) + REAL_EPSILON / 4 * pc_max(stalled - PATIENT_STEPS, 0));
  vreal first = main[last];
  vint inside = i32_splat(-1), has_zero = v_zero();
  for (int k = last - 1; k >= 0; k--, noise = REAL(splat)(noise_of(w.symmetric))) {
    const vreal size = REAL(abs)(main[k]), beside = REAL(add)(size, REAL(abs)(main[k + 1]));
    const vint matters = REAL(gt)(REAL(abs)(c->side[k]), REAL(fma)(noise, beside, NEGLIGIBLE));
    c->side[k] = only_in(matters, c->side[k]);
    c->inside[k + 1] = inside = v_and(inside, matters);
    first = REAL(select)(inside, main[k], first);
    has_zero = v_or(has_zero, v_and(inside, REAL(gt)(NEGLIGIBLE, size)));
  }
  c->inside[0] = v_zero();
  c->x = c->y = c->joint = VZERO, c->here = main[0];
  const vreal a = main[last - 1], b = c->side[last - 1], d = main[last];
  // Steps without a shift split a block at a zero on its diagonal, and move that to the end.
  c->start = w.symmetric ? symmetric_start(first, a, b, d)
                         : REAL(select)(has_zero, first, general_start(first, a, b, d));
  return c->inside[last];
}

// The rotation of columns k and k + 1.
PC_INLINE givens advance_right(chase *c, int k) {
  const vint goes_on = c->inside[k];
  c->joint = REAL(select)(goes_on, c->joint, c->side[k]);
  const givens r = givens_of(REAL(select)(goes_on, c->x, c->start),
                             REAL(select)(goes_on, c->y, c->side[k]), c->inside[k + 1]);
  if (k > 0)
    c->side[k - 1] = REAL(select)(goes_on, r.length, c->side[k - 1]);
  c->right = r.turn;
  return r;
}

PC_INLINE void advance_symmetric(chase *c, int k, givens r) {
  const vreal mixed = REAL(fma)(REAL(sub)(c->main[k + 1], c->here), r.turn.sine,
                                REAL(mul)(REAL(add)(c->joint, c->joint), r.cosine));
  c->main[k] = REAL(fma)(r.turn.sine, mixed, c->here);
  c->here = less_product(c->main[k + 1], r.turn.sine, mixed);
  c->x = REAL(fma)(r.cosine, mixed, REAL(sub)(VZERO, c->joint));
  c->y = REAL(mul)(r.turn.sine, c->side[k + 1]), c->joint = REAL(mul)(r.cosine, c->side[k + 1]);
}

// The rotation of rows k and k + 1, which takes back what `r` put below the diagonal.
PC_INLINE void advance_left(chase *c, int k, givens r) {
  const vreal sine = r.turn.sine, below = REAL(mul)(r.cosine, c->main[k + 1]);
  const vreal above = less_product(REAL(mul)(r.cosine, c->joint), sine, c->here);
  const givens l = givens_of(REAL(fma)(r.cosine, c->here, REAL(mul)(sine, c->joint)),
                             REAL(mul)(sine, c->main[k + 1]), c->inside[k + 1]);
  c->main[k] = l.length, c->left = l.turn;
  c->x = REAL(fma)(l.cosine, above, REAL(mul)(l.turn.sine, below));
  c->here = less_product(REAL(mul)(l.cosine, below), l.turn.sine, above);
  c->y = REAL(mul)(l.turn.sine, c->side[k + 1]), c->joint = REAL(mul)(l.cosine, c->side[k + 1]);
}

// The groups take turns, so that their roots and quotients overlap.
PC_INLINE void take_steps(problem w, chase *chases, int count, int last) {
  for (int k = 0; k < last; k++) {
    givens right[MOST_GROUPS];
    for (int i = 0; i < count; i++) {
      right[i] = advance_right(&chases[i], k);
      if (w.symmetric)
        advance_symmetric(&chases[i], k, right[i]);
    }
    for (int i = 0; i < count && !w.symmetric; i++)
      advance_left(&chases[i], k, right[i]);
    for (const chase *c = chases; c < chases + count; c++)
      rotate_vectors(w, c->group, k, k + 1, w.symmetric ? c->right : c->left, c->right);
  }
  for (chase *c = chases; c < chases + count; c++)
    c->main[last] = c->here, c->side[last - 1] = c->x;
}

PC_INLINE void swap(vreal *x, vreal *y) {
  const vreal first = *x;
  *x = *y, *y = first;
}

// Of both rows and columns, for the reason that single.c gives.
PC_INLINE void reverse_matrix(problem w, int64_t g) {
  const int last = w.order - 1;
  for (int i = 0; i <= last; i++)
    for (int j = 0; j < row_length(w, i); j++)
      if (w.symmetric && i + j < last)
        swap(entry(w.a, g, i, j), entry(w.a, g, last - j, last - i));
      else if (!w.symmetric && (i * w.order + j) * 2 < w.order * w.order)
        swap(entry(w.a, g, i, j), entry(w.a, g, last - i, last - j));
}

PC_INLINE void reverse_rows(stack s, int64_t g) {
  for (int i = 0; i < s.rows / 2; i++)
    for (int j = 0; j < s.columns; j++)
      swap(entry(s, g, i, j), entry(s, g, s.rows - 1 - i, j));
}

PC_INLINE void condense_and_chase(const tile *t, problem w) {
  for (int g = 0; g < t->groups; g++)
    reverse_matrix(w, g);
  for (int k = w.order - 1; k >= 0; k--)
    for (int g = 0; g < t->groups; g++)
      condense(w, g, k);
  for (int g = 0; g < t->groups; g++) {
    reverse_rows(w.right, g);
    if (!w.symmetric)
      reverse_rows(w.left, g);
  }
  chase chases[MOST_GROUPS];
  for (int last = w.order - 1; last > 0; last--) {
    int count = t->groups;
    for (int g = 0; g < count; g++)
      chases[g].group = g;
    for (int stalled = 0; count; stalled++) {
      const int before = count;
      count = 0;
      for (int i = 0; i < before; i++) {
        chase *c = &chases[count];
        const int64_t g = c->group = chases[i].group;
        c->main = entry(w.values, g, 0, 0), c->side = entry(w.side, g, 0, 0);
        const vint lanes = find_blocks(w, c, last, stalled);
        if (stalled < MOST_STEPS_FOR_EACH_VALUE)
          count += v_any(lanes);
        else
          t->status.data[g] = REAL(select)(lanes, REAL(splat)(NOT_CONVERGED), t->status.data[g]);
      }
      take_steps(w, chases, count, last);
    }
  }
}
